package actors

import (
	"bytes"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// Limits on one round of sealing. Together with maxPendingBytes they keep a segment within
// format.MaxSegmentBytes and format.MaxSegmentEntries.
const (
	maxRoundWindows      = 4096
	maxRoundEntryBytes   = 32 << 20
	maxRoundPayloadBytes = 16 << 20
)

// cutter holds the windows that wait to be sealed or pruned. No batch is routed while any wait.
type cutter struct {
	toSeal []*planner.Window // in the order of the log
	// cutting is set during a cut. The last step of a cut seals the pending rejects.
	cutting            bool
	maxCheckpointBytes int
	toPrune            []*planner.Window
	// A replay prunes again only above pruneAbove bytes, rather than after every batch.
	pruneAbove     int64
	ripe           int64 // the last planner.Due.Waiting, for the status
	warnedOfMemory time.Time
}

func (p *partitionActor) cut(windows []*planner.Window) {
	p.toSeal, p.cutting = slices.Concat(p.toSeal, p.planner.Cut(windows)), true
}

// cutAll starts a cut of all open windows and pending rejects, and reports whether there were any.
func (p *partitionActor) cutAll() bool {
	open := p.planner.Open()
	if len(open) == 0 && len(p.planner.Rejects()) == 0 {
		return false
	}
	p.cut(open)
	return true
}

// cutByClock cuts the windows and rejects that are due. The source must have had no backlog at now.
func (p *partitionActor) cutByClock(now record.Millis) {
	if p.replaying() {
		return
	}
	due := p.planner.Due(now)
	p.ripe = due.Waiting
	if len(due.Windows) > 0 || due.Rejects {
		p.cut(due.Windows)
	}
}

// relieveMemory starts a cut if the partition is over its memory budget, and reports whether it
// started any work. A replay must not cut, so it prunes amendments instead. That is enough, because
// all that a replay holds beyond what the earlier actor held is duplicates of sealed records.
func (p *partitionActor) relieveMemory() bool {
	excess := p.share.Use(p.planner.Bytes())
	if p.replaying() {
		if excess > 0 && p.planner.Bytes() > p.pruneAbove {
			p.toPrune, p.pruneAbove = p.planner.Amendments(), p.planner.Bytes()+p.share.Limit()/8
		}
		return len(p.toPrune) > 0
	}
	if excess > 0 || p.planner.RejectsFull() {
		oldest := p.planner.Oldest(excess)
		p.noteSealedEarly(len(oldest))
		p.cut(oldest)
	}
	return p.cutting
}

func (p *partitionActor) noteSealedEarly(windows int) {
	if windows == 0 {
		return
	}
	p.report.update(func(s *control.PartitionStatus) { s.SealedEarly += int64(windows) })
	if now := p.Clock.Now(); now.Sub(p.warnedOfMemory) >= warnEvery {
		p.warnedOfMemory = now
		p.Logger.Warn("sealing windows early for lack of memory; each later record for them stores its whole window again, so raise --memory", "windows", windows)
	}
}

// nextRoundSize returns how many of windows fit in one round. needsFlush reports that one of them
// amends a revision that is not in the archive yet.
func (p *partitionActor) nextRoundSize(windows []*planner.Window) (count int, needsFlush bool) {
	limit := min(len(windows), maxRoundWindows, maxRoundEntryBytes/p.maxCheckpointBytes)
	for bytes := int64(0); count < limit; count++ {
		w := windows[count]
		if bytes += largestPayload(w); bytes > maxRoundPayloadBytes && count > 0 {
			break
		}
		if w.Amends() && !needsFlush {
			_, needsFlush = p.uncommitted(w.Key)
		}
	}
	return count, needsFlush
}

// takeRound removes one round's windows from queue. It returns errWait until the revisions that
// they amend are in the archive.
func (p *partitionActor) takeRound(ctx actor.Context, queue *[]*planner.Window) ([]*planner.Window, error) {
	count, needsFlush := p.nextRoundSize(*queue)
	if needsFlush {
		return nil, p.flush(ctx)
	}
	taken := (*queue)[:count]
	*queue = (*queue)[count:]
	if len(*queue) == 0 {
		*queue = nil
	}
	return taken, nil
}

func (p *partitionActor) sealSome(ctx actor.Context) error {
	windows, err := p.takeRound(ctx, &p.toSeal)
	if err != nil {
		return err
	}
	groups := p.sealer.group(windows)
	r := p.beginRound(ctx, len(groups), func(ctx actor.Context) error {
		defer clear(windows)
		return p.collectSeals(ctx, groups)
	})
	sendSeals(ctx, r, groups)
	return nil
}

// collectSeals adds the sealed windows' entries to pending. It uses the order of the requests, so
// the log does not depend on which window finished first.
func (p *partitionActor) collectSeals(ctx actor.Context, groups []*sealGroup) error {
	for _, g := range groups {
		if g.err != nil {
			return g.err
		}
		if len(g.entries) > 0 {
			p.addEntries(g.payload, g.entries...)
		}
		p.pending.totals.Accepted += g.added
		p.pending.totals.Duplicates -= g.added
		for _, w := range g.windows {
			p.pending.totals.Duplicates += w.Records
			p.account(ctx, w)
		}
	}
	return nil
}

// sealRejects ends a cut by adding an entry for the pending rejects, if there are any.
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
		p.addEntries(bytes.NewReader(payload), entry)
		p.planner.AccountRejects()
		return nil
	})
}

func (p *partitionActor) pruneSome(ctx actor.Context) error {
	windows, err := p.takeRound(ctx, &p.toPrune)
	if err != nil {
		return err
	}
	prunes := make([]prune, len(windows))
	r := p.beginRound(ctx, len(windows), func(ctx actor.Context) error {
		for i, w := range windows {
			if prunes[i].err != nil {
				return prunes[i].err
			}
			p.planner.Resize(w, prunes[i].lines, prunes[i].bytes)
			if prunes[i].lines == 0 {
				p.pending.totals.Duplicates += w.Records
				p.account(ctx, w)
			}
		}
		p.pruneAbove = p.planner.Bytes() + p.share.Limit()/8
		return nil
	})
	for i, w := range windows {
		prunes[i] = prune{round: r, key: w.Key}
		sendToWindow(ctx, w, &prunes[i])
	}
	return nil
}
