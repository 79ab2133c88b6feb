package kafka_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// clientSecret has characters that must be escaped on their way to the endpoint.
const clientSecret = "generated+secret/="

func goodToken(life time.Duration) string { return broker.Issuer.Token(kafkatest.Audience, life) }

func withOAuth(o kafka.OAuth) kafka.Connection {
	return kafka.Connection{Brokers: []string{broker.OAuth}, CAFile: broker.CAFile, SASL: "OAUTHBEARER", OAuth: o}
}

func withTokenFile(t *testing.T, token string) kafka.Connection {
	t.Helper()
	path := filepath.Join(t.TempDir(), "token")
	expect.NoError(t, os.WriteFile(path, []byte(token+"\n"), 0o600))
	return withOAuth(kafka.OAuth{TokenFile: path})
}

// tokenEndpoint grants client credentials at /token, over TLS. Its other paths misbehave.
type tokenEndpoint struct {
	*httptest.Server
	granted atomic.Int64
	down    atomic.Bool
}

func startTokenEndpoint(t *testing.T, life time.Duration) *tokenEndpoint {
	t.Helper()
	e, routes := new(tokenEndpoint), http.NewServeMux()
	routes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		user, escaped, _ := r.BasicAuth()
		secret, _ := url.QueryUnescape(escaped)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case e.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case user != kafkatest.User || secret != clientSecret || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "read write":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret+r.FormValue("client_secret"))
		default:
			e.granted.Add(1)
			fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%.0f}`, broker.Issuer.Token(r.FormValue("audience"), life), life.Seconds())
		}
	})
	routes.Handle("/moved", http.RedirectHandler("/token", http.StatusTemporaryRedirect))
	routes.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>", clientSecret) })
	e.Server = httptest.NewUnstartedServer(routes)
	e.TLS, e.Config.ErrorLog = testenv.Must(broker.Server()), log.New(io.Discard, "", 0)
	e.StartTLS()
	t.Cleanup(e.Close)
	return e
}

func (e *tokenEndpoint) connection() kafka.Connection {
	c := withOAuth(kafka.OAuth{TokenURL: e.URL + "/token", CAFile: broker.CAFile, Scopes: []string{"read", "write"},
		Params: []string{"audience=" + kafkatest.Audience}, Extensions: []string{"logicalCluster=lkc-1"}})
	c.User, c.Password = kafkatest.User, clientSecret
	return c
}

// ownTopic creates a topic through the client, since the fake's listeners do not share topics.
func ownTopic(t *testing.T, client *kafka.Client, partitions int32) string {
	t.Helper()
	topic := "login-" + rand.Text()
	_, err := client.Admin().CreateTopic(t.Context(), partitions, 1, nil, topic)
	expect.NoError(t, err)
	kafkatest.Eventually(t, func() error { return client.Prepare(t.Context(), topic) })
	return topic
}

func TestLoginsShareAToken(t *testing.T) {
	t.Parallel()
	endpoint := startTokenEndpoint(t, time.Hour)
	client := connect(t, endpoint.connection())
	topic := ownTopic(t, client, 3)
	send(t, client, topic, "a")
	expect.Equal(t, "records", readAll(t, client, topic), []string{"0:a"})
	expect.Equal(t, "tokens", endpoint.granted.Load(), 1)
}

func TestTokenFileIsReadForEachLoginAndABadTokenIsOutlasted(t *testing.T) {
	t.Parallel()
	connection := withTokenFile(t, goodToken(time.Hour))
	client := connect(t, connection)
	topic := ownTopic(t, client, 1)
	send(t, client, topic, "a")
	for _, content := range []string{goodToken(-time.Hour), ""} {
		expect.NoError(t, os.WriteFile(connection.OAuth.TokenFile, []byte(content), 0o600))
		// A reader has a connection of its own. It must neither get through nor give up.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := client.Source(kafka.Partition{Topic: topic}, bounded).Open(ctx, source.Position{})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want it to try on", err)
		}
	}
	expect.NoError(t, os.WriteFile(connection.OAuth.TokenFile, []byte(goodToken(time.Hour)), 0o600))
	expect.Equal(t, "records", readAll(t, client, topic), []string{"0:a"})
}

func TestSessionsOutlastTheirTokensAndAnOutageOfTheEndpoint(t *testing.T) {
	if broker.Apache == nil {
		t.Skip("only Apache Kafka ends a session with its token")
	}
	t.Parallel()
	endpoint := startTokenEndpoint(t, 4*time.Second)
	client, topic := connect(t, endpoint.connection()), newTopic(t, 1)
	reader, records := open(t, client.Source(first(topic), kafka.Reading{})), make(chan string, 1)
	go func() {
		defer close(records)
		for {
			chunk, err := reader.Read(t.Context())
			if err != nil {
				return
			}
			if len(chunk.Messages) > 0 {
				records <- string(chunk.Messages[0].Value)
				return
			}
		}
	}()
	expect.Becomes(t, "renewed twice", true, func() bool { return endpoint.granted.Load() >= 3 })
	expect.NoError(t, client.Problem())
	endpoint.down.Store(true)
	expect.Becomes(t, "the outage shows", true, func() bool { return strings.Contains(fmt.Sprint(client.Problem()), "is failing (HTTP 503)") })
	topic.Send(0, "a")
	endpoint.down.Store(false)
	expect.Equal(t, "record", <-records, "a")
}

func TestExtensionsReachTheBroker(t *testing.T) {
	t.Parallel()
	fake := testenv.Must(kafkatest.StartLoginFake(broker.Certificates, "OAUTHBEARER", func(login []byte) bool {
		return string(login) == "n,,\x01auth=Bearer abc\x01identityPoolId=pool-1\x01logicalCluster=lkc-1\x01\x01"
	}))
	t.Cleanup(fake.Close)
	connection := withTokenFile(t, "abc")
	connection.Brokers, connection.OAuth.Extensions = fake.ListenAddrs(), []string{"logicalCluster=lkc-1", "identityPoolId=pool-1"}
	connect(t, connection)
}

func TestRefusedTokensNameTheFix(t *testing.T) {
	t.Parallel()
	type connection = kafka.Connection
	endpoint, down := startTokenEndpoint(t, time.Hour), startTokenEndpoint(t, time.Hour)
	down.down.Store(true)
	file := func(token string) func(*connection) { return func(c *connection) { *c = withTokenFile(t, token) } }
	path := func(path string) func(*connection) {
		return func(c *connection) { c.OAuth.TokenURL = endpoint.URL + path }
	}
	for name, c := range map[string]struct {
		change func(*connection)
		says   string
	}{
		"wrong secret":      {func(c *connection) { c.Password += "x" }, "HTTP 401, invalid_client"},
		"no secret":         {func(c *connection) { c.Password = "" }, "EPOCHSEAL_KAFKA_PASSWORD"},
		"wrong audience":    {func(c *connection) { c.OAuth.Params = []string{"audience=other"} }, "issuer, audience and scope"},
		"unknown authority": {func(c *connection) { c.OAuth.CAFile = "" }, "--kafka-token-ca"},
		"redirect":          {path("/moved"), "not followed"},
		"no endpoint there": {path("/page"), "holds no token"},
		"secret in query":   {path("/none?key=" + clientSecret), "/none gave no token (HTTP 404)"},
		"secret in URL": {func(c *connection) {
			c.OAuth.TokenURL = strings.Replace(endpoint.URL, "//", "//u:"+clientSecret+"@", 1)
		}, "no user or password"},
		"bad parameter":    {func(c *connection) { c.OAuth.Params = []string{clientSecret} }, "name=value"},
		"bad extension":    {func(c *connection) { c.OAuth.Extensions = []string{"a=b\x01auth=c"} }, "--kafka-token-extension"},
		"other mechanism":  {func(c *connection) { c.SASL = "plain" }, "need --kafka-sasl oauthbearer"},
		"no source":        {func(c *connection) { c.OAuth = kafka.OAuth{} }, "--kafka-token-url or --kafka-token-file"},
		"two sources":      {func(c *connection) { c.OAuth.TokenFile = "token" }, "leave out either"},
		"expired":          {file(goodToken(-time.Hour)), "the token is current"},
		"other issuer":     {file(kafkatest.NewIssuer().Token(kafkatest.Audience, time.Hour)), "refused the credentials"},
		"not only a token": {file("Bearer " + clientSecret), "holds no token"},
		"huge file":        {file(strings.Repeat("a", 1<<17)), "64 KiB"},
		"no file":          {func(c *connection) { *c = withOAuth(kafka.OAuth{TokenFile: filepath.Join(t.TempDir(), "none")}) }, "--kafka-token-file"},
	} {
		t.Run(name, func(t *testing.T) {
			connection := endpoint.connection()
			c.change(&connection)
			_, err := kafka.Connect(t.Context(), connection, nil)
			expect.Fault(t, err, fault.Usage, c.says)
			if strings.Contains(err.Error(), clientSecret) || strings.Contains(err.Error(), "eyJ") {
				t.Fatalf("%q shows a secret or a token", err)
			}
		})
	}
	_, err := kafka.Connect(t.Context(), down.connection(), nil)
	expect.Fault(t, err, fault.Unfinished, "is failing (HTTP 503)")
}
