package kafkatest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

// Audience is the audience that the OAuth listener expects of a token.
const Audience = "kafka"

// Issuer signs JSON Web Tokens with a generated key.
type Issuer struct {
	key *ecdsa.PrivateKey
	// expiries has the tokens for Audience. The fake broker looks them up in place of checking signatures.
	expiries sync.Map
}

// NewIssuer returns an issuer with a new key.
func NewIssuer() *Issuer {
	return &Issuer{key: testenv.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
}

var encode = base64.RawURLEncoding.EncodeToString

// Token returns a token for User that lasts for this long, rounded down to a whole second of the clock.
func (i *Issuer) Token(audience string, life time.Duration) string {
	expiry := time.Now().Add(life).Truncate(time.Second)
	claims := fmt.Appendf(nil, `{"sub":%q,"aud":%q,"iat":%d,"exp":%d}`, User, audience, expiry.Add(-24*time.Hour).Unix(), expiry.Unix())
	signed := encode([]byte(`{"alg":"ES256","kid":"generated"}`)) + "." + encode(claims)
	sum := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, i.key, sum[:])
	if err != nil {
		panic(err)
	}
	token := signed + "." + encode(slices.Concat(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))))
	if audience == Audience {
		i.expiries.Store(token, expiry)
	}
	return token
}

// keySet returns the public key as a JSON Web Key Set.
func (i *Issuer) keySet() []byte {
	point := testenv.Must(i.key.PublicKey.Bytes())[1:]
	return fmt.Appendf(nil, `{"keys":[{"kty":"EC","crv":"P-256","kid":"generated","x":%q,"y":%q}]}`, encode(point[:32]), encode(point[32:]))
}

var bearer = regexp.MustCompile("^n,,\x01auth=Bearer ([^\x01]+)\x01")

func (i *Issuer) acceptsLogin(login []byte) bool {
	match := bearer.FindSubmatch(login)
	if match == nil {
		return false
	}
	expiry, issued := i.expiries.Load(string(match[1]))
	return issued && time.Now().Before(expiry.(time.Time))
}
