package anchoring

import (
	"cmp"
	"fmt"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Status is a view of a Plan.
type Status struct {
	// Ledger is zero until the ledger has been reached. Until then nothing counts as anchored.
	Ledger ledger.Identity
	// Problem is why anchoring is delayed, or nil. The actor keeps trying.
	Problem error
	// Stalled reports a chain that takes transactions but puts none in a block.
	Stalled bool
	// Unanchored counts the entries that no confirmed head covers. Since is when the actor first saw
	// the oldest unconfirmed head, or zero if there is none.
	Unanchored int64
	Since      time.Time
	// Unfiled counts the entries at or past each log's Filed. It is 0 with Policy.HeadsOnly.
	Unfiled int64
	// Unconfirmed counts the sent transactions that do not have enough confirmations yet.
	Unconfirmed int
	// Complete reports that everything found by the last scan is anchored.
	Complete bool
	Scanned  int64 // the last ticket of Rescan whose scan has finished
	Counts
	Logs []LogStatus
}

// Counts are totals since the Plan was created.
type Counts struct {
	Transactions int64 // transactions that the ledger accepted
	Confirmed    int64
	Republished  int64 // transactions that vanished or that miners passed over
	Failures     int64 // calls to the ledger that failed
}

// LogStatus is how far one log is anchored.
type LogStatus struct {
	Head     format.Head    // the newest in the archive
	Anchored *ledger.Anchor // the newest confirmed, or nil
	Filed    int64          // the index below which all checkpoint items are confirmed
}

// Status returns a view of the plan. Later calls of the plan's methods do not change it.
func (p *Plan) Status(now time.Time) Status {
	s := Status{Problem: cmp.Or(p.problems[:]...), Unconfirmed: p.count(unmined) + p.count(mined), Scanned: p.scanned, Counts: p.counts}
	s.Ledger = p.lastConfirmed.Ledger
	// Only a poll can show that the chain is stalled. One that hangs may be waiting for the archive, which names the pipeline's chain.
	switch waited, silent := p.stalledFor(p.polled), now.Sub(p.pollStarted); {
	case s.Problem != nil:
	case p.running[polling] > 0 && silent > pollAllEvery && p.stalledFor(now) > 0:
		s.Problem = fmt.Errorf("a look at the waiting transactions has had no answer for %s; see that the ledger's node and the archive's store answer", silent.Round(time.Second))
	case waited > 0:
		s.Stalled = true
		s.Problem = fmt.Errorf("the chain is stalled: it has accepted %s but put none in a block for %s; see that enough miners run, with `multichain-cli CHAIN listminers true`",
			text.Count(p.count(unmined), "transaction"), waited.Round(time.Second))
	}
	for _, l := range p.logs {
		if !l.since.IsZero() && (s.Since.IsZero() || l.since.Before(s.Since)) {
			s.Since = l.since
		}
		if l.Segments == 0 || l.isRegister() {
			continue
		}
		s.Logs = append(s.Logs, LogStatus{l.Tip.Head.Head, l.Cursor.Head, l.Filed})
		s.Unanchored += max(0, l.Tip.Head.Size-l.confirmed().Size)
		if !p.policy.HeadsOnly {
			s.Unfiled += max(0, l.Tip.Head.Size-l.Filed)
		}
	}
	s.Complete = s.Since.IsZero() && s.Unfiled == 0 && !p.due[scanning].IsZero() && p.problems[scanning] == nil
	if s.Complete && p.refused != nil {
		s.Complete, s.Problem = false, p.refused
	}
	return s
}
