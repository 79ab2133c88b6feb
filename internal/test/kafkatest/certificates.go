package kafkatest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Certificates are the PEM files of a generated authority, and of a server and a client that it signed.
type Certificates struct {
	CAFile            string
	ServerFile        string // key and certificate, for 127.0.0.1
	CertFile, KeyFile string // of a client
}

// NewCertificates generates certificates into dir.
func NewCertificates(dir string) (Certificates, error) {
	authority, err := issue("authority", nil)
	if err != nil {
		return Certificates{}, err
	}
	server, serverErr := issue("server", authority)
	client, clientErr := issue("client", authority)
	if err := errors.Join(serverErr, clientErr); err != nil {
		return Certificates{}, err
	}
	write := func(name string, content ...[]byte) string {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.WriteFile(path, slices.Concat(content...), 0o600))
		return path
	}
	files := Certificates{
		CAFile:     write("ca.pem", authority.certificatePEM),
		ServerFile: write("server.pem", server.keyPEM, server.certificatePEM),
		CertFile:   write("client.pem", client.certificatePEM),
		KeyFile:    write("client.key", client.keyPEM),
	}
	return files, err
}

// Server returns the configuration of a server on 127.0.0.1.
func (c Certificates) Server() (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(c.ServerFile, c.ServerFile)
	return &tls.Config{Certificates: []tls.Certificate{pair}}, err
}

type party struct {
	certificate            *x509.Certificate
	key                    *ecdsa.PrivateKey
	certificatePEM, keyPEM []byte
}

// issue makes a key and a certificate signed by issuer, or a self-signed authority if issuer is nil.
func issue(name string, issuer *party) (*party, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	p := &party{key: key, certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
	}}
	if issuer == nil {
		issuer, p.certificate.IsCA, p.certificate.KeyUsage = p, true, x509.KeyUsageCertSign
	}
	certificateDER, certificateErr := x509.CreateCertificate(rand.Reader, p.certificate, issuer.certificate, key.Public(), issuer.key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	p.certificatePEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER})
	p.keyPEM = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	return p, errors.Join(certificateErr, keyErr)
}
