package timestamp

import (
	"bytes"
	"crypto"
	_ "crypto/sha1"   // The first version of the signing certificate attribute names a certificate by SHA-1.
	_ "crypto/sha512" // This registers SHA-384 and SHA-512.
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"

	"github.com/digitorus/pkcs7"
)

const maxCertificates = 16

var (
	oidTSTInfo              = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 1, 4}
	oidSigningCertificate   = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 2, 12}
	oidSigningCertificateV2 = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 2, 47}
	oidRSAPSS               = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 10}

	strongHashes = map[string]crypto.Hash{
		pkcs7.OIDDigestAlgorithmSHA256.String(): crypto.SHA256,
		pkcs7.OIDDigestAlgorithmSHA384.String(): crypto.SHA384,
		pkcs7.OIDDigestAlgorithmSHA512.String(): crypto.SHA512,
	}
)

// signingCertificate holds what is needed of both versions of the attribute, from RFC 5035.
type signingCertificate struct {
	Certificates []struct {
		Algorithm pkix.AlgorithmIdentifier `asn1:"optional"`
		Hash      []byte
	}
}

// checkSigner returns the certificate of a token's signer, and checks what RFC 3161 requires and
// the library leaves out. It does not verify the signature.
func checkSigner(token []byte) (*x509.Certificate, error) {
	signed, err := pkcs7.Parse(token)
	if err != nil {
		return nil, fmt.Errorf("the timestamp is malformed: %s", shown(err))
	}
	if len(signed.Signers) != 1 {
		return nil, fmt.Errorf("the timestamp must have one signer, named by issuer and serial number, and has %d", len(signed.Signers))
	}
	if len(signed.Certificates) > maxCertificates {
		return nil, fmt.Errorf("the timestamp holds more than %d certificates", maxCertificates)
	}
	signer := signed.GetOnlySigner()
	if signer == nil {
		return nil, errors.New("the timestamp lacks its signer's certificate, so it cannot be checked; use an authority that includes it on request")
	}
	digest, signature := signed.Signers[0].DigestAlgorithm.Algorithm, signed.Signers[0].DigestEncryptionAlgorithm.Algorithm
	if strongHashes[digest.String()] == 0 || signature.Equal(pkcs7.OIDDigestAlgorithmECDSASHA1) {
		return nil, errors.New("the timestamp is signed over a weak or unknown hash; use an authority that signs with SHA-256, SHA-384 or SHA-512")
	}
	if signature.Equal(oidRSAPSS) {
		return nil, errors.New("the timestamp is signed with RSA-PSS, which is not supported; use an authority that signs with ECDSA or RSA PKCS #1 v1.5")
	}
	var content asn1.ObjectIdentifier
	if err := signed.UnmarshalSignedAttribute(pkcs7.OIDAttributeContentType, &content); err != nil || !content.Equal(oidTSTInfo) {
		return nil, errors.New("the content was not signed as a timestamp")
	}
	if !namesCertificate(signed, signer) {
		return nil, errors.New("the timestamp's signature does not name the certificate that it holds")
	}
	return signer, nil
}

// namesCertificate reports whether the signed attributes hold the signer's hash. Without that, another
// certificate for the same key could be put in its place.
func namesCertificate(signed *pkcs7.PKCS7, signer *x509.Certificate) bool {
	var named signingCertificate
	hash := crypto.SHA256
	if signed.UnmarshalSignedAttribute(oidSigningCertificateV2, &named) != nil {
		hash = crypto.SHA1
		if signed.UnmarshalSignedAttribute(oidSigningCertificate, &named) != nil {
			return false
		}
	}
	if len(named.Certificates) == 0 {
		return false
	}
	first := named.Certificates[0]
	if first.Algorithm.Algorithm != nil {
		if hash = strongHashes[first.Algorithm.Algorithm.String()]; hash == 0 {
			return false
		}
	}
	sum := hash.New()
	sum.Write(signer.Raw)
	return bytes.Equal(sum.Sum(nil), first.Hash)
}
