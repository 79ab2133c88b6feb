package mint

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	_ "crypto/sha1" // Tests need a token with a weak hash.
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"math/big"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

var (
	oidSignedData           = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 2}
	oidTSTInfo              = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 1, 4}
	oidContentType          = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 3}
	oidMessageDigest        = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 4}
	oidSigningCertificateV2 = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 2, 47}
	oidRSA                  = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 1}
	oidECDSAWithSHA256      = asn1.ObjectIdentifier{1, 2, 840, 10045, 4, 3, 2}
	oidExamplePolicy        = asn1.ObjectIdentifier{2, 999, 1}
	oidHashes               = map[crypto.Hash]asn1.ObjectIdentifier{
		crypto.SHA1:   {1, 3, 14, 3, 2, 26},
		crypto.SHA256: {2, 16, 840, 1, 101, 3, 4, 2, 1},
	}
)

// Draft is a response before it is signed. A test changes fields to give it a flaw.
type Draft struct {
	Status          int
	ImprintHash     crypto.Hash
	Imprint         []byte
	Time            time.Time
	AccuracySeconds int
	Nonce           *big.Int
	Extensions      []pkix.Extension
	ContentType     asn1.ObjectIdentifier
	// Key signs over Hash, and the token calls that Algorithm.
	Key       crypto.Signer
	Hash      crypto.Hash
	Algorithm asn1.ObjectIdentifier
	// Signer is named outside the signature, and Named within it, unless it is nil.
	Signer, Named *x509.Certificate
	Certificates  []*x509.Certificate
	// Signatures is how many times the signature appears.
	Signatures int
}

// Draft returns a sound response for a SHA-256 imprint.
func (c Chain) Draft(imprint []byte, at time.Time) Draft {
	algorithm := oidECDSAWithSHA256
	if _, ok := c.Key.(*rsa.PrivateKey); ok {
		algorithm = oidRSA
	}
	return Draft{
		ImprintHash: crypto.SHA256, Imprint: imprint, Time: at, ContentType: oidTSTInfo,
		Key: c.Key, Hash: crypto.SHA256, Algorithm: algorithm, Signatures: 1,
		Signer: c.Signer, Named: c.Signer, Certificates: []*x509.Certificate{c.Signer, c.Intermediate},
	}
}

// Sign returns the DER TimeStampResp.
func (d Draft) Sign() []byte {
	info := d.info()
	var certificates, signers []any
	for _, certificate := range d.Certificates {
		certificates = append(certificates, asn1.RawValue{FullBytes: certificate.Raw})
	}
	for range d.Signatures {
		signers = append(signers, d.signerInfo(info))
	}
	signed := []any{3, set(sequence(oidHashes[d.Hash])), sequence(d.ContentType, tagged(0, info))}
	if len(certificates) > 0 {
		signed = append(signed, tagged(0, certificates...))
	}
	signed = append(signed, set(signers...))
	return encode(sequence(sequence(d.Status), sequence(oidSignedData, tagged(0, sequence(signed...)))))
}

// Refusal returns a DER TimeStampResp that rejects a request as bad.
func Refusal(reason string) []byte {
	badRequest := asn1.BitString{Bytes: []byte{0x20}, BitLength: 3}
	return encode(sequence(sequence(2, sequence(asn1.RawValue{Tag: asn1.TagUTF8String, Bytes: []byte(reason)}), badRequest)))
}

func (d Draft) info() []byte {
	serial := testenv.Must(rand.Int(rand.Reader, big.NewInt(1<<62)))
	stated := asn1.RawValue{Tag: asn1.TagGeneralizedTime, Bytes: []byte(d.Time.UTC().Format("20060102150405.999Z"))}
	fields := []any{1, oidExamplePolicy, sequence(sequence(oidHashes[d.ImprintHash], asn1.NullRawValue), d.Imprint), serial, stated}
	if d.AccuracySeconds != 0 {
		fields = append(fields, sequence(d.AccuracySeconds))
	}
	if d.Nonce != nil {
		fields = append(fields, d.Nonce)
	}
	var extensions []any
	for _, extension := range d.Extensions {
		extensions = append(extensions, extension)
	}
	if len(extensions) > 0 {
		fields = append(fields, tagged(1, extensions...))
	}
	return encode(sequence(fields...))
}

func (d Draft) signerInfo(info []byte) asn1.RawValue {
	attributes := []any{sequence(oidContentType, set(d.ContentType)), sequence(oidMessageDigest, set(d.digest(info)))}
	if d.Named != nil {
		sum := sha256.Sum256(d.Named.Raw)
		attributes = append(attributes, sequence(oidSigningCertificateV2, set(sequence(sequence(sequence(sum[:]))))))
	}
	slices.SortFunc(attributes, func(a, b any) int { return bytes.Compare(encode(a), encode(b)) })
	signature := testenv.Must(d.Key.Sign(rand.Reader, d.digest(encode(set(attributes...))), d.Hash))
	issuerAndSerial := sequence(asn1.RawValue{FullBytes: d.Signer.RawIssuer}, d.Signer.SerialNumber)
	return sequence(1, issuerAndSerial, sequence(oidHashes[d.Hash]), tagged(0, attributes...), sequence(d.Algorithm), signature)
}

func (d Draft) digest(data []byte) []byte {
	hash := d.Hash.New()
	hash.Write(data)
	return hash.Sum(nil)
}

func encode(value any) []byte { return testenv.Must(asn1.Marshal(value)) }

func sequence(members ...any) asn1.RawValue {
	return compound(asn1.ClassUniversal, asn1.TagSequence, members)
}

func set(members ...any) asn1.RawValue { return compound(asn1.ClassUniversal, asn1.TagSet, members) }

func tagged(tag int, members ...any) asn1.RawValue {
	return compound(asn1.ClassContextSpecific, tag, members)
}

func compound(class, tag int, members []any) asn1.RawValue {
	value := asn1.RawValue{Class: class, Tag: tag, IsCompound: true}
	for _, member := range members {
		value.Bytes = append(value.Bytes, encode(member)...)
	}
	return value
}
