package planner_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// reference is the reference implementation of the planner. It takes one record at a time.
type reference struct {
	open      map[record.Key][]int64 // the offsets of each open window
	revisions map[record.Key]int64
	next      int64
	log       []string
}

func (m *reference) add(r reading) {
	m.seal(func(key record.Key) bool {
		return key.Station == r.station && m.revisions[key] == 0 && minutes(r.minute) >= key.Start+minutes(length+grace)
	})
	m.open[r.key()] = append(m.open[r.key()], m.next)
	m.next++
}

func (m *reference) seal(wanted func(record.Key) bool) {
	for _, key := range slices.SortedFunc(maps.Keys(m.open), record.Key.Compare) {
		if wanted(key) {
			m.log = append(m.log, fmt.Sprint(key, m.revisions[key], m.open[key]))
			m.revisions[key]++
			delete(m.open, key)
		}
	}
}

func (m *reference) settled() int64 {
	settled := m.next
	for _, offsets := range m.open {
		settled = min(settled, offsets[0])
	}
	return settled
}

func TestAnyBatchesAndCutsSealWhatTheReferenceSeals(t *testing.T) {
	readings := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) reading {
		return reading{rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "station"), grace * rapid.IntRange(-20, 40).Draw(t, "time")}
	}), 0, 8)
	testenv.Check(t, func(t *rapid.T) {
		p, m := newPartition(0, 0), &reference{open: map[record.Key][]int64{}, revisions: map[record.Key]int64{}}
		delivered := map[*planner.Window][]int64{}
		var log []string
		seal := func(windows []*planner.Window) {
			for _, w := range windows {
				log = append(log, fmt.Sprint(w.Key, w.Latest.Revisions, delivered[w]))
			}
			p.seal(windows)
		}
		for _, batch := range rapid.SliceOfN(readings, 1, 10).Draw(t, "batches") {
			first := p.Next()
			plan := p.route(0, batch...)
			for _, d := range plan.Deliveries {
				for _, pick := range d.Picks {
					delivered[d.Window] = append(delivered[d.Window], first+int64(pick))
				}
			}
			seal(plan.Sealing)
			for _, r := range batch {
				m.add(r)
			}
			if rapid.IntRange(0, 3).Draw(t, "cut") == 3 {
				seal(p.Cut(p.Open()))
				m.seal(func(record.Key) bool { return true })
			}
			var bytes int64
			for _, w := range p.Open() {
				bytes += w.Bytes()
			}
			if p.Settled() != m.settled() || len(p.Open()) != len(m.open) || p.Bytes() != bytes {
				t.Fatalf("settled is %d with %d bytes in %s; want %d with %d bytes in %v", p.Settled(), p.Bytes(), names(p.Open()), m.settled(), bytes, m.open)
			}
		}
		if diff := cmp.Diff(m.log, log); diff != "" {
			t.Fatalf("sealed windows (-reference +planner):\n%s", diff)
		}
	})
}
