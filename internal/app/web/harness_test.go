package web

import (
	"bytes"
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/app/metrics"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/workspace"
)

// client asks a page that follows a handmade site on a fake clock.
type client struct {
	t       *testing.T
	clock   *clockwork.FakeClock
	handler http.Handler
	page    *Page
}

func newClient(t *testing.T, site *archives.Site, o Options, ledgerURL string) *client {
	w, err := workspace.Open(t.Context(), workspace.Options{Dir: site.Dir, Ledger: ledgerURL})
	if err != nil {
		t.Fatal(err)
	}
	c := &client{t: t, clock: clockwork.NewFakeClock()}
	page, registry := NewPage(PageConfig{Workspace: w, Clock: c.clock}), metrics.NewRegistry()
	c.page = page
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

// wait lets so much time pass, and the page catch up.
func (c *client) wait(d time.Duration) *client {
	c.clock.Advance(d)
	return c.catchUp()
}

// do sends a request, and checks the response's status and that its body contains each phrase.
func (c *client) do(r *http.Request, status int, phrases ...string) *httptest.ResponseRecorder {
	c.t.Helper()
	answer := httptest.NewRecorder()
	c.handler.ServeHTTP(answer, r)
	holdToDescription(c.t, r, answer)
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

// decoded returns the answer to a request that must succeed.
func decoded[Answer any](c *client, route string) (answer Answer) {
	c.t.Helper()
	expect.NoError(c.t, json.Unmarshal([]byte(c.get(route, http.StatusOK)), &answer))
	return answer
}

// edit replaces the first old in an object of the archive, and returns a function that undoes that.
func edit(t *testing.T, site *archives.Site, object, old, replacement string) (undo func()) {
	data := testenv.Must(os.ReadFile(site.Path(object)))
	if !bytes.Contains(data, []byte(old)) {
		t.Fatalf("%s lacks %s", object, old)
	}
	expect.NoError(t, os.WriteFile(site.Path(object), bytes.Replace(data, []byte(old), []byte(replacement), 1), 0o644))
	return func() { expect.NoError(t, os.WriteFile(site.Path(object), data, 0o644)) }
}

// request builds a request that is served in-process.
func request(host, path, authorization string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	r.Host = cmp.Or(host, DefaultAddress)
	r.Header.Set("Authorization", authorization)
	return r
}
