package kafka

import (
	"context"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// maxTokenBytes is well below the 512 KiB that brokers accept for a login by default.
const maxTokenBytes = 64 << 10

// These are the forms that RFC 7628 allows in a login. The token's is wider than there, since
// brokers and issuers differ, but nothing can break out of its place in the message.
var (
	validToken          = regexp.MustCompile(`^[!-~]+$`)
	validExtensionName  = regexp.MustCompile(`^[A-Za-z]+$`)
	validExtensionValue = regexp.MustCompile(`^[ -~]+$`)
)

// OAuth says where the tokens of SASL OAUTHBEARER come from: either a file or an endpoint.
type OAuth struct {
	// TokenFile is read again for each login.
	TokenFile string

	// TokenURL gives tokens for client credentials, which are the connection's user and password.
	TokenURL string
	CAFile   string // vouches for TokenURL in place of the system's authorities
	Scopes   []string
	Params   []string // name=value, sent to TokenURL

	Extensions []string // name=value, sent to the brokers
}

func (o *OAuth) given() bool {
	return o.TokenFile != "" || o.namesEndpoint() || len(o.Extensions) > 0
}

func (o *OAuth) namesEndpoint() bool {
	return o.TokenURL != "" || o.CAFile != "" || len(o.Scopes) > 0 || len(o.Params) > 0
}

func (c *Connection) oauthMechanism() (sasl.Mechanism, error) {
	extensions := map[string]string{}
	for _, pair := range c.OAuth.Extensions {
		name, value, _ := strings.Cut(pair, "=")
		if !validExtensionName.MatchString(name) || name == "auth" || !validExtensionValue.MatchString(value) || extensions[name] != "" {
			return nil, fault.Usagef("--kafka-token-extension: write each once as name=value, with only letters in the name, such as logicalCluster=lkc-1")
		}
		extensions[name] = value
	}
	next, err := c.tokenSource()
	if err != nil {
		return nil, err
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := next(ctx)
		return oauth.Auth{Token: token, Extensions: extensions}, err
	}), nil
}

func (c *Connection) tokenSource() (func(context.Context) (string, error), error) {
	switch path := c.OAuth.TokenFile; {
	case path != "" && (c.OAuth.namesEndpoint() || c.namesAccount()):
		return nil, fault.Usagef("--kafka-token-file holds the whole token; leave out either it, or the user, the password and the flags of the token endpoint")
	case path != "":
		return func(context.Context) (string, error) { return readToken(path) }, nil
	case c.OAuth.TokenURL == "":
		return nil, fault.Usagef("--kafka-sasl %s needs --kafka-token-url or --kafka-token-file", oauthBearer)
	}
	endpoint, err := c.tokenEndpoint()
	if err != nil {
		return nil, err
	}
	return endpoint.token, nil
}

func readToken(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", badCredentials("--kafka-token-file: %v", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxTokenBytes+1))
	if err != nil {
		return "", badCredentials("--kafka-token-file: %v", err)
	}
	token := strings.TrimSpace(string(content))
	if len(content) > maxTokenBytes || !isToken(token) {
		return "", badCredentials("--kafka-token-file: %s holds no token; it must have only the token, on one line of up to 64 KiB", path)
	}
	return token, nil
}

func isToken(s string) bool { return len(s) <= maxTokenBytes && validToken.MatchString(s) }
