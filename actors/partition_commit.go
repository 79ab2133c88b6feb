package actors

import (
	"io"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// A full stage is committed at once, and nothing more is sealed until it is on its way. A node's
// partitions divide the greater size among them, down to the lesser.
const (
	maxStagedBytes = 16 << 20
	minStagedBytes = 2 << 20
	// entryWeight is how much more an entry counts than a payload, since a commit copies it.
	entryWeight = 4
)

// committer groups entries into segments: one is being written while the next fills.
type committer struct {
	tip     logwriter.Tip
	staged  staged
	writing *staged
	// overdue is set once the stage has waited long enough for company.
	overdue bool
	timing  bool
	timers  int // tells the current timer's message from earlier ones'
}

// staged is the content of a segment to be.
type staged struct {
	logwriter.Commit
	latest                   map[record.Key]planner.Latest
	entryBytes, payloadBytes int64
	since                    time.Time
	totals                   control.Totals
}

type (
	commitDue struct{ timer int }
	committed struct{ tip logwriter.Tip }
)

func (p *partitionActor) stageFull() bool {
	return max(entryWeight*p.staged.entryBytes, p.staged.payloadBytes) >= p.share.Part(maxStagedBytes, minStagedBytes)
}

func (p *partitionActor) stageEntry(entry format.Entry, payload io.Reader) {
	s := &p.staged
	if len(s.Entries) == 0 {
		s.since, s.latest = p.Clock.Now(), map[record.Key]planner.Latest{}
	}
	s.Entries = append(s.Entries, entry)
	s.entryBytes += int64(len(entry.Raw))
	if payload != nil {
		s.Payloads = append(s.Payloads, payload)
		s.payloadBytes += entry.Payload.Bytes
	}
	switch entry.Kind {
	case format.KindWindow:
		s.latest[entry.Window.Key] = logwriter.RevisionOf(&entry).Latest()
		s.totals.Windows++
	case format.KindRejects:
		s.totals.Rejected += entry.Rejects.RecordCount
	}
}

// uncommitted returns the window's latest revision, if the journal does not know it yet.
func (c *committer) uncommitted(key record.Key) (latest planner.Latest, found bool) {
	if latest, found = c.staged.latest[key]; !found && c.writing != nil {
		latest, found = c.writing.latest[key]
	}
	return latest, found
}

// dirty reports whether a segment would say anything new. No commit may be under way.
func (p *partitionActor) dirty() bool {
	return len(p.staged.Entries) > 0 || p.planner.Settled() > p.tip.Settled || p.progress.Importing != p.tip.Progress.Importing
}

// considerCommit commits the stage if it is full or has waited long enough.
func (p *partitionActor) considerCommit(ctx actor.Context) {
	switch {
	case p.writing != nil || !p.dirty():
	case p.overdue || p.stageFull() || p.Pace.Commit == 0:
		p.commit(ctx)
	case !p.timing:
		p.timing = true
		root, self, due := ctx.ActorSystem().Root, ctx.Self(), commitDue{p.timers}
		p.Clock.AfterFunc(p.Pace.Commit, func() { root.Send(self, due) })
	}
}

// flush returns errWait until all that is sealed is durable.
func (p *partitionActor) flush(ctx actor.Context) error {
	if p.writing == nil && p.dirty() {
		p.commit(ctx)
	}
	if p.writing != nil {
		return errWait
	}
	// What is left counts duplicates that no segment needs to mention.
	p.report.add(p.staged.totals)
	p.staged.totals = control.Totals{}
	return nil
}

func (p *partitionActor) commit(ctx actor.Context) {
	s, tip := p.staged, p.tip
	// Windows in a round still hold Settled back, so this is right in the middle of a step too.
	s.Settled, s.Progress = max(tip.Settled, p.planner.Settled()), p.progress
	p.committer = committer{tip: tip, writing: &s, timers: p.timers + 1}
	p.tasks.run(ctx, func() (any, error) {
		defer func() {
			for _, payload := range s.Payloads {
				closePayload(payload)
			}
		}()
		tip, err := p.journal.Commit(p.ctx, tip, s.Commit, func(segment *format.Segment) { p.announce(segment, &s) })
		return committed{tip}, err
	})
}

// announce runs outside the actor, as soon as a segment is durable.
func (p *partitionActor) announce(segment *format.Segment, s *staged) {
	p.report.committed(segment.Head.Head, s.totals)
	if p.OnCommit == nil {
		return
	}
	commit := control.Commit{Segment: segment}
	if len(s.Entries) > 0 {
		commit.Latency = p.Clock.Since(s.since)
	}
	p.OnCommit(commit)
}

func (p *partitionActor) finishCommit(m committed) { p.tip, p.writing = m.tip, nil }
