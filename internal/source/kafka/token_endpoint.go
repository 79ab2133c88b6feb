package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/tlsfiles"
)

// Each partition has its own connection, so logins come in bursts. They share one answer of the
// endpoint: a token for half its life, and a failure for a moment. The upper bound makes sure that
// a token is soon replaced if it was revoked, or came without a lifetime.
const (
	maxTokenReuse = time.Minute
	failureReuse  = time.Second
)

// errorCode is the form of the codes of RFC 6749. Nothing else of a refusal is shown, since an
// endpoint may repeat the client's secret in it.
var errorCode = regexp.MustCompile(`^[a-z_]{1,40}$`)

// tokenEndpoint gets tokens by OAuth's client credentials grant.
type tokenEndpoint struct {
	config clientcredentials.Config
	client *http.Client
	name   string // the URL without its query

	turn   chan struct{} // held while the fields below are used
	latest string
	err    error
	until  time.Time
}

func (c *Connection) tokenEndpoint() (*tokenEndpoint, error) {
	u, err := url.Parse(c.OAuth.TokenURL)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || strings.ContainsAny(c.OAuth.TokenURL, "@#") {
		return nil, fault.Usagef("--kafka-token-url: write it as https://HOST/PATH, with no user or password")
	}
	secret, err := c.password()
	if err != nil {
		return nil, err
	}
	if c.User == "" || secret == "" {
		return nil, fault.Usagef("--kafka-token-url needs the client's id in --kafka-user, and its secret in EPOCHSEAL_KAFKA_PASSWORD or --kafka-password-file")
	}
	params := url.Values{}
	for _, pair := range c.OAuth.Params {
		name, value, _ := strings.Cut(pair, "=")
		if name == "" || value == "" || name == "scope" {
			return nil, fault.Usagef("--kafka-token-param: write it as name=value, such as audience=kafka, and give scopes with --kafka-token-scope")
		}
		params.Add(name, value)
	}
	if c.OAuth.CAFile != "" && u.Scheme != "https" {
		return nil, fault.Usagef("--kafka-token-ca needs a --kafka-token-url that begins with https://")
	}
	trusted, err := tlsfiles.Client("--kafka-token", c.OAuth.CAFile, "", "")
	if err != nil {
		return nil, err
	}
	return &tokenEndpoint{
		config: clientcredentials.Config{ClientID: c.User, ClientSecret: secret, TokenURL: c.OAuth.TokenURL, Scopes: c.OAuth.Scopes, EndpointParams: params},
		client: &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trusted, DisableKeepAlives: true},
			// The secret goes to no host that the user did not name.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		name: u.Scheme + "://" + u.Host + u.EscapedPath(),
		turn: make(chan struct{}, 1),
	}, nil
}

func (e *tokenEndpoint) token(ctx context.Context) (string, error) {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if time.Now().Before(e.until) {
		return e.latest, e.err
	}
	token, err := e.fetch(ctx)
	if ctx.Err() != nil {
		return "", ctx.Err() // This connection has closed, which is no answer for the others.
	}
	reuse := maxTokenReuse
	if err != nil {
		reuse = failureReuse
	} else if !token.Expiry.IsZero() {
		reuse = min(reuse, time.Until(token.Expiry)/2)
	}
	e.latest, e.err, e.until = token.AccessToken, err, time.Now().Add(reuse)
	return e.latest, e.err
}

func (e *tokenEndpoint) fetch(ctx context.Context) (oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, e.client), credentialTimeout)
	defer cancel()
	token, err := e.config.Token(ctx)
	if err == nil && isToken(token.AccessToken) {
		return *token, nil
	}
	return oauth2.Token{}, e.explain(err)
}

// explain says why there is no token. The error is nil if the answer had a malformed one.
func (e *tokenEndpoint) explain(err error) error {
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return badCredentials("the token endpoint %s is not trusted; name its authority with --kafka-token-ca", e.name)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return credentialsAway("cannot reach the token endpoint %s: %v; check --kafka-token-url, and that it is up", e.name, failed.Err)
	}
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	if !refused {
		return badCredentials("the answer of %s holds no token; check that --kafka-token-url is the token endpoint", e.name)
	}
	status := refusal.Response.StatusCode
	answer := fmt.Sprintf("HTTP %d", status)
	if errorCode.MatchString(refusal.ErrorCode) && !strings.Contains(refusal.ErrorCode, e.config.ClientSecret) {
		answer += ", " + refusal.ErrorCode
	}
	switch {
	case status/100 == 5 || status == http.StatusTooManyRequests:
		return credentialsAway("the token endpoint %s is failing (%s)", e.name, answer)
	case status/100 == 3:
		return badCredentials("the token endpoint %s redirects (%s), which is not followed; give the final URL in --kafka-token-url", e.name, answer)
	}
	return badCredentials("the token endpoint %s gave no token (%s); check that URL, the client's id in --kafka-user, its secret, and --kafka-token-scope", e.name, answer)
}
