package kafkatest

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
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
	server, err := certificates.Server()
	if err != nil {
		return nil, err
	}
	authority, err := os.ReadFile(certificates.CAFile)
	if err != nil {
		return nil, err
	}
	server.ClientCAs = x509.NewCertPool()
	server.ClientCAs.AppendCertsFromPEM(authority)
	mutual := server.Clone()
	mutual.ClientAuth = tls.RequireAndVerifyClientCert

	f := &Fake{Listeners: Listeners{Certificates: certificates, Issuer: NewIssuer()}}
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
	oauth, err := StartLoginFake(certificates, "OAUTHBEARER", f.Issuer.acceptsLogin)
	if err != nil {
		f.Close()
		return nil, err
	}
	f.clusters, f.OAuth = append(f.clusters, oauth), oauth.ListenAddrs()[0]
	return f, nil
}

// Close stops the brokers.
func (f *Fake) Close() {
	for _, cluster := range f.clusters {
		cluster.Close()
	}
}

// StartLoginFake starts one broker over TLS that offers a SASL mechanism which kfake lacks. It lets
// accept judge each login's first message. Unlike a real broker, it also serves clients that never log in.
func StartLoginFake(certificates Certificates, mechanism string, accept func(login []byte) bool) (*kfake.Cluster, error) {
	server, err := certificates.Server()
	if err != nil {
		return nil, err
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(server))
	if err != nil {
		return nil, err
	}
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		if request.(*kmsg.SASLHandshakeRequest).Mechanism != mechanism {
			response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return response, nil, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if !accept(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes) {
			response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		} else if mechanism == "AWS_MSK_IAM" {
			response.SASLAuthBytes = []byte(`{"version":"2020_10_22","request-id":"generated"}`)
		}
		return response, nil, true
	})
	return cluster, nil
}
