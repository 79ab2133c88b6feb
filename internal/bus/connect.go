// Package bus is the client side of NATS: connections, a pipeline's stream of events, and the
// cursors and leases that the pipeline keeps in key-value buckets.
package bus

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// Addresses for the embedded server.
const (
	DefaultAddress = "127.0.0.1:4222"
	AnyPort        = "127.0.0.1:0"
)

const (
	reconnectWait = 250 * time.Millisecond
	pingInterval  = 5 * time.Second
)

// Options say how to reach NATS.
type Options struct {
	// URL names one or more servers, separated by commas. It may contain credentials.
	URL             string
	CredentialsFile string
	User, Password  string
	// CAFile, CertFile and KeyFile are added to TLS. Setting any of the four requires TLS.
	CAFile, CertFile, KeyFile string
	TLS                       *tls.Config
	// Replicas is the number of copies of a stream or bucket that this client creates.
	Replicas int
	// InProcess, if set, is a server in this process, which is reached without a socket.
	InProcess nats.InProcessConnProvider
}

// servers returns the hosts in URL, for use in messages. Its error does not quote URL, which may
// contain a password.
func (o Options) servers() (string, error) {
	var hosts []string
	for server := range strings.SplitSeq(o.URL, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return "", fault.Usagef("write the NATS URL as nats://HOST:PORT or tls://HOST:PORT, with commas between servers")
		}
		hosts = append(hosts, u.Host)
	}
	return strings.Join(hosts, ","), nil
}

func (o Options) security() ([]nats.Option, error) {
	for _, file := range []string{o.CredentialsFile, o.CAFile, o.CertFile, o.KeyFile} {
		if _, err := os.Stat(file); file != "" && err != nil {
			return nil, fault.Usagef("NATS: %w", err)
		}
	}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, fault.Usagef("give %s and %s together", fault.Flag("nats-cert"), fault.Flag("nats-key"))
	}
	if o.Password != "" && o.User == "" {
		return nil, fault.Usagef("a NATS password needs %s", fault.Flag("nats-user"))
	}
	options := []nats.Option{nats.UserInfo(o.User, o.Password)}
	if o.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(o.CredentialsFile))
	}
	if o.TLS != nil {
		options = append(options, nats.Secure(o.TLS))
	}
	if o.CAFile != "" {
		options = append(options, nats.RootCAs(o.CAFile))
	}
	if o.CertFile != "" {
		options = append(options, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	return options, nil
}

// dial connects to NATS. If no server answers, it returns at once and keeps trying in the
// background. If a server refuses the first try, it fails, since waiting will not fix the settings.
func (o Options) dial(servers string, logger *slog.Logger) (*nats.Conn, error) {
	options, err := o.security()
	if err != nil {
		return nil, err
	}
	// Nothing is buffered during an outage, since senders resume from their cursors afterwards.
	options = append(options, nats.Name("epochseal"), nats.InProcessServer(o.InProcess), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1),
		nats.ReconnectWait(reconnectWait), nats.PingInterval(pingInterval), nats.IgnoreAuthErrorAbort(), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { logger.Warn("lost NATS; trying again", "nats", servers) }),
		nats.ReconnectHandler(func(*nats.Conn) { logger.Info("reached NATS", "nats", servers) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("NATS reports an error", "error", err)
		}))
	conn, err := nats.Connect(o.URL, options...)
	if err == nil {
		return conn, nil
	}
	if !unanswered(err) {
		return nil, fault.Usagef("NATS at %s: %w; check the credentials and the TLS settings", servers, err)
	}
	logger.Warn("NATS does not answer; trying again", "nats", servers)
	if conn, err = nats.Connect(o.URL, append(options, nats.RetryOnFailedConnect(true))...); err != nil {
		return nil, fmt.Errorf("NATS at %s: %w", servers, err)
	}
	return conn, nil
}

// unanswered reports whether err means that no server answered, as opposed to a refusal.
func unanswered(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // crypto/tls reports the server's refusal as "remote error".
	}
	return errors.Is(err, nats.ErrNoServers) || errors.Is(err, nats.ErrTimeout) || errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded)
}
