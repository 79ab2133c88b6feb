package kafka

import (
	"context"
	"log/slog"
	"net"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/tlsfiles"
)

// Connection says which Kafka to reach, and how.
type Connection struct {
	// Brokers are host:port pairs. Without any, the broker embedded in Dir is used.
	Brokers []string
	// Dir is the pipeline's folder.
	Dir string
	// Listen, if set, is the loopback address on which this process runs the embedded broker for
	// others too. If it is empty, a broker that another process offers is used if there is one.
	Listen string

	TLS               bool // implied by any of the three files, and by aws-msk-iam
	CAFile            string
	CertFile, KeyFile string

	SASL         string // one of Mechanisms
	User         string
	Password     Secret
	PasswordFile string
	OAuth        OAuth
	// AWSRole takes the credentials for aws-msk-iam from the role of the machine or pod.
	AWSRole bool

	// Dial, if set, opens the connections to the brokers. Tests use it to watch or delay requests.
	Dial func(ctx context.Context, network, address string) (net.Conn, error) `json:"-"`
}

// Secret is a string that is hidden when it is printed or logged.
type Secret string

func (Secret) String() string { return "[hidden]" }

// LogValue implements slog.LogValuer.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText hides the secret from encoders.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// security returns the client options for TLS and SASL.
func (c *Connection) security() ([]kgo.Opt, error) {
	var options []kgo.Opt
	if c.TLS || c.CAFile != "" || c.CertFile != "" || c.KeyFile != "" || c.mechanismName() == awsMSKIAM {
		config, err := tlsfiles.Client("--kafka", c.CAFile, c.CertFile, c.KeyFile)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	mechanism, err := c.mechanism()
	if err != nil {
		return nil, err
	}
	if mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	if len(options) > 0 && len(c.Brokers) == 0 {
		return nil, fault.Usagef("the embedded broker has no TLS or SASL; name your brokers with --brokers")
	}
	return options, nil
}
