package kafka

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	oauthBearer = "oauthbearer"
	awsMSKIAM   = "aws-msk-iam"
	// credentialTimeout bounds the wait for a token, or for the credentials of a role.
	credentialTimeout = 10 * time.Second
)

// Mechanisms are the values of Connection.SASL.
var Mechanisms = []string{"plain", "scram-sha-256", "scram-sha-512", oauthBearer, awsMSKIAM}

// credentialError means that a login could not begin, for lack of a token or of AWS credentials.
// It has no class, since a client that has connected outlasts it like any outage.
type credentialError struct {
	message string
	// fixable is set if the cause is in the user's settings, rather than in a server that is away.
	fixable bool
}

func (e *credentialError) Error() string { return e.message }

func badCredentials(format string, args ...any) error {
	return &credentialError{fmt.Sprintf(format, args...), true}
}

func credentialsAway(format string, args ...any) error {
	return &credentialError{fmt.Sprintf(format, args...), false}
}

// mechanismName also takes the spelling of Kafka's own settings, such as AWS_MSK_IAM.
func (c *Connection) mechanismName() string {
	return strings.ReplaceAll(strings.ToLower(c.SASL), "_", "-")
}

// mechanism returns how to log in, or nil if the connection has no login.
func (c *Connection) mechanism() (sasl.Mechanism, error) {
	name := c.mechanismName()
	switch {
	case c.OAuth.given() && name != oauthBearer:
		return nil, fault.Usagef("the --kafka-token flags need --kafka-sasl %s", oauthBearer)
	case c.AWSRole && name != awsMSKIAM:
		return nil, fault.Usagef("--kafka-aws-role needs --kafka-sasl %s", awsMSKIAM)
	case name == "" && !c.namesAccount():
		return nil, nil
	}
	var withPassword func(user, password string) sasl.Mechanism
	switch name {
	case oauthBearer:
		return c.oauthMechanism()
	case awsMSKIAM:
		return c.awsMechanism()
	case "plain":
		withPassword = func(user, password string) sasl.Mechanism {
			return plain.Auth{User: user, Pass: password}.AsMechanism()
		}
	case "scram-sha-256":
		withPassword = func(user, password string) sasl.Mechanism {
			return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
		}
	case "scram-sha-512":
		withPassword = func(user, password string) sasl.Mechanism {
			return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
		}
	default:
		return nil, fault.Usagef("--kafka-sasl %q: use one of %s", c.SASL, strings.Join(Mechanisms, ", "))
	}
	password, err := c.password()
	if err != nil {
		return nil, err
	}
	if c.User == "" || password == "" {
		return nil, fault.Usagef("--kafka-sasl needs --kafka-user, and a password in EPOCHSEAL_KAFKA_PASSWORD or --kafka-password-file")
	}
	return withPassword(c.User, password), nil
}

// namesAccount leaves out Password, which may be in the environment for other commands.
func (c *Connection) namesAccount() bool { return c.User != "" || c.PasswordFile != "" }

func (c *Connection) password() (string, error) {
	if c.PasswordFile == "" {
		return string(c.Password), nil
	}
	content, err := os.ReadFile(c.PasswordFile)
	if err != nil {
		return "", fault.Usagef("--kafka-password-file: %w", err)
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}

// loginAdvice says what to check if the brokers refuse a login.
func (c *Connection) loginAdvice() string {
	switch c.mechanismName() {
	case oauthBearer:
		return "check that the token is current, that the brokers expect its issuer, audience and scope, and any --kafka-token-extension"
	case awsMSKIAM:
		return "check the AWS credentials, the machine's clock, and that their policy allows kafka-cluster:Connect"
	}
	return "check --kafka-user and the password"
}
