package kafka

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// health tracks how each piece of a client's work is going. Work is named as in "read weather/0".
type health struct {
	mu      sync.Mutex
	worked  map[string]bool
	failing map[string]error
}

// succeeded records that the work has succeeded.
func (h *health) succeeded(what string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.worked == nil {
		h.worked = map[string]bool{}
	}
	h.worked[what] = true
}

// explain is explainDenied, except that a denial is worth a retry if the work has succeeded before.
// Brokers deny requests for a moment while they load their access rules or reach their directory.
func (h *health) explain(what string, err error) error {
	explained := explainDenied(what, err)
	h.mu.Lock()
	defer h.mu.Unlock()
	if explained != err && h.worked[what] { //nolint:errorlint // This asks whether err was changed.
		return errors.New(explained.Error()) // This drops the class that would forbid a retry.
	}
	return explained
}

// report records that the work keeps failing, or with a nil error that it no longer does.
func (h *health) report(what string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failing == nil {
		h.failing = map[string]error{}
	}
	h.failing[what] = err
	if err == nil {
		delete(h.failing, what)
	}
}

// Problem returns why some of the client's work keeps failing, or nil.
func (c *Client) Problem() error {
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	if len(c.health.failing) == 0 {
		return nil
	}
	what := slices.Min(slices.Collect(maps.Keys(c.health.failing)))
	return fmt.Errorf("cannot %s on Kafka: %w", what, c.health.failing[what])
}
