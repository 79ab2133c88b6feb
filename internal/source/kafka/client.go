// Package kafka connects epochseal to Kafka. It provides each partition as a source, membership
// in the consumer group that assigns partitions, a producer, and an embedded broker.
//
// The group only decides which node owns a partition. Each owned partition is fetched over its
// own connection, from the offset in its log. A slow partition therefore delays no other, and
// the group's committed offsets are never used.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const connectTimeout = 20 * time.Second

// Client is a connection to one Kafka cluster. It is safe for concurrent use.
type Client struct {
	brokers  []string
	options  []kgo.Opt
	control  *kgo.Client // for all requests except fetching, producing and group membership
	admin    *kadm.Client
	embedded *embedded // nil if the brokers were named
	log      *slog.Logger
	health   health
}

// Connect reaches Kafka, starting the embedded broker if need be. The logger may be nil.
func Connect(ctx context.Context, connection Connection, log *slog.Logger) (*Client, error) {
	security, err := connection.security()
	if err != nil {
		return nil, err
	}
	c := &Client{brokers: connection.Brokers, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	if len(c.brokers) == 0 {
		if c.embedded, err = openEmbedded(ctx, connection.Dir, connection.Listen, c.log); err != nil {
			return nil, err
		}
		c.brokers = []string{c.embedded.address}
	}
	c.options = slices.Concat(security, []kgo.Opt{kgo.Dialer(connection.Dial), kgo.SeedBrokers(c.brokers...), kgo.ClientID("epochseal"), kgo.DisableClientMetrics(),
		kgo.RetryTimeout(5 * time.Second), kgo.MetadataMinAge(250 * time.Millisecond)})
	if err := c.reach(ctx, connection.loginAdvice()); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) reach(ctx context.Context, loginAdvice string) (err error) {
	if slices.ContainsFunc(c.brokers, func(broker string) bool { return broker == "" || strings.ContainsAny(broker, "/@") }) {
		return fault.Usagef("--brokers: give host:port pairs, with no scheme, user or password")
	}
	if c.control, err = c.newClient(); err != nil {
		return fault.Usagef("--brokers: %w; give host:port pairs", err)
	}
	c.admin = kadm.NewClient(c.control)
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := c.control.Ping(ctx); err != nil {
		return explainUnreached(strings.Join(c.brokers, ","), loginAdvice, err)
	}
	return nil
}

func explainUnreached(brokers, loginAdvice string, err error) error {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[*net.OpError](err)
	credentials, _ := errors.AsType[*credentialError](err)
	switch {
	case credentials != nil && credentials.fixable:
		return fault.Usagef("%w", credentials)
	case credentials != nil:
		return credentials
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fault.Usagef("the brokers at %s refused the credentials: %w; %s", brokers, err, loginAdvice)
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return fault.Usagef("the brokers at %s do not offer this SASL mechanism: %w; check --kafka-sasl", brokers, err)
	case unverified:
		return fault.Usagef("the brokers at %s are not trusted: %w; name their authority with --kafka-ca", brokers, err)
	case network != nil && network.Op == "remote error":
		return fault.Usagef("the brokers at %s refused the TLS handshake: %w; check --kafka-cert and --kafka-key", brokers, err)
	case network != nil && network.Op == "dial":
		return fmt.Errorf("cannot reach Kafka at %s: %w; check --brokers, and that they are up", brokers, err)
	}
	return fmt.Errorf("cannot talk to Kafka at %s: %w; check that --kafka-tls, --kafka-cert, --kafka-sasl and the password fit that listener", brokers, err)
}

func (c *Client) newClient(extra ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(c.options, extra)...)
}

// Brokers returns the addresses that were given, or that of the embedded broker.
func (c *Client) Brokers() []string { return c.brokers }

// Embedded reports whether the broker is the embedded one.
func (c *Client) Embedded() bool { return c.embedded != nil }

// Close disconnects, and stops the embedded broker if this client started it. Readers,
// members and producers must be closed first.
func (c *Client) Close() {
	if c.control != nil {
		c.control.Close()
	}
	if c.embedded != nil {
		c.embedded.close()
	}
}
