package actors

import (
	"bytes"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// Bounds on one round of sealing. With those on a stage they keep a segment within its format's.
const (
	maxRoundWindows      = 4096
	maxRoundEntryBytes   = 32 << 20
	maxRoundPayloadBytes = 16 << 20
)

// cutter is the windows that wait for a round. No batch is routed until it is empty.
type cutter struct {
	toSeal []*planner.Window // in the order of the log
	// cutting is set during a cut, which ends with the pending rejects.
	cutting bool
	toPrune []*planner.Window
	// pruneAbove keeps a replay that is over its budget from pruning after every batch.
	pruneAbove int64
	ripe       int64
}

func (p *partitionActor) cut(windows []*planner.Window) {
	p.toSeal, p.cutting = slices.Concat(p.toSeal, p.planner.Cut(windows)), true
}

// cutAll starts a cut of everything, and reports whether there was anything.
func (p *partitionActor) cutAll() bool {
	open := p.planner.Open()
	if len(open) == 0 && len(p.planner.Rejects()) == 0 {
		return false
	}
	p.cut(open)
	return true
}

// cutByClock cuts what is due, given that the source had no backlog at now.
func (p *partitionActor) cutByClock(now record.Millis) {
	if p.replaying() {
		return
	}
	due := p.planner.Due(now)
	if p.ripe = due.Waiting; len(due.Windows) > 0 || due.Rejects {
		p.cut(due.Windows)
	}
}

// relieveMemory starts a cut if the partition holds too much, and reports whether it did.
// A replay may not cut. All that it can hold beyond what the earlier actor held is
// duplicates of sealed records, so it prunes those instead.
func (p *partitionActor) relieveMemory() bool {
	excess := p.share.Use(p.planner.Bytes())
	if p.replaying() {
		if excess > 0 && p.planner.Bytes() > p.pruneAbove {
			p.toPrune, p.pruneAbove = p.planner.Amendments(), p.planner.Bytes()+p.share.Limit()/8
		}
		return len(p.toPrune) > 0
	}
	if excess > 0 || p.planner.RejectsFull() {
		p.cut(p.planner.Oldest(excess))
	}
	return p.cutting
}

// sealable returns how many of windows fit one round, and whether one of those builds on
// a revision that is not in the archive yet.
func (p *partitionActor) sealable(windows []*planner.Window) (count int, early bool) {
	limit := min(len(windows), maxRoundWindows, maxRoundEntryBytes/format.MaxCheckpointBytes(&p.Profile))
	for bytes := int64(0); count < limit; count++ {
		w := windows[count]
		if bytes += largestPayload(w); bytes > maxRoundPayloadBytes && count > 0 {
			break
		}
		if w.Amends() && !early {
			_, early = p.uncommitted(w.Key)
		}
	}
	return count, early
}

// take removes one round's windows from a queue, once they can read their latest revisions.
func (p *partitionActor) take(ctx actor.Context, queue *[]*planner.Window) ([]*planner.Window, error) {
	count, early := p.sealable(*queue)
	if early {
		return nil, p.flush(ctx)
	}
	taken := (*queue)[:count]
	if *queue = (*queue)[count:]; len(*queue) == 0 {
		*queue = nil
	}
	return taken, nil
}

func (p *partitionActor) sealSome(ctx actor.Context) error {
	windows, err := p.take(ctx, &p.toSeal)
	if err != nil {
		return err
	}
	var seals []seal
	r := p.beginRound(ctx, len(windows), func(actor.Context) error { return p.stageSeals(seals) })
	seals = sendSeals(ctx, r, windows)
	clear(windows)
	return nil
}

func sendSeals(ctx actor.Context, r *round, windows []*planner.Window) []seal {
	seals := make([]seal, len(windows))
	for i, w := range windows {
		seals[i] = seal{round: r, of: w}
		tell(ctx, w, &seals[i])
	}
	return seals
}

// stageSeals takes commitments in the order in which they were asked for, however they finished.
func (p *partitionActor) stageSeals(seals []seal) error {
	for i := range seals {
		w, result := seals[i].of, &seals[i].result
		if result.err != nil {
			return result.err
		}
		if result.payload != nil {
			p.stageEntry(result.entry, result.payload)
		}
		p.staged.totals.Accepted += result.added
		p.staged.totals.Duplicates += w.Records - result.added
		p.planner.Account(w)
	}
	return nil
}

// sealRejects ends a cut.
func (p *partitionActor) sealRejects(ctx actor.Context) {
	p.cutting = false
	rejects := p.planner.Rejects()
	if len(rejects) == 0 {
		return
	}
	var entry format.Entry
	var payload []byte
	p.await(ctx, func() error {
		entry, payload = format.SealRejects(rejects)
		return nil
	}, func(actor.Context) error {
		p.stageEntry(entry, bytes.NewReader(payload))
		p.planner.AccountRejects()
		return nil
	})
}

func (p *partitionActor) pruneSome(ctx actor.Context) error {
	windows, err := p.take(ctx, &p.toPrune)
	if err != nil {
		return err
	}
	prunes := make([]prune, len(windows))
	r := p.beginRound(ctx, len(windows), func(actor.Context) error {
		for i, w := range windows {
			if prunes[i].err != nil {
				return prunes[i].err
			}
			if p.planner.Resize(w, prunes[i].lines, prunes[i].bytes); prunes[i].lines == 0 {
				p.staged.totals.Duplicates += w.Records
				p.planner.Account(w)
			}
		}
		p.pruneAbove = p.planner.Bytes() + p.share.Limit()/8
		return nil
	})
	for i, w := range windows {
		prunes[i].round = r
		tell(ctx, w, &prunes[i])
	}
	return nil
}
