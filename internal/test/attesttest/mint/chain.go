// Package mint makes the certificates and the responses of a timestamp authority, sound or flawed.
// It shares no code with the library that reads them.
package mint

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"time"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

// Validity is how long before and after the given time a chain's certificates hold.
const Validity = 30 * 24 * time.Hour

// Chain is an authority's certificates, and the key that signs its tokens.
type Chain struct {
	Root, Intermediate, Signer *x509.Certificate
	Key                        crypto.Signer
}

// NewChain returns a chain that holds at the given time. Each edit may change the templates of the
// certificates, and the key, before anything is signed.
func NewChain(at time.Time, edits ...func(*Chain)) Chain {
	template := func(name string, usage x509.KeyUsage) *x509.Certificate {
		return &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, NotBefore: at.Add(-Validity), NotAfter: at.Add(Validity),
			KeyUsage: usage, BasicConstraintsValid: true, IsCA: usage == x509.KeyUsageCertSign,
		}
	}
	c := Chain{
		Root:         template("Test Root", x509.KeyUsageCertSign),
		Intermediate: template("Test Intermediate", x509.KeyUsageCertSign),
		Signer:       template("Test Authority", x509.KeyUsageDigitalSignature),
		Key:          NewKey(),
	}
	c.Signer.ExtraExtensions = Usages(true, TimeStamping)
	for _, edit := range edits {
		edit(&c)
	}
	rootKey, intermediateKey := NewKey(), NewKey()
	c.Root = certify(c.Root, rootKey, c.Root, rootKey)
	c.Intermediate = certify(c.Intermediate, intermediateKey, c.Root, rootKey)
	c.Signer = certify(c.Signer, c.Key, c.Intermediate, intermediateKey)
	return c
}

// TimeStamping is the extended key usage of an authority.
var TimeStamping = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 8}

// Usages returns the extension that lists extended key usages.
func Usages(critical bool, usages ...asn1.ObjectIdentifier) []pkix.Extension {
	return []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: critical, Value: testenv.Must(asn1.Marshal(usages))}}
}

// NewKey returns a new P-256 key.
func NewKey() crypto.Signer { return testenv.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

// PEM returns a certificate as the text of a file.
func PEM(certificate *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
}

func certify(template *x509.Certificate, key crypto.Signer, issuer *x509.Certificate, issuerKey crypto.Signer) *x509.Certificate {
	return testenv.Must(x509.ParseCertificate(testenv.Must(x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey))))
}
