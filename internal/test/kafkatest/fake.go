package kafkatest

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Fake is kfake with the listeners of a secure Apache. Each listener has its own cluster of three
// brokers, since kfake applies the same security to all listeners of a cluster.
type Fake struct {
	Listeners
	clusters []*kfake.Cluster
}

// StartFake starts kfake, with certificates in dir. The caller must call Close.
func StartFake(dir string) (*Fake, error) {
	certificates, err := NewCertificates(dir)
	if err != nil {
		return nil, err
	}
	pair, err := tls.LoadX509KeyPair(certificates.ServerFile, certificates.ServerFile)
	if err != nil {
		return nil, err
	}
	authority, err := os.ReadFile(certificates.CAFile)
	if err != nil {
		return nil, err
	}
	server := &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: x509.NewCertPool()}
	server.ClientCAs.AppendCertsFromPEM(authority)
	mutual := server.Clone()
	mutual.ClientAuth = tls.RequireAndVerifyClientCert

	f := &Fake{Listeners: Listeners{Certificates: certificates}}
	for _, listener := range []struct {
		address *string
		options []kfake.Opt
	}{
		{&f.Plain, nil},
		{&f.TLS, []kfake.Opt{kfake.TLS(server)}},
		{&f.MutualTLS, []kfake.Opt{kfake.TLS(mutual)}},
		{&f.SASL, []kfake.Opt{kfake.TLS(server), kfake.EnableSASL(), kfake.Superuser("PLAIN", User, Password),
			kfake.Superuser("SCRAM-SHA-256", User, Password), kfake.Superuser("SCRAM-SHA-512", User, Password)}},
	} {
		cluster, err := kfake.NewCluster(listener.options...)
		if err != nil {
			f.Close()
			return nil, err
		}
		f.clusters = append(f.clusters, cluster)
		*listener.address = cluster.ListenAddrs()[0]
	}
	return f, nil
}

// Close stops the brokers.
func (f *Fake) Close() {
	for _, cluster := range f.clusters {
		cluster.Close()
	}
}
