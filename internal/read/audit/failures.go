package audit

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/messages"
)

// A group keeps in NATS what did not pass. Each auditor checks all of that again when it starts, so
// a failure shows until it is mended.

// maxFailed bounds the entries that a cursor lists. Beyond that it notes only where the rest begin.
const maxFailed = 1000

// record notes the outcome of the entry at index in the cursor.
func record(cursor *bus.Cursor, index int64, outcome messages.Outcome) {
	at, listed := slices.BinarySearch(cursor.Failed, index)
	switch passed := outcome == messages.Passed; {
	case passed && listed:
		cursor.Failed = slices.Delete(slices.Clone(cursor.Failed), at, at+1)
	case passed || listed:
	case len(cursor.Failed) < maxFailed:
		cursor.Failed = slices.Insert(slices.Clone(cursor.Failed), at, index)
	case cursor.MoreFailedFrom == 0:
		cursor.MoreFailedFrom = index
	}
}

// recheck is the work that an auditor owes a log since it started.
type recheck struct {
	entries []int64
	// from is where to check everything again, or 0.
	from int64
}

func (r *recheck) pending() bool { return len(r.entries) > 0 || r.from > 0 }

// recall takes over the group's failures in a log, when the auditor first meets it.
func (a *Auditor) recall(ctx context.Context, log format.LogID, cursor bus.Cursor) error {
	if a.rechecks[log] != nil {
		return nil
	}
	disputed, err := a.Bus.LoadCursor(ctx, a.disputeKey(log))
	if err != nil {
		return err
	}
	if head, trusted := a.open(disputed.Head); trusted {
		_, holds, err := a.newest(ctx, log, head.Head)
		if err == nil && holds {
			err = a.Bus.SaveCursor(ctx, a.disputeKey(log), bus.Cursor{})
		}
		if err != nil {
			return err
		}
	}
	a.rechecks[log] = &recheck{cursor.Failed, cursor.MoreFailedFrom}
	return nil
}

func (a *Auditor) disputeKey(log format.LogID) string { return bus.Key("disputed_"+a.Group, log) }

// challenge holds the archive against a head from an event or the ledger. The group keeps the first
// head that the archive contradicts, since it may never see that head again.
func (a *Auditor) challenge(ctx context.Context, head format.SignedHead) error {
	if _, holds, err := a.newest(ctx, head.Log, head.Head); holds || err != nil {
		return err
	}
	kept, err := a.Bus.LoadCursor(ctx, a.disputeKey(head.Log))
	if err != nil || kept.Head != "" {
		return err
	}
	return a.Bus.SaveCursor(ctx, a.disputeKey(head.Log), bus.Cursor{Head: head.Note})
}

// showFailed reports how many of a log's entries have not passed.
func (a *Auditor) showFailed(log format.LogID, cursor bus.Cursor) {
	if a.OnFailed != nil {
		a.OnFailed(log, len(cursor.Failed))
	}
}
