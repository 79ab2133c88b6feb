package web

import (
	"context"
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// removalSpan is a removal, and the first and the last window in a range that it has taken.
type removalSpan struct {
	Entry  int64     `json:"entry"`
	Kind   string    `json:"kind"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
}

func (p *Page) removalsIn(f archive.Filter) (spans []removalSpan) {
	for _, w := range p.index.Removed(f) {
		if i := slices.IndexFunc(spans, func(s removalSpan) bool { return s.Entry == w.By.Index() }); i >= 0 {
			spans[i].To = w.End
			continue
		}
		span := removalSpan{w.By.Index(), "expiry", w.By.Entry.Time, w.By.Entry.Removal.Reason, w.Start, w.End}
		if w.By.Entry.Removal.Erases() {
			span.Kind = "erasure"
		}
		spans = append(spans, span)
	}
	return spans
}

// errRemoved says that an entry of the register has removed what was asked for.
func errRemoved(entry int64) error {
	return statusErrorf(http.StatusGone, "the records were removed by entry %d of the register", entry)
}

// unlessRemoved returns damage, unless a removal that the index does not know yet accounts for e's payload.
func (p *Page) unlessRemoved(ctx context.Context, log format.LogID, e format.Entry, damage error) error {
	removals, err := p.index.RemovalsNow(ctx)
	if err != nil {
		return err
	}
	if removals.Mark(log, &e) == nil && e.Payload.Removal != 0 {
		return errRemoved(e.Payload.Removal)
	}
	return damage
}

// withRecords returns the parts of a window that have not expired.
func withRecords(parts []listing.Revision) []listing.Revision {
	return slices.DeleteFunc(slices.Clone(parts), func(r listing.Revision) bool { return r.Removed != 0 })
}

// slotRuns has runs of the index's slots in order, each as its first and the one after its last.
type slotRuns [][2]int64

func slotAt(t time.Time) int64 { return index.SlotOf(record.InstantOf(t)) }

// removedSlots returns the slots of a period in which a statement counts nothing, since they overlap a removed window.
func (p *Page) removedSlots(station string, from, to time.Time) (runs slotRuns) {
	first, end := slotAt(from), slotAt(to.Add(-time.Nanosecond))+1
	whole := archive.Filter{Station: station, From: new(index.SlotStart(first).Time()), To: new(index.SlotStart(end).Time())}
	for _, w := range p.index.Removed(whole) {
		run := [2]int64{max(slotAt(w.Start), first), min(slotAt(w.End.Add(-time.Nanosecond))+1, end)}
		if last := len(runs) - 1; last >= 0 && run[0] <= runs[last][1] {
			runs[last][1] = run[1]
		} else {
			runs = append(runs, run)
		}
	}
	return runs
}

func (runs slotRuns) has(slot int64) bool {
	i := sort.Search(len(runs), func(i int) bool { return slot < runs[i][1] })
	return i < len(runs) && runs[i][0] <= slot
}

func (runs slotRuns) count() (slots int64) {
	for _, run := range runs {
		slots += run[1] - run[0]
	}
	return slots
}
