package timestamp_test

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/timestamp"
	"github.com/epochseal/epochseal/internal/test/attesttest/mint"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const head = "example.org/log\n1\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"

// then lies so far back that every certificate of these tests has expired since.
var then = time.Date(2020, 3, 1, 12, 0, 0, 0, time.UTC)

func draft(chain mint.Chain) mint.Draft {
	sum := sha256.Sum256([]byte(head))
	return chain.Draft(sum[:], then)
}

func trusting(certificate *x509.Certificate) timestamp.Authorities {
	return testenv.Must(timestamp.ParseAuthorities(mint.PEM(certificate)))
}

func TestRequestBytes(t *testing.T) {
	// These are the version, the SHA-256 imprint, the nonce and the wish for a certificate.
	want := fmt.Sprintf("303c020101"+"3031300d060960864801650304020105000420%x"+"020107"+"0101ff", sha256.Sum256([]byte(head)))
	expect.Equal(t, "request", fmt.Sprintf("%x", testenv.Must(timestamp.Request(head, big.NewInt(7)))), want)
	expect.Equal(t, "the length without a nonce", len(testenv.Must(timestamp.Request(head, nil))), len(want)/2-3)
	for _, nonce := range []*big.Int{big.NewInt(-1), new(big.Int).Lsh(big.NewInt(1), 512)} {
		_, err := timestamp.Request(head, nonce)
		expect.Fault(t, err, fault.Unfinished, "nonce")
	}
}

func TestSoundTokens(t *testing.T) {
	withRSA := func(c *mint.Chain) { c.Key = testenv.Must(rsa.GenerateKey(rand.Reader, 2048)) }
	for _, chain := range []mint.Chain{mint.NewChain(then), mint.NewChain(then, withRSA)} {
		for status := range 2 {
			d := draft(chain)
			d.Status, d.Nonce, d.Time, d.AccuracySeconds = status, big.NewInt(7), then.Add(250*time.Millisecond), 2
			d.Extensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 999}, Value: []byte{5, 0}}}
			token, err := timestamp.Parse(d.Sign(), head)
			expect.NoError(t, err)
			expect.Equal(t, "time", token.Time.Format(time.RFC3339Nano), "2020-03-01T12:00:02.25Z")
			expect.Equal(t, "authority", token.Authority, "CN=Test Authority")
			expect.Equal(t, "nonce", token.Nonce.String(), "7")
			expect.NoError(t, trusting(chain.Root).Verify(token))
		}
	}
}

func TestFlawedTokens(t *testing.T) {
	chain, other := mint.NewChain(then), mint.NewChain(then)
	twin := mint.NewChain(then, func(c *mint.Chain) { c.Key = chain.Key })
	for name, c := range map[string]struct {
		flaw   func(*mint.Draft)
		phrase string
	}{
		"another text":         {func(d *mint.Draft) { d.Imprint = make([]byte, 32) }, "another text"},
		"another imprint hash": {func(d *mint.Draft) { d.ImprintHash = crypto.SHA1 }, "another text"},
		"rejected":             {func(d *mint.Draft) { d.Status = 2 }, "gave no timestamp"},
		"a negative status":    {func(d *mint.Draft) { d.Status = -1 }, "gave no timestamp"},
		"signed by another":    {func(d *mint.Draft) { d.Key = other.Key }, "does not hold"},
		"forged for another":   {func(d *mint.Draft) { d.Key, d.Imprint = other.Key, make([]byte, 32) }, "does not hold"},
		"no certificate":       {func(d *mint.Draft) { d.Key, d.Certificates = other.Key, nil }, "lacks its signer's certificate"},
		"others' certificates": {func(d *mint.Draft) { d.Certificates = draft(other).Certificates }, "lacks its signer's certificate"},
		"a swapped certificate": {func(d *mint.Draft) {
			d.Signer, d.Certificates = twin.Signer, draft(twin).Certificates
		}, "does not name the certificate"},
		"no certificate named":  {func(d *mint.Draft) { d.Named = nil }, "does not name the certificate"},
		"too many certificates": {func(d *mint.Draft) { d.Certificates = slices.Repeat(d.Certificates, 9) }, "more than 16"},
		"no signature":          {func(d *mint.Draft) { d.Signatures = 0 }, "has 0"},
		"two signatures":        {func(d *mint.Draft) { d.Signatures = 2 }, "has 2"},
		"SHA-1":                 {func(d *mint.Draft) { d.Hash = crypto.SHA1 }, "weak"},
		"ECDSA with SHA-1":      {func(d *mint.Draft) { d.Algorithm = asn1.ObjectIdentifier{1, 2, 840, 10045, 4, 1} }, "weak"},
		"RSA-PSS":               {func(d *mint.Draft) { d.Algorithm = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 10} }, "not supported"},
		"signed as plain data":  {func(d *mint.Draft) { d.ContentType = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1} }, "not signed as a timestamp"},
		"a negative accuracy":   {func(d *mint.Draft) { d.AccuracySeconds = -1 }, "accuracy"},
		"a vague time":          {func(d *mint.Draft) { d.AccuracySeconds = 86401 }, "accuracy"},
		"the year 1":            {func(d *mint.Draft) { d.Time = time.Time{} }, "impossible"},
		"a critical extension": {func(d *mint.Draft) {
			d.Extensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 999}, Critical: true}}
		}, "critical extension 2.999"},
	} {
		t.Run(name, func(t *testing.T) {
			d := draft(chain)
			c.flaw(&d)
			_, err := timestamp.Parse(d.Sign(), head)
			expect.Fault(t, err, fault.Unfinished, c.phrase)
			expect.Equal(t, "is a mismatch", errors.Is(err, timestamp.ErrMismatch), c.phrase == "another text")
		})
	}
}

