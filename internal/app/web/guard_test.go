package web

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/app/metrics"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestOnlyKnownNamesAndReadsAreAnswered(t *testing.T) {
	c := newClient(t, archives.New(t), Options{Hosts: []string{"localhost", "Seal.example:443"}}, "")
	for _, host := range []string{"localhost:1", "LOCALHOST.", "127.0.0.1", "[::1]:8080", "seal.example"} {
		answer := c.do(request(host, "/", ""), 200, "<title>epochseal")
		if policy := answer.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("the policy is %q", policy)
		}
	}
	for _, host := range []string{"stranger.example", "localhost.stranger.example", "127.0.0.1.stranger.example:8080", ":8080"} {
		c.do(request(host, "/api/v1/status", ""), 421, "--http-host")
	}
	post := request("", "/api/v1/status", "")
	post.Method = http.MethodPost
	c.do(post, 405)
	for _, path := range []string{"/page", "/package.json", "/%2e%2e/server.go"} {
		c.do(request("", path, ""), 404)
	}
}

func TestATokenGuardsAllData(t *testing.T) {
	c := newClient(t, archives.New(t), Options{Token: "sesame"}, "").catchUp()
	for _, path := range []string{"/api/v1/status", "/metrics"} {
		for _, wrong := range []string{"", "Bearer", "Bearer sesam", "Bearer sesame2", "Basic sesame"} {
			c.do(request("", path+"?token=sesame", wrong), 401)
		}
		c.do(request("", path, "bearer sesame"), 200)
	}
	for _, path := range []string{"/", "/page/main.js", "/healthz", "/readyz"} {
		c.do(request("", path, ""), 200)
	}
}

func TestOnlyThoseWithTheTokenLearnWhyASiteIsNotReady(t *testing.T) {
	site := Site{Metrics: metrics.NewRegistry(), Ready: func() error { return errors.New("the archive is away") }}
	c := &client{t: t, handler: newGuard(Options{Token: "sesame"}).handler(site)}
	c.do(request("", "/readyz", "Bearer sesame"), 503, "the archive is away")
	if body := c.do(request("", "/readyz", ""), 503).Body.String(); body != "not ready\n" {
		t.Errorf("a stranger reads %q", body)
	}
	c.do(request("", "/healthz", ""), 200)
}

func TestListenIsOnLoopbackAndRefusesBadSettings(t *testing.T) {
	server, err := Listen(t.Context(), Options{Address: ":0"})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if !server.address().Addr().IsLoopback() {
		t.Errorf("it listens on %s", server.address())
	}
	for _, o := range []Options{{Address: "8080"}, {Address: server.address().String()}, {Address: ":0", Token: "open sesame"}} {
		if _, err := Listen(t.Context(), o); fault.ClassOf(err) != fault.Usage || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%+v: %v", o, err)
		}
	}
}

func TestListenWarnsOfAnOpenAddressWithoutAToken(t *testing.T) {
	for _, c := range []struct {
		address, token string
		warns          bool
	}{{"0.0.0.0:0", "", true}, {"0.0.0.0:0", "sesame", false}, {":0", "", false}} {
		var logged strings.Builder
		testenv.Must(Listen(t.Context(), Options{Address: c.address, Token: c.token, Logger: slog.New(slog.NewTextHandler(&logged, nil))})).Close()
		expect.Equal(t, c.address+" with the token "+c.token, strings.Contains(logged.String(), "require a token"), c.warns)
	}
}
