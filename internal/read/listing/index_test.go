package listing

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const length = 2 * time.Hour

// startOf counts windows from the Unix epoch, on both sides of it.
func startOf(n int) time.Time { return time.Unix(0, 0).UTC().Add(time.Duration(n) * length) }

func checkpoint(start time.Time, revision int64, value int) *format.Window {
	aggregates := fmt.Sprintf(`{"temperature":{"count":2,"max":"%d","mean":"%d","min":"%d","sum":"%d"}}`, value+1, value, value-1, 2*value)
	return &format.Window{
		Key: record.Key{Station: "s", Start: record.MillisOf(start)}, End: record.MillisOf(start.Add(length)), Topic: "readings", Revision: revision,
		Content: format.Content{Records: 2, Aggregates: []byte(aggregates)},
	}
}

type part struct {
	window, log int
}

type latest struct {
	revision int64
	value    int
}

// generate builds an index from segments in random time order, and a map of the same windows.
func generate(t *rapid.T) (*Index, map[part]latest) {
	x, model := New(archive.Catalog{}, nil), map[part]latest{}
	p := profile.Default()
	p.Aggregate = []string{"humidity", "temperature"}
	x.profile = &p
	for partition := range int32(2) {
		x.addLog(format.LogID{Topic: "readings", Partition: partition})
	}
	for range rapid.IntRange(1, 6).Draw(t, "segments") {
		log := rapid.IntRange(0, 1).Draw(t, "log")
		segment := &format.Segment{Header: format.Header{Number: 1}}
		for _, n := range rapid.SliceOfN(rapid.IntRange(-8, 8), 1, 10).Draw(t, "windows") {
			next := latest{value: rapid.IntRange(-50, 50).Draw(t, "value")}
			if before, sealed := model[part{n, log}]; sealed {
				next.revision = before.revision + 1
			}
			model[part{n, log}] = next
			segment.Entries = append(segment.Entries, format.Entry{Window: checkpoint(startOf(n), next.revision, next.value)})
		}
		if err := x.add(x.logs[log], segment); err != nil {
			t.Fatal(err)
		}
	}
	return x, model
}

func TestPagesHoldEachLatestRevisionOnceInEitherDirection(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		x, model := generate(t)
		from, to := rapid.IntRange(-9, 0).Draw(t, "from"), rapid.IntRange(1, 9).Draw(t, "to")
		q := Query{
			Filter: archive.Filter{Station: "s", From: new(startOf(from).Add(time.Minute)), To: new(startOf(to))},
			State:  rapid.SampledFrom([]State{"", Amended}).Draw(t, "state"), Limit: rapid.IntRange(1, 4).Draw(t, "limit"),
		}
		var want []string
		for _, p := range slices.SortedFunc(maps.Keys(model), func(a, b part) int { return cmp.Or(b.window-a.window, b.log-a.log) }) {
			if m := model[p]; from <= p.window && p.window < to && (q.State == "" || m.revision > 0) {
				want = append(want, fmt.Sprint(startOf(p.window), "readings/"+strconv.Itoa(p.log), m.revision, float64(m.value)))
			}
		}
		for _, forward := range []bool{false, true} {
			q, seen := q, 0
			if forward {
				q.After = new(startOf(-99))
			}
			for page := x.Windows(q); len(page.Windows) > 0; page = x.Windows(q) {
				for i, w := range page.Windows {
					if got := fmt.Sprint(w.Start, w.Log, w.Revision.Revision, w.Values["temperature"].Mean); page.Total != len(want) || got != want[page.Skipped+i] {
						t.Fatalf("row %d+%d of %d is %s, want %q", page.Skipped, i, page.Total, got, want)
					}
				}
				seen += len(page.Windows)
				if forward {
					q.After = &page.Windows[0].Start
				} else {
					q.Before = &page.Windows[len(page.Windows)-1].Start
				}
			}
			if seen != len(want) {
				t.Fatalf("the pages hold %d rows, want %d", seen, len(want))
			}
		}
		if got := x.Summary().Totals; got.Windows != int64(len(model)) || got.Records != 2*got.Windows {
			t.Fatalf("totals %+v for %d windows", got, len(model))
		}
	})
}

