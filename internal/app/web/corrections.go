package web

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// cachedCorrected bounds the windows whose corrected values are kept, at about a kilobyte each.
const cachedCorrected = 50_000

// correctionsState is the result of the latest poll of the register. It never changes, except for its cache.
type correctionsState struct {
	view    *corrected.View
	problem error
	// cache has the results under view, by the entries from which they were computed.
	cache *lru.Cache[string, *corrected.Window]
}

// corrections follows a pipeline's corrections. One goroutine may call refresh while others read.
type corrections struct {
	atomic.Pointer[correctionsState]
}

func (c *corrections) reset(view *corrected.View, problem error) {
	cache, _ := lru.New[string, *corrected.Window](cachedCorrected) // Fails only for a size below 1.
	c.Store(&correctionsState{view, problem, cache})
}

// refresh also compares the register with heads, which may be nil. One that was cut short holds by itself, but may lack corrections.
func (c *corrections) refresh(ctx context.Context, catalog archive.Catalog, heads *ledger.Heads) {
	old := c.Load()
	view, err := old.view.Refreshed(ctx, catalog)
	if err == nil && heads != nil {
		err = heads.CheckRegister(ctx, catalog.Register())
	}
	if view.Entries() != old.view.Entries() {
		c.reset(view, err)
	} else {
		c.Store(&correctionsState{view, err, old.cache})
	}
}

// correcting computes the corrected values for one answer. A failure does not fail the request, since the sealed
// values are still right, and the page needs them to show what is damaged.
type correcting struct {
	correctionsState
	page     *Page
	station  string
	payloads payloadReader
}

// correctionsNote is the member by which an answer admits that it may lack corrected values.
type correctionsNote struct {
	CorrectionsProblem string `json:"correctionsProblem,omitempty"`
}

func (p *Page) correcting(station string) *correcting {
	return &correcting{correctionsState: *p.corrections.Load(), page: p, station: station, payloads: p.newPayloadReader()}
}

func (c *correcting) note() correctionsNote { return correctionsNote{errorText(c.problem)} }

// window returns the corrected values of the union of parts, or nil if there are none or there has been a problem.
func (c *correcting) window(ctx context.Context, parts ...listing.Revision) *corrected.Window {
	if parts = withRecords(parts); c.problem != nil || len(parts) == 0 || !c.view.Touches(archive.At(c.station, parts[0].Start)) {
		return nil
	}
	var key []byte
	for _, part := range parts {
		key = fmt.Appendf(key, "%s %d ", part.Log, part.Index)
	}
	w, cached := c.cache.Get(string(key))
	if !cached {
		if w, c.problem = c.compute(ctx, parts); c.problem != nil {
			return nil
		}
		c.cache.Add(string(key), w)
	}
	return w
}

func (c *correcting) compute(ctx context.Context, parts []listing.Revision) (*corrected.Window, error) {
	release, err := c.page.takeReader(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	entries, err := c.payloads.intact(ctx, parts)
	if err != nil {
		return nil, err
	}
	return c.view.Window(ctx, c.payloads.Reader, entries...)
}

// latestOf returns the latest revision of each part of a window.
func latestOf(parts [][]listing.Revision) (latest []listing.Revision) {
	for _, revisions := range parts {
		latest = append(latest, revisions[len(revisions)-1])
	}
	return latest
}

// correctionSpan is a correction, and the first and the last window in a range from which it excludes a value.
type correctionSpan struct {
	Entry  int64     `json:"entry"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	By     string    `json:"by"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
}

// series returns the corrected values of a field in the windows that f selects, and up to maxLimit of the corrections
// behind them. It returns none after a problem.
func (c *correcting) series(ctx context.Context, f archive.Filter, field string) (parts []listing.CorrectedPart, spans []correctionSpan) {
	for _, start := range c.view.Starts(f) {
		for _, part := range latestOf(c.page.index.Parts(c.station, start.Time())) {
			w := c.window(ctx, part)
			if w == nil || w.ExcludedByField[field] == 0 {
				continue
			}
			parts = append(parts, listing.CorrectedPart{Log: part.LogID, Start: start, Aggregate: w.Aggregates[field], Excluded: w.ExcludedByField[field]})
			for _, e := range w.Corrections {
				if i := slices.IndexFunc(spans, func(s correctionSpan) bool { return s.Entry == e.Entry }); i >= 0 {
					spans[i].To = part.End
				} else if len(spans) < maxLimit && c.view.Covers(e.Entry, field) {
					spans = append(spans, correctionSpan{e.Entry, e.Time, e.Reason, e.By, part.Start, part.End})
				}
			}
		}
		if c.problem != nil {
			return nil, nil
		}
	}
	return parts, spans
}
