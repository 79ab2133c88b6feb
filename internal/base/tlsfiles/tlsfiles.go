// Package tlsfiles makes a TLS client's configuration from PEM files.
package tlsfiles

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// Client returns a configuration that trusts the authority in the file ca, or else the system's, and that shows the
// certificate in cert if that is set. Errors name the files by their flags, which are prefix with -ca, -cert and -key.
func Client(prefix, ca, cert, key string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return nil, fault.Usagef("%s-ca: %w", prefix, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fault.Usagef("%s-ca: %s holds no PEM certificate", prefix, ca)
		}
	}
	if (cert == "") != (key == "") {
		return nil, fault.Usagef("mutual TLS needs both %[1]s-cert and %[1]s-key", prefix)
	}
	if cert == "" {
		return config, nil
	}
	load := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(cert, key)
		return &pair, err
	}
	if _, err := load(nil); err != nil {
		return nil, fault.Usagef("%[1]s-cert and %[1]s-key: %[2]w", prefix, err)
	}
	// The files are read again for each connection, so that a renewed certificate needs no restart.
	config.GetClientCertificate = load
	return config, nil
}
