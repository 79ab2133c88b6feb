package verify

import (
	"context"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Collected is what a run has read and found sound. Whoever takes these, and not what the archive says afterwards, need
// only hold each payload against its checkpoint to have the very bytes that were checked.
type Collected struct {
	// Windows has every revision that the filter selects.
	Windows *archive.Sorted
	Profile profile.Profile
	// Decisions are those of the whole register.
	Decisions *register.Decisions
	// Heads has each log's newest.
	Heads map[format.LogID]format.SignedHead
	// Anchors is nil if no ledger was read.
	Anchors *ledger.Heads
	Keys    trust.Keys

	confirmed []ledger.Anchor // in the ledger's order
}

// Collect is Run, and also returns what it checked if all of that passed. The caller must then close Collected.Windows.
//
// A run that collects skips no segment, since only bytes that nobody signed say which hold no selected window. It also counts
// the corrections and removals of those windows among what the ledger and the attesters must cover.
func Collect(ctx context.Context, o Options, order archive.Order) (*finding.Report, *Collected, error) {
	o.collected = &Collected{Windows: archive.NewSorted(order)}
	r, err := runToEnd(ctx, o)
	c := o.collected
	if err != nil || r.report.Verdict() != finding.Passed {
		c.Windows.Close()
		return r.report, nil, err
	}
	c.Profile, c.Decisions, c.Keys = r.pipeline.Profile.Profile, r.register.DecisionsAt(r.compared), r.keys
	c.Heads = map[format.LogID]format.SignedHead{}
	for _, log := range r.report.Logs {
		c.Heads[log.ID] = log.Head
	}
	if r.Ledger != nil {
		c.Anchors = ledger.HeadsOf(r.ledger, c.confirmed)
	}
	return r.report, c, nil
}

// These methods do nothing in a run that does not collect, where c is nil.

func (c *Collected) reset() {
	if c != nil {
		c.Windows.Close()
		c.confirmed = nil
	}
}

func (c *Collected) addWindow(ctx context.Context, s *format.Segment, e *format.Entry) error {
	if c == nil {
		return nil
	}
	return c.Windows.Add(ctx, archive.Window{Entry: e.Detach(), Log: s.Head.Log, Segment: s.Number})
}

func (c *Collected) addHead(seen ledger.Sighting, on ledger.Identity) {
	if c != nil && seen.Confirmed() {
		c.confirmed = append(c.confirmed, seen.Anchor(on))
	}
}
