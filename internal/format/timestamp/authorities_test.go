package timestamp_test

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/timestamp"
	"github.com/epochseal/epochseal/internal/test/attesttest/mint"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func tokenOf(d mint.Draft) timestamp.Token { return testenv.Must(timestamp.Parse(d.Sign(), head)) }

func TestAnyCertificateOfTheChainCanBeTrusted(t *testing.T) {
	chain := mint.NewChain(then)
	for _, certificate := range []*x509.Certificate{chain.Root, chain.Intermediate, chain.Signer} {
		expect.NoError(t, trusting(certificate).Verify(tokenOf(draft(chain))))
	}
}

func TestChainIsCheckedAtTheStatedTime(t *testing.T) {
	chain := mint.NewChain(then, func(c *mint.Chain) { c.Signer.NotAfter = then })
	d := draft(chain)
	d.AccuracySeconds = 60
	expect.NoError(t, trusting(chain.Root).Verify(tokenOf(d)))
}

func TestFlawedChains(t *testing.T) {
	const usage, validity = "not for timestamps", "did not hold at the timestamp's time, 2020-03-01T12:00:00Z"
	server, private := asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 1}, asn1.ObjectIdentifier{2, 999}
	for name, c := range map[string]struct {
		flaw   func(*mint.Chain)
		phrase string
	}{
		"no usage":                 {func(c *mint.Chain) { c.Signer.ExtraExtensions = nil }, usage},
		"a server's usage":         {func(c *mint.Chain) { c.Signer.ExtraExtensions = mint.Usages(true, server) }, usage},
		"a second usage":           {func(c *mint.Chain) { c.Signer.ExtraExtensions = mint.Usages(true, mint.TimeStamping, server) }, usage},
		"a second, unknown usage":  {func(c *mint.Chain) { c.Signer.ExtraExtensions = mint.Usages(true, mint.TimeStamping, private) }, usage},
		"a usage not critical":     {func(c *mint.Chain) { c.Signer.ExtraExtensions = mint.Usages(false, mint.TimeStamping) }, usage},
		"a key not for signing":    {func(c *mint.Chain) { c.Signer.KeyUsage = x509.KeyUsageKeyAgreement }, usage},
		"an issuer for servers":    {func(c *mint.Chain) { c.Intermediate.ExtraExtensions = mint.Usages(false, server) }, "key usage"},
		"expired before":           {func(c *mint.Chain) { c.Signer.NotAfter = then.Add(-time.Second) }, validity},
		"not yet valid":            {func(c *mint.Chain) { c.Signer.NotBefore = then.Add(time.Second) }, validity},
		"an issuer expired before": {func(c *mint.Chain) { c.Intermediate.NotAfter = then.Add(-time.Second) }, validity},
		"a root expired before":    {func(c *mint.Chain) { c.Root.NotAfter = then.Add(-time.Second) }, validity},
	} {
		t.Run(name, func(t *testing.T) {
			chain := mint.NewChain(then, c.flaw)
			err := trusting(chain.Root).Verify(tokenOf(draft(chain)))
			expect.Fault(t, err, fault.Unfinished, c.phrase)
			expect.Equal(t, "is an unknown authority", errors.Is(err, timestamp.ErrUnknownAuthority), false)
		})
	}
}

func TestTokenSignedAgainUnderTheSameNamesIsUnknown(t *testing.T) {
	genuine, impostor := mint.NewChain(then), mint.NewChain(then)
	d := draft(impostor)
	d.Certificates = append(d.Certificates, impostor.Root, genuine.Intermediate, genuine.Root)
	for name, authorities := range map[string]timestamp.Authorities{
		"the real root": trusting(genuine.Root), "no file": testenv.Must(timestamp.ParseAuthorities()), "the zero value": {},
	} {
		if err := authorities.Verify(tokenOf(d)); !errors.Is(err, timestamp.ErrUnknownAuthority) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	expect.Fault(t, trusting(genuine.Root).Verify(timestamp.Token{Time: then}), fault.Unfinished, "not made by Parse")
}

func TestCertificateFiles(t *testing.T) {
	chains := []mint.Chain{mint.NewChain(then), mint.NewChain(then), mint.NewChain(then)}
	good := mint.PEM(chains[0].Root)
	bundle := slices.Concat([]byte("\ufeff"), mint.PEM(chains[1].Root), []byte("A comment.\n"), mint.PEM(chains[2].Root))
	authorities, err := timestamp.ParseAuthorities(good, bytes.ReplaceAll(bundle, []byte("\n"), []byte("\r\n")))
	expect.NoError(t, err)
	for _, chain := range chains {
		expect.NoError(t, authorities.Verify(tokenOf(draft(chain))))
	}
	for phrase, file := range map[string][]byte{
		"no PEM certificate":  chains[0].Root.Raw,
		"damaged PEM block":   slices.Concat(good[:100], []byte("\n"), good),
		"damaged certificate": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("x")}),
		"type PRIVATE KEY":    pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("x")}),
		"more than":           make([]byte, 1<<20+1),
	} {
		_, err := timestamp.ParseAuthorities(good, file)
		expect.Fault(t, err, fault.Usage, "certificate file 2 ", phrase)
	}
}
