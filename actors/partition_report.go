package actors

import (
	"sort"
	"sync"
	"time"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/control"
)

// report holds a partition's status. It survives restarts of the partition actor, and callers read
// it without sending a message.
type report struct {
	mu     sync.Mutex
	status control.PartitionStatus
	// Records below the offset counted are already in the totals. end is the source's end offset.
	counted, end int64
	// commitFailed keeps the problem in the status until the log grows.
	commitFailed bool
}

// Status implements control.Partition.
func (r *report) Status() control.PartitionStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := r.status
	status.Lag = max(0, r.end-status.ReadTo)
	return status
}

func (r *report) update(change func(*control.PartitionStatus)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.status)
}

// countBatch adds a batch to the totals, except for records that an earlier actor has counted.
func (r *report) countBatch(batch *record.Batch, replayed []int64, end int64) {
	r.update(func(s *control.PartitionStatus) {
		records := sort.Search(len(batch.Records), func(i int) bool { return batch.Records[i].Offset >= r.counted })
		rejects := sort.Search(len(batch.Rejects), func(i int) bool { return batch.Rejects[i].Offset >= r.counted })
		s.Totals.Read += int64(len(batch.Records) - records + len(batch.Rejects) - rejects)
		for _, offset := range replayed {
			if offset >= r.counted {
				s.Totals.Duplicates++
			}
		}
		r.counted, r.end = max(r.counted, batch.Next), max(r.end, end)
		if !r.commitFailed {
			s.Problem = ""
		}
	})
}

// updateStatus copies the actor's state to the report.
func (p *partitionActor) updateStatus() {
	open, amendments := p.planner.Count()
	ripe := min(p.ripe, open-amendments)
	p.report.update(func(s *control.PartitionStatus) {
		s.Phase = control.Running
		if p.replaying() {
			s.Phase = control.Replaying
		}
		// During a commit, reportCommit may already have stored a head that is newer than the tip.
		if p.writing == nil && (s.Head.Size != p.tip.Tree.Size || s.Head.Settled != p.tip.Settled) {
			s.Head, s.CommitSince, p.report.commitFailed = p.tip.Head(p.Log), time.Time{}, false
		}
		s.OffsetBase, s.ReadTo, s.PendingRejects = p.base, p.planner.Next(), int64(len(p.planner.Rejects()))
		s.Open = control.OpenWindows{Filling: open - amendments - ripe, Ripe: ripe, Amendments: amendments, Bytes: p.planner.Bytes()}
	})
}

// listOpen includes the windows that are sealed and not yet durable, so that none is in neither this list nor the archive.
func (p *partitionActor) listOpen(station string) (windows []control.OpenWindow) {
	add := func(w control.OpenWindow) {
		if (station == "" || w.Station == station) && len(windows) < control.MaxListed {
			windows = append(windows, w)
		}
	}
	for _, commit := range []*pendingCommit{p.writing, &p.pending} {
		for i := 0; commit != nil && i < len(commit.Entries); i++ {
			if w := commit.Entries[i].Window; w != nil {
				add(control.OpenWindow{Key: w.Key, Records: w.Records, Revision: w.Revision})
			}
		}
	}
	for _, w := range p.planner.Unaccounted() {
		add(control.OpenWindow{Key: w.Key, Records: w.Records, Revision: w.Latest.Revisions})
	}
	return windows
}
