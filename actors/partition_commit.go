package actors

import (
	"cmp"
	"io"
	"math"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// A pending commit that reaches its size limit is written at once, and sealing pauses until that
// write starts. Each partition's limit is maxPendingBytes / partitions, and at least
// minPendingBytes.
const (
	maxPendingBytes = 8 << 20
	minPendingBytes = 2 << 20
	// An entry's bytes count entryWeight times toward the limit, because a commit copies them.
	entryWeight = 4
)

// committer groups entries into segments. One segment is written while the next one fills.
type committer struct {
	tip     logwriter.Tip
	pending pendingCommit
	writing *pendingCommit
	// lastEntries is the size of the last commit, which the next is likely to have too.
	lastEntries int
	// overdue is set when pending must be committed without waiting for more entries.
	overdue  bool
	timerSet bool
	timerID  int // identifies the current timer, so that messages from older ones are ignored
}

// pendingCommit is the content of a segment that is not yet durable.
type pendingCommit struct {
	logwriter.Commit
	// windows repeats what lookups need of Entries, which the commit's goroutine changes.
	windows []pendingWindow
	// places has each key's last index among the first placed windows. It is filled only when it is needed,
	// which it is not for a window that starts after newest.
	places map[record.Key]int
	placed int
	newest record.Millis

	entryBytes, payloadBytes int64
	since                    time.Time
	totals                   control.Totals
}

type pendingWindow struct {
	record.Key
	planner.Latest
}

type (
	commitDue struct{ timer int }
	committed struct{ tip logwriter.Tip }
)

func (p *partitionActor) pendingFull() bool {
	return max(entryWeight*p.pending.entryBytes, p.pending.payloadBytes) >= p.share.Part(maxPendingBytes, minPendingBytes)
}

// addEntry adds an entry that has no payload to pending.
func (p *partitionActor) addEntry(entry format.Entry) { p.addEntries(nil, entry) }

// addEntries adds entries to pending. payloads yields all of theirs.
func (p *partitionActor) addEntries(payloads io.Reader, entries ...format.Entry) {
	s := &p.pending
	if len(s.Entries) == 0 {
		s.since, s.newest = p.Clock.Now(), math.MinInt64
		s.Entries, s.windows = make([]format.Entry, 0, p.lastEntries), make([]pendingWindow, 0, p.lastEntries)
	}
	s.Entries = append(s.Entries, entries...)
	if payloads != nil {
		s.Payloads = append(s.Payloads, payloads)
	}
	for i := range entries {
		entry := &entries[i]
		s.entryBytes += int64(len(entry.Raw))
		s.payloadBytes += entry.Payload.Bytes
		switch entry.Kind {
		case format.KindWindow:
			s.windows = append(s.windows, pendingWindow{entry.Window.Key, logwriter.RevisionOf(entry).Latest()})
			s.newest = max(s.newest, entry.Window.Start)
			s.totals.Windows++
		case format.KindRejects:
			s.totals.Rejected += entry.Rejects.RecordCount
		}
	}
}

// uncommitted returns the window's latest revision if that is pending or being written.
func (c *committer) uncommitted(key record.Key) (latest planner.Latest, found bool) {
	if latest, found = c.pending.latest(key); !found && c.writing != nil {
		latest, found = c.writing.latest(key)
	}
	return latest, found
}

func (s *pendingCommit) latest(key record.Key) (_ planner.Latest, found bool) {
	if len(s.windows) == 0 || key.Start > s.newest {
		return planner.Latest{}, false
	}
	if s.places == nil {
		s.places = make(map[record.Key]int, len(s.windows))
	}
	for ; s.placed < len(s.windows); s.placed++ {
		s.places[s.windows[s.placed].Key] = s.placed
	}
	if i, found := s.places[key]; found {
		return s.windows[i].Latest, true
	}
	return planner.Latest{}, false
}

// dirty reports whether a new segment would change the log. No commit may be running.
func (p *partitionActor) dirty() bool {
	return len(p.pending.Entries) > 0 || p.planner.Settled() > p.tip.Settled || p.progress.Importing != p.tip.Progress.Importing
}

// considerCommit starts a commit if pending is full or has waited for Pace.Commit.
func (p *partitionActor) considerCommit(ctx actor.Context) {
	switch {
	case p.writing != nil || !p.dirty():
	case p.overdue || p.pendingFull() || p.Pace.Commit == 0:
		p.commit(ctx)
	case !p.timerSet:
		p.timerSet = true
		root, self, due := ctx.ActorSystem().Root, ctx.Self(), commitDue{p.timerID}
		p.Clock.AfterFunc(p.Pace.Commit, func() { root.Send(self, due) })
	}
}

// flush starts a commit if one is needed, and returns errWait until everything sealed is durable.
func (p *partitionActor) flush(ctx actor.Context) error {
	if p.writing == nil && p.dirty() {
		p.commit(ctx)
	}
	if p.writing != nil {
		return errWait
	}
	// Any remaining totals count duplicates, which needed no segment.
	p.report.update(func(s *control.PartitionStatus) { s.Totals.Add(p.pending.totals) })
	p.pending.totals = control.Totals{}
	return nil
}

func (p *partitionActor) commit(ctx actor.Context) {
	s, tip := p.pending, p.tip
	// This is also correct during a round, because windows that are sealing still hold Settled back.
	s.Settled, s.Progress = max(tip.Settled, p.planner.Settled()), p.progress
	p.committer = committer{tip: tip, writing: &s, lastEntries: len(s.Entries), timerID: p.timerID + 1}
	p.report.update(func(status *control.PartitionStatus) { status.CommitSince = cmp.Or(status.CommitSince, p.Clock.Now()) })
	p.tasks.run(ctx, func() (any, error) {
		defer func() {
			for _, payload := range s.Payloads {
				closePayload(payload)
			}
		}()
		durable := false
		tip, err := p.writer.Commit(p.ctx, tip, s.Commit, func(segment *format.Segment) {
			durable = true
			p.reportCommit(segment, &s)
		})
		if !durable {
			p.report.update(func(*control.PartitionStatus) { p.report.commitFailed = true })
		}
		return committed{tip}, err
	})
}

// reportCommit runs on the commit's goroutine, as soon as the segment is durable.
func (p *partitionActor) reportCommit(segment *format.Segment, s *pendingCommit) {
	p.report.update(func(status *control.PartitionStatus) {
		status.Head, status.Problem, status.CommitSince, p.report.commitFailed = segment.Head.Head, "", time.Time{}, false
		status.Totals.Add(s.totals)
	})
	if p.OnCommit == nil {
		return
	}
	commit := control.Commit{Segment: segment}
	if len(s.Entries) > 0 {
		commit.Latency = p.Clock.Since(s.since)
	}
	p.OnCommit(commit)
}
