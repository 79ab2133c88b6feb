package web

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/app/metrics"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/workspace"
)

// client asks a page that follows a handmade site on a fake clock.
type client struct {
	t       *testing.T
	clock   *clockwork.FakeClock
	handler http.Handler
}

func newClient(t *testing.T, site *archives.Site, o Options, ledgerURL string) *client {
	w, err := workspace.Open(t.Context(), workspace.Options{Dir: site.Dir, Ledger: ledgerURL})
	if err != nil {
		t.Fatal(err)
	}
	c := &client{t: t, clock: clockwork.NewFakeClock()}
	page, registry := NewPage(PageConfig{Workspace: w, Clock: c.clock}), metrics.NewRegistry()
	t.Cleanup(page.Close)
	page.startPolling()
	registry.WatchArchive(page.archiveMetrics)
	c.handler = newGuard(o).handler(Site{Page: page, Metrics: registry, Ready: page.ready})
	return c
}

// catchUp advances the clock so that the page polls the ledger, and then the archive.
func (c *client) catchUp() *client {
	for round := 0; ; round++ {
		if err := c.clock.BlockUntilContext(c.t.Context(), 3); err != nil {
			c.t.Fatal(err)
		}
		if round == 3 {
			return c
		}
		c.clock.Advance(pollEvery)
	}
}

// do sends a request, and checks the response's status and that its body contains each phrase.
func (c *client) do(r *http.Request, status int, phrases ...string) *httptest.ResponseRecorder {
	c.t.Helper()
	answer := httptest.NewRecorder()
	c.handler.ServeHTTP(answer, r)
	if answer.Code != status {
		c.t.Errorf("%s %s: status %d, want %d: %.500s", r.Method, r.URL, answer.Code, status, answer.Body)
	}
	for _, phrase := range phrases {
		if !strings.Contains(answer.Body.String(), phrase) {
			c.t.Errorf("%s lacks %s: %.2000s", r.URL, phrase, answer.Body)
		}
	}
	return answer
}

func (c *client) get(route string, status int, phrases ...string) string {
	c.t.Helper()
	return c.do(request("", "/api/v1/"+route, ""), status, phrases...).Body.String()
}

// request builds a request that is served in-process.
func request(host, path, authorization string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	r.Host = cmp.Or(host, DefaultAddress)
	r.Header.Set("Authorization", authorization)
	return r
}
