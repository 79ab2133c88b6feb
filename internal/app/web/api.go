package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// maxReaders limits how many requests read the archive at once, because each may hold whole
// segments in memory.
const maxReaders = 4

// endpoint handles one API route. It returns a download, or a value to encode as JSON.
type endpoint func(context.Context, *params) (any, error)

// download is a result that writes its own HTTP response.
type download func(http.ResponseWriter, *http.Request)

// routes returns the endpoints by their paths. docs/openapi.yaml describes each.
func (p *Page) routes() map[string]endpoint {
	return map[string]endpoint{
		"/api/v1/status":     p.status,
		"/api/v1/stations":   p.stations,
		"/api/v1/windows":    p.windows,
		"/api/v1/series":     p.series,
		"/api/v1/window":     p.window,
		"/api/v1/gaps":       p.gaps,
		"/api/v1/export":     p.export,
		"/api/v1/rejects":    p.limited(p.rejects),
		"/api/v1/period":     p.limited(p.period),
		"/api/v1/statement":  p.limited(p.statement),
		"/api/v1/checkpoint": p.limited(p.checkpoint),
		"/api/v1/union":      p.limited(p.union),
		"/api/v1/records":    p.limited(p.records),
		"/api/v1/conflicts":  p.limited(p.conflicts),
		"/api/v1/excluded":   p.limited(p.excluded),
		"/api/v1/payload":    p.limited(p.payload),
		"/api/v1/proof":      p.limited(p.proof),
		"/api/v1/receipt":    p.limited(p.receipt),
	}
}

func (p *Page) api() http.Handler {
	routes := p.routes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.startPolling()
		answer, err := callEndpoint(routes[r.URL.Path], r)
		if err != nil {
			writeError(w, err)
		} else if write, ok := answer.(download); ok {
			write(w, r)
		} else {
			writeJSON(w, http.StatusOK, answer)
		}
	})
}

func callEndpoint(q endpoint, r *http.Request) (any, error) {
	if q == nil {
		return nil, statusErrorf(http.StatusNotFound, "there is no such route; start at /api/v1/status")
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.Usagef("the query is malformed: %w; percent-encode each value", err)
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout-time.Second)
	defer cancel()
	return q(ctx, &params{Values: values})
}

// limited wraps q so that it waits while maxReaders other requests are reading the archive.
func (p *Page) limited(q endpoint) endpoint {
	return func(ctx context.Context, args *params) (any, error) {
		release, err := p.takeReader(ctx)
		if err != nil {
			return nil, err
		}
		defer release()
		return q(ctx, args)
	}
}

func (p *Page) takeReader(ctx context.Context) (release func(), _ error) {
	select {
	case p.readers <- struct{}{}:
		return func() { <-p.readers }, nil
	case <-ctx.Done():
		return nil, errors.New("the server is busy; try again")
	}
}

// statusError is an error that carries its HTTP status.
type statusError struct {
	status    int
	errorText string
}

func (r statusError) Error() string { return r.errorText }

func statusErrorf(status int, format string, args ...any) error {
	return statusError{status, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[statusError](err); ok {
		return r.status
	}
	switch fault.ClassOf(err) {
	case fault.Usage:
		return http.StatusBadRequest
	case fault.Evidence:
		return http.StatusConflict
	default:
		return http.StatusServiceUnavailable
	}
}

func writeError(w http.ResponseWriter, err error) {
	message := err.Error()
	if errors.Is(err, context.DeadlineExceeded) {
		message = "the archive has not given all that this takes within a minute; try again, or ask for less"
	}
	writeJSON(w, statusOf(err), map[string]string{"error": message})
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	body, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true))
	if err != nil {
		writeError(w, fmt.Errorf("the answer has no JSON form: %w", err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // This fails only if the client has disconnected.
}
