package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/decode/schematext"
)

const (
	requestTimeout = 10 * time.Second
	maxRedirects   = 5
	// maxAnswerBytes leaves room for the largest schema with every byte escaped.
	maxAnswerBytes = 8 * format.MaxSchemaBytes
)

// Any other error of Fetch says nothing about the schema, and a later attempt may succeed.
var (
	// ErrUnknown says that the registry itself has no such schema, or lacks one of its references.
	ErrUnknown = errors.New("the schema registry has no such schema")
	// ErrUnusable says that a schema is too large, too deep, cyclic or of an unknown type.
	ErrUnusable = errors.New("the schema cannot be used")
)

// Options say where a registry is, and how to sign in: with User and Password, with Token, or not at all.
type Options struct {
	URL            string
	User, Password string
	Token          string
	TLS            *tls.Config // nil for the system's roots
}

// Client fetches schemas. It keeps none, and is safe for concurrent use.
type Client struct {
	api  *sr.Client
	http *http.Client
	url  string
}

// New checks the options. It makes no request.
func New(o Options) (*Client, error) {
	// These messages leave the URL out, since it may hold a password.
	address, err := url.Parse(o.URL)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" || strings.Contains(address.Host, ","):
		return nil, errors.New("the schema registry's URL is not valid; give one URL, such as https://registry.example.com:8081")
	case strings.ContainsAny(o.URL, "@?#"):
		return nil, errors.New("the schema registry's URL has credentials or a query; give the user and password, or the token, apart from it")
	case o.Token != "" && (o.User != "" || o.Password != ""):
		return nil, errors.New("the schema registry has both a token and a user or password; give only one kind")
	case o.User == "" && o.Password != "":
		return nil, errors.New("the schema registry has a password but no user; give both")
	case strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("the schema registry's token has a space, a line break or a character beyond ASCII; give the token alone")
	case o.TLS != nil && address.Scheme != "https":
		return nil, errors.New("the schema registry has TLS settings, but its URL begins with http://; use https://")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = o.TLS.Clone()
	c := &Client{
		url:  address.String(),
		http: &http.Client{Transport: boundedTransport{transport}, Timeout: requestTimeout, CheckRedirect: stayOnHost},
	}
	options := []sr.ClientOpt{sr.URLs(c.url), sr.HTTPClient(c.http), sr.UserAgent("epochseal"), sr.BearerToken(o.Token)}
	if o.User != "" {
		options = append(options, sr.BasicAuth(o.User, o.Password))
	}
	if c.api, err = sr.NewClient(options...); err != nil {
		return nil, err
	}
	return c, nil
}

// Close closes the connections that are idle.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func stayOnHost(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0].URL; len(earlier) > maxRedirects || next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// boundedTransport bounds each answer, which the library reads whole.
type boundedTransport struct{ *http.Transport }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	limit := int64(maxAnswerBytes)
	if response.StatusCode != http.StatusOK || !strings.Contains(response.Header.Get("Content-Type"), "json") {
		// What is no schema must not pass for one that is too large.
		limit--
	}
	response.Body = http.MaxBytesReader(nil, response.Body, limit)
	return response, nil
}

// answer is what a registry says of one schema.
type answer struct {
	Text       *string              `json:"schema"`
	Type       string               `json:"schemaType"`
	References []sr.SchemaReference `json:"references"`
}

// get fetches one schema. The codes in unknown are those with which the registry says that it has none at path.
func (c *Client) get(ctx context.Context, path string, unknown ...*sr.Error) (answer, error) {
	var a answer
	err := c.api.Do(ctx, http.MethodGet, path, nil, &a)
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
		if refusal.StatusCode == http.StatusNotFound && slices.Contains(unknown, refusal.SchemaError()) {
			return a, ErrUnknown
		}
		// The answer's own words are left out, since a proxy may echo the credentials in them.
		return a, fmt.Errorf("the schema registry at %s answered with status %d; %s", c.url, refusal.StatusCode, advice(refusal.StatusCode, path))
	}
	tooLong, isTooLong := errors.AsType[*http.MaxBytesError](err)
	failed, isFailed := errors.AsType[*url.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil && a.Text != nil:
		return a, nil
	case ctx.Err() != nil:
		return a, fmt.Errorf("the schema registry at %s has not answered: %w", c.url, ctx.Err())
	case isTooLong && tooLong.Limit == maxAnswerBytes:
		return a, fmt.Errorf("%w: %w", ErrUnusable, schematext.ErrTooLarge)
	case isFailed && untrusted:
		return a, fmt.Errorf("cannot trust the schema registry at %s: %w; check its host name, and give the certificate of its authority", c.url, failed.Err)
	case isFailed:
		return a, fmt.Errorf("cannot reach the schema registry at %s: %w; check the URL, and that the registry is running", c.url, failed.Err)
	}
	return a, fmt.Errorf("the answer from %s is cut short or is no schema; check that this is the URL of a schema registry", c.url)
}

func advice(status int, path string) string {
	switch {
	case status == http.StatusUnauthorized:
		return "check the user and password, or the token"
	case status == http.StatusForbidden:
		return "let these credentials read the topic's subjects and those that they refer to"
	case status < http.StatusBadRequest:
		return "a redirect is followed only within the same host, so give the URL that it leads to"
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return "it is overloaded or away, so check its health"
	case strings.HasPrefix(path, guidPath):
		return "check the URL and its path, and that the registry is recent enough to know schemas by GUID"
	}
	return "check the URL and its path"
}