// granted wraps the members of a token in a response that grants a request.
func granted(members []byte) []byte {
	return sequence(append([]byte{0x30, 3, 2, 1, 0}, sequence(members)...))
}

func sequence(members []byte) []byte {
	return testenv.Must(asn1.Marshal(asn1.RawValue{Tag: asn1.TagSequence, IsCompound: true, Bytes: members}))
}

func TestMalformedResponses(t *testing.T) {
	good := draft(mint.NewChain(then)).Sign()
	var deep, overlapping []byte
	for range 100 {
		deep = sequence(deep)
		// The first value holds only the header of the second, so a lax reader reads the second twice.
		overlapping = append([]byte{0x30, 4, 0x30, 0x82, byte((len(overlapping) + 256) >> 8), byte(len(overlapping))}, overlapping...)
	}
	for name, c := range map[string]struct {
		response []byte
		phrase   string
	}{
		"backdated":      {bytes.Replace(good, []byte("20200301120000Z"), []byte("20200301110000Z"), 1), "does not hold"},
		"a byte more":    {append(slices.Clone(good), 0), "one whole"},
		"too long":       {make([]byte, timestamp.MaxBytes+1), "more than 65536"},
		"too deep":       {granted(deep), "one whole"},
		"overlapping":    {granted(append(overlapping, make([]byte, 256)...)), "one whole"},
		"an empty token": {granted(nil), "malformed"},
		"no token":       {[]byte{0x30, 5, 0x30, 3, 2, 1, 0}, "holds no timestamp"},
		"a refusal":      {mint.Refusal("no\x1b[2J credit"), `no\x1b[2J credit; transaction not permitted`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := timestamp.Parse(c.response, head)
			expect.Fault(t, err, fault.Unfinished, c.phrase)
		})
	}
	for n := range good {
		if _, err := timestamp.Parse(good[:n], head); err == nil {
			t.Fatalf("the first %d bytes were accepted", n)
		}
	}
}

// requireUnchanged allows a change in bytes that no signature covers, if it alters nothing that the token says.
func requireUnchanged(t *testing.T, response []byte, authorities timestamp.Authorities) {
	token, err := timestamp.Parse(response, head)
	if err == nil {
		err = authorities.Verify(token)
	}
	if err != nil {
		expect.Equal(t, "the message on a terminal", text.Safe(err.Error()), err.Error())
	} else if !token.Time.Equal(then) || token.Authority != "CN=Test Authority" || token.Nonce != nil {
		t.Fatalf("%x was accepted as %s by %s", response, token.Time, token.Authority)
	}
}

func TestNoChangedByteAltersWhatATokenSays(t *testing.T) {
	chain := mint.NewChain(then)
	good, authorities := draft(chain).Sign(), trusting(chain.Root)
	for i := range good {
		changed := slices.Clone(good)
		changed[i] ^= 1 << (i % 8)
		requireUnchanged(t, changed, authorities)
	}
}

func FuzzParse(f *testing.F) {
	chain := mint.NewChain(then)
	good, authorities := draft(chain).Sign(), trusting(chain.Root)
	for _, seed := range [][]byte{good, good[:len(good)/2], mint.Refusal("no"), granted(nil), granted([]byte{0x1f, 0x81, 0x01, 0})} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, response []byte) { requireUnchanged(t, response, authorities) })
}

func TestFormatsLinkNoClient(t *testing.T) {
	linked := strings.Fields(string(testenv.Must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../cosign", "../policy").Output())))
	for name, want := range map[string]bool{"crypto/x509": true, "net/http": false, "os/exec": false, "testing": false} {
		expect.Equal(t, "links "+name, slices.Contains(linked, name), want)
	}
}
