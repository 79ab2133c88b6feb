// Package timestamp makes RFC 3161 requests for the SHA-256 of a head's text, and checks the answers.
//
// A check has two steps. Parse shows that the certificate within a token signed this text, which
// anyone could have done. Authorities.Verify shows that the certificate deserves trust.
package timestamp

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"time"

	tsp "github.com/digitorus/timestamp"

	"github.com/epochseal/epochseal/internal/base/text"
)

// MaxBytes is the size of the largest response.
const MaxBytes = 64 << 10

const (
	maxNonceBits = 512
	maxAccuracy  = 24 * time.Hour
	// lastYear is the last that RFC 3339, and so JSON, can hold.
	firstYear, lastYear = 1970, 9999
	maxShownBytes       = 300
)

// ErrMismatch means that a token is sound, but is for another text.
var ErrMismatch = errors.New("the timestamp is for another text")

// Token is a timestamp whose signature holds. Only Parse makes one that Authorities.Verify accepts.
type Token struct {
	// Time is in UTC, and is the latest at which the token may have been made: the stated time
	// plus the stated accuracy. The text existed by then.
	Time time.Time
	// Authority is the subject of the signer's certificate, safe for a terminal.
	Authority string
	// Nonce is nil if the token has none.
	Nonce *big.Int

	stated       time.Time
	signer       *x509.Certificate
	certificates []*x509.Certificate
}

// Request returns a DER TimeStampReq that asks for the signer's certificate. nonce may be nil.
func Request(text string, nonce *big.Int) ([]byte, error) {
	if nonce != nil && (nonce.Sign() < 0 || nonce.BitLen() > maxNonceBits) {
		return nil, fmt.Errorf("the nonce is negative or has more than %d bits; choose a smaller, positive one", maxNonceBits)
	}
	sum := sha256.Sum256([]byte(text))
	request := tsp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: sum[:], Certificates: true, Nonce: nonce}
	return request.Marshal()
}

// Parse reads a DER TimeStampResp, and checks its status, its signature under the certificate that
// it holds, and that it is for text.
func Parse(response []byte, text string) (token Token, err error) {
	// The libraries were not written for hostile input, and index some of it unchecked.
	defer func() {
		if cause := recover(); cause != nil {
			token, err = Token{}, fmt.Errorf("the timestamp is malformed: %s", shown(cause))
		}
	}()
	signed, err := grantedToken(response)
	if err != nil {
		return Token{}, err
	}
	signer, err := checkSigner(signed)
	if err != nil {
		return Token{}, err
	}
	// This verifies the signature, because checkSigner has found a certificate.
	info, err := tsp.Parse(signed)
	if err != nil {
		return Token{}, fmt.Errorf("the timestamp does not hold under its own certificate: %s", shown(err))
	}
	if err := checkInfo(info, text); err != nil {
		return Token{}, err
	}
	return Token{
		Time: info.Time.Add(info.Accuracy).UTC(), Authority: shown(signer.Subject), Nonce: info.Nonce,
		stated: info.Time.UTC(), signer: signer, certificates: info.Certificates,
	}, nil
}

func checkInfo(info *tsp.Timestamp, text string) error {
	sum := sha256.Sum256([]byte(text))
	if info.HashAlgorithm != crypto.SHA256 || !bytes.Equal(info.HashedMessage, sum[:]) {
		return ErrMismatch
	}
	if info.Accuracy < 0 || info.Accuracy > maxAccuracy {
		return fmt.Errorf("the timestamp states an accuracy of %s; use an authority whose clock is right within a day", info.Accuracy)
	}
	if info.Time.UTC().Year() < firstYear || info.Time.Add(info.Accuracy).UTC().Year() > lastYear {
		return fmt.Errorf("the timestamp's time, in the year %d, is impossible; use another authority", info.Time.UTC().Year())
	}
	for _, extension := range info.Extensions {
		if extension.Critical {
			return fmt.Errorf("the timestamp has the unknown critical extension %s; use another authority", shown(extension.Id))
		}
	}
	return nil
}

// shown makes a value that came from a token short, and safe for a terminal.
func shown(value any) string {
	s := fmt.Sprint(value)
	if len(s) > maxShownBytes {
		s = s[:maxShownBytes] + "…"
	}
	return text.Safe(s)
}