func TestSeriesSumsUpEachStepAndLeavesOutGaps(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		x, model := generate(t)
		points := rapid.Int64Range(1, 20).Draw(t, "points")
		series, covered := x.Series(archive.Filter{Station: "s"}, "temperature", points), 0
		step := time.Duration(series.StepMillis) * time.Millisecond
		for _, point := range series.Points {
			var values []int
			windows, sum := map[int]bool{}, 0
			for p, m := range model {
				if since := startOf(p.window).Sub(point.Start); since >= 0 && since < step {
					values, windows[p.window], sum = append(values, m.value), true, sum+m.value
				}
			}
			want := Values{int64(2 * len(values)), float64(slices.Min(values) - 1), point.Values.Mean, float64(slices.Max(values) + 1)}
			if point.Values != want || math.Abs(want.Mean-float64(sum)/float64(len(values))) > 1e-9 || point.Windows != int64(len(windows)) || point.Valued != point.Windows {
				t.Fatalf("%+v for the values %v in %d windows", point, values, len(windows))
			}
			covered += len(values)
		}
		if covered != len(model) || series.To.Sub(series.From) > time.Duration(points)*step {
			t.Fatalf("steps of %s from %s to %s cover %d of %d windows", step, series.From, series.To, covered, len(model))
		}
		if empty := x.Series(archive.Filter{Station: "s"}, "humidity", points).Points[0]; empty.Valued != 0 || empty.Windows == 0 {
			t.Fatalf("a field without values gives %+v", empty)
		}
	})
}

func TestDamageHoldsUpOneLogUntilItIsMended(t *testing.T) {
	site, clock := archives.New(t), clockwork.NewFakeClock()
	log := site.Log(0)
	for window := range 3 {
		log.Seal(archives.Reading("a", 120*window, "1")).Commit()
	}
	site.Log(1).Seal(archives.Reading("b", 0, "1")).Commit()
	path := site.Path(log.ID.SegmentName(1))
	if err := os.Rename(path, path+".away"); err != nil {
		t.Fatal(err)
	}
	x := New(site.Catalog, clock)
	x.Refresh(t.Context(), nil)
	if s := x.Summary(); s.Windows != 2 || !strings.Contains(fmt.Sprint(s.Logs[0].Problem), "is missing") || s.Logs[1].Problem != nil {
		t.Errorf("with a hole: %+v", s)
	}
	if err := os.Rename(path+".away", path); err != nil {
		t.Fatal(err)
	}
	clock.Advance(damageRetry)
	x.Refresh(t.Context(), nil)
	if s := x.Summary(); s.Windows != 4 || s.Logs[0].Problem != nil {
		t.Errorf("once it is mended: %+v", s)
	}
}

func TestAHeadOfAnotherHistoryAnchorsNothing(t *testing.T) {
	site, original := archives.New(t), archives.New(t)
	site.Log(0).Seal(archives.Reading("a", 0, "1")).Commit()
	original.Log(0).Seal(archives.Reading("a", 0, "2")).Commit().Anchor()
	original.Log(1).Seal(archives.Reading("b", 0, "2")).Commit().Anchor()
	heads, err := ledger.ReadHeads(t.Context(), original.Ledger, archives.Pipeline, site.Keys())
	if err != nil {
		t.Fatal(err)
	}
	x := New(site.Catalog, clockwork.NewFakeClock())
	x.Refresh(t.Context(), heads)
	for i, want := range []string{"the archive differs", "the archive has 0"} {
		if l := x.Summary().Logs[i]; l.Anchored != 0 || !strings.Contains(fmt.Sprint(l.Problem), want) {
			t.Errorf("%+v, want %q", l, want)
		}
	}
}

// BenchmarkMillionWindows reads a million windows of one station from a folder, and queries them.
func BenchmarkMillionWindows(b *testing.B) {
	const windows = 1_000_000
	site := archives.New(b)
	log := site.Log(0)
	for n := range windows {
		log.Add(checkpoint(startOf(n), 0, n%40).Entry(format.Payload{Bytes: 1}), nil)
		if len(log.Pending) == format.MaxSegmentEntries || n == windows-1 {
			log.Commit().Last().Entries = nil
		}
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	var x *Index
	b.Run("load", func(b *testing.B) {
		before := heap()
		for b.Loop() {
			x = New(site.Catalog, clockwork.NewRealClock())
			x.Refresh(b.Context(), nil)
		}
		if s := x.Summary(); s.Windows != windows {
			b.Fatalf("%+v", s)
		}
		b.ReportMetric((heap()-before)/windows, "B/window")
	})
	all := archive.Filter{Station: "s"}
	for name, query := range map[string]func(){
		"page":     func() { x.Windows(Query{Filter: all, Before: new(startOf(windows / 2)), Limit: 50}) },
		"by-state": func() { x.Windows(Query{Filter: all, State: Amended, Limit: 50}) },
		"series":   func() { x.Series(all, "temperature", 500) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				query()
			}
		})
	}
}
