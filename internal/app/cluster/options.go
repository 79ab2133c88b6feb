package cluster

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"strconv"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/localserver"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

// Options say where a node's events go, and whether the node is part of a cluster.
type Options struct {
	// Without NATS.URL the node embeds a server, on NATSListen.
	NATS       bus.Options
	NATSListen string
	// Listen makes the node a member of a cluster. Other nodes dial Advertise.
	Listen, Advertise         string
	CAFile, CertFile, KeyFile string
}

// Clustered reports whether the node is part of a cluster.
func (o Options) Clustered() bool { return o.Listen != "" }

// Check refuses settings that cannot work, before anything is written.
func (o Options) Check(w workspace.Options) error {
	switch {
	case o.NATS.URL != "" && o.NATSListen != "":
		return fault.Usagef("--nats-listen is for the embedded server; give it or --nats, not both")
	case o.NATS.URL == "" && cmp.Or(o.NATS.CredentialsFile, o.NATS.User, o.NATS.CAFile, o.NATS.CertFile) != "":
		return fault.Usagef("credentials and TLS settings for NATS need the server's URL; give --nats")
	case !o.Clustered() && cmp.Or(o.Advertise, o.CAFile, o.CertFile, o.KeyFile) != "":
		return fault.Usagef("the --cluster-* settings need --cluster-listen")
	case !o.Clustered():
		return nil
	}
	for _, shared := range [][2]string{{"nats", o.NATS.URL}, {"archive", w.Archive}, {"ledger", w.Ledger}, {"signing-key", w.SigningKey}} {
		if shared[1] == "" {
			return fault.Usagef("--cluster-listen needs --%s, the same for all nodes", shared[0])
		}
	}
	_, err := o.relay()
	return err
}

func (o Options) relay() (control.RelayConfig, error) {
	host, portText, err := net.SplitHostPort(o.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return control.RelayConfig{}, fault.Usagef("--cluster-listen %q: write HOST:PORT, such as 127.0.0.1:7946", o.Listen)
	}
	config := control.RelayConfig{Host: cmp.Or(host, "127.0.0.1"), Port: int(port), Advertise: o.Advertise}
	if cmp.Or(o.CAFile, o.CertFile, o.KeyFile) != "" {
		config.TLS, err = o.mutualTLS()
	} else if !localserver.Loopback(config.Host) {
		err = fault.Usagef("--cluster-listen %s is beyond loopback, which requires mutual TLS; give --cluster-ca, --cluster-cert and --cluster-key", o.Listen)
	}
	if err != nil {
		return config, err
	}
	if _, _, err := net.SplitHostPort(o.Advertise); err != nil && (o.Advertise != "" || net.ParseIP(host).IsUnspecified()) {
		return config, fault.Usagef("give --cluster-advertise as the HOST:PORT by which other nodes reach this one")
	}
	if o.Advertise == "" && port != 0 && host != "" {
		// Advertise the host as it was given, since the certificate may not name its IP address.
		config.Advertise = o.Listen
	}
	return config, nil
}

// checkCertificate returns why a node that dials address would refuse the certificate in config, or nil.
func checkCertificate(config *tls.Config, address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	own, intermediates := config.Certificates[0], x509.NewCertPool()
	for _, der := range own.Certificate[1:] {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return err
		}
		intermediates.AddCert(certificate)
	}
	_, err = own.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: config.RootCAs, Intermediates: intermediates})
	return err
}

func (o Options) mutualTLS() (*tls.Config, error) {
	if o.CAFile == "" || o.CertFile == "" || o.KeyFile == "" {
		return nil, fault.Usagef("mutual TLS needs all of --cluster-ca, --cluster-cert and --cluster-key")
	}
	certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fault.Usagef("--cluster-cert and --cluster-key: %w", err)
	}
	pem, err := os.ReadFile(o.CAFile)
	if err != nil {
		return nil, fault.Usagef("--cluster-ca: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, fault.Usagef("--cluster-ca %s holds no PEM certificate", o.CAFile)
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate},
		RootCAs: authorities, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}
