package actors

import (
	"sort"
	"sync"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/control"
)

// report is a partition's status. It outlives the actors that write it, and is read
// without waiting for them.
type report struct {
	mu     sync.Mutex
	status control.PartitionStatus
	// counted is the offset below which records are in the totals, and end the source's end.
	counted, end int64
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

// read counts the records of a batch that no earlier actor has counted.
func (r *report) read(batch *record.Batch, replayed []int64, end int64) {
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
		s.Problem = ""
	})
}

func (r *report) add(totals control.Totals) {
	r.update(func(s *control.PartitionStatus) { s.Totals.Add(totals) })
}

func (r *report) committed(head format.Head, totals control.Totals) {
	r.update(func(s *control.PartitionStatus) {
		s.Head = head
		s.Totals.Add(totals)
	})
}

// foundSealed notes a finished import, unless it is one that an earlier actor finished.
func (r *report) foundSealed() {
	r.update(func(s *control.PartitionStatus) { s.AlreadySealed = s.Totals.Read == 0 })
}

// publish brings the report up to date.
func (p *partitionActor) publish() {
	open, amendments := p.planner.Count()
	ripe := min(p.ripe, open-amendments)
	p.report.update(func(s *control.PartitionStatus) {
		if s.Phase = control.Running; p.replaying() {
			s.Phase = control.Replaying
		}
		// During a commit the report may be ahead of the tip.
		if p.writing == nil && (s.Head.Size != p.tip.Tree.Size || s.Head.Settled != p.tip.Settled) {
			s.Head = p.tip.Head(p.Log)
		}
		s.OffsetBase, s.ReadTo, s.PendingRejects = p.base, p.planner.Next(), int64(len(p.planner.Rejects()))
		s.Open = control.OpenWindows{Filling: open - amendments - ripe, Ripe: ripe, Amendments: amendments, Bytes: p.planner.Bytes()}
	})
}

func (p *partitionActor) listOpen(station string) (windows []control.OpenWindow) {
	if p.planner == nil {
		return nil
	}
	for _, w := range p.planner.Open() {
		if (station == "" || w.Station == station) && len(windows) < control.MaxListed {
			windows = append(windows, control.OpenWindow{Key: w.Key, Records: w.Records, Revision: w.Latest.Revisions})
		}
	}
	return windows
}
