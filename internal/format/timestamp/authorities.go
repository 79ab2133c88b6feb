package timestamp

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// maxPEMBytes leaves room for a system's whole bundle of roots.
const maxPEMBytes = 1 << 20

// ErrUnknownAuthority means that a token's certificate does not chain to any of the given ones.
var ErrUnknownAuthority = errors.New("the timestamp is from another authority")

var oidExtendedKeyUsage = asn1.ObjectIdentifier{2, 5, 29, 37}

// Authorities are the certificates that a verifier trusts. The zero value trusts none.
type Authorities struct{ roots *x509.CertPool }

// ParseAuthorities reads files of PEM certificates. Each certificate is trusted by itself, be it a
// root, an intermediate or the signer's own. Its errors are of the class fault.Usage.
func ParseAuthorities(pem ...[]byte) (Authorities, error) {
	roots := x509.NewCertPool()
	for i, file := range pem {
		if err := addCertificates(roots, file); err != nil {
			which := ""
			if len(pem) > 1 {
				which = fmt.Sprintf(" %d", i+1)
			}
			return Authorities{}, fault.Usagef("certificate file%s %w", which, err)
		}
	}
	return Authorities{roots}, nil
}

func addCertificates(pool *x509.CertPool, file []byte) error {
	if len(file) > maxPEMBytes {
		return fmt.Errorf("has more than %d bytes; keep only the authority's certificates in it", maxPEMBytes)
	}
	blocks := bytes.Count(file, []byte("-----BEGIN"))
	if blocks == 0 {
		return errors.New(`holds no PEM certificate; give the authority's root certificate, and convert DER with "openssl x509 -inform DER"`)
	}
	file = bytes.TrimPrefix(file, []byte("\ufeff"))
	// Decode skips a damaged block, so the blocks are counted.
	for range blocks {
		var block *pem.Block
		if block, file = pem.Decode(file); block == nil {
			return errors.New("has a damaged PEM block; fetch the authority's certificate again")
		}
		if block.Type != "CERTIFICATE" {
			return fmt.Errorf("holds a block of the type %s; keep only certificates in it", shown(block.Type))
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return fmt.Errorf("has a damaged certificate (%s); fetch it again from the authority", shown(err))
		}
		pool.AddCert(certificate)
	}
	return nil
}

// Verify checks that the token's certificate is for timestamps only, and that it chained to one of
// the authorities at the time that the token states. A certificate that has expired since still
// counts. Revocation is not checked.
func (a Authorities) Verify(token Token) error {
	if token.signer == nil {
		return errors.New("the token was not made by Parse, so it has no certificate")
	}
	if !onlyForTimestamps(token.signer) {
		return fmt.Errorf("the certificate of %s is not for timestamps: it must allow signing, and have timeStamping as its only, critical extended key usage", token.Authority)
	}
	options := x509.VerifyOptions{
		Roots: a.roots, Intermediates: x509.NewCertPool(),
		CurrentTime: token.stated, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping},
	}
	if options.Roots == nil {
		options.Roots = x509.NewCertPool() // A nil pool would stand for the system's roots.
	}
	for _, certificate := range token.certificates {
		options.Intermediates.AddCert(certificate)
	}
	_, err := token.signer.Verify(options)
	if _, elsewhere := errors.AsType[x509.UnknownAuthorityError](err); elsewhere {
		return fmt.Errorf("%w: %s, certified by %s", ErrUnknownAuthority, token.Authority, shown(token.signer.Issuer))
	}
	if err != nil {
		return fmt.Errorf("the certificate chain of %s did not hold at the timestamp's time, %s: %s", token.Authority, token.stated.Format(time.RFC3339), shown(err))
	}
	return nil
}

// onlyForTimestamps is the rule of RFC 3161, section 2.3.
func onlyForTimestamps(c *x509.Certificate) bool {
	critical := slices.ContainsFunc(c.Extensions, func(e pkix.Extension) bool { return e.Critical && e.Id.Equal(oidExtendedKeyUsage) })
	signs := c.KeyUsage == 0 || c.KeyUsage&(x509.KeyUsageDigitalSignature|x509.KeyUsageContentCommitment) != 0
	return critical && signs && len(c.UnknownExtKeyUsage) == 0 && slices.Equal(c.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping})
}
