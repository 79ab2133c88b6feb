package planner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// All times in these tests are minutes since the Unix epoch.
const (
	length = 60
	grace  = 5
	idle   = 2

	lineBytes = 100
)

var settings = profile.Profile{WindowMillis: int64(minutes(length)), GraceMillis: int64(minutes(grace))}

func minutes(n int) record.Millis { return record.Millis(0).Add(time.Duration(n) * time.Minute) }

// reading is a record, or a reject if it has no station.
type reading struct {
	station string
	minute  int
}

var reject = reading{}

func (r reading) key() record.Key {
	return record.Key{Station: r.station, Start: settings.WindowStart(minutes(r.minute))}
}

// partition plays the partition actor: it builds batches, and remembers what was sealed.
type partition struct {
	*planner.Planner
	latest map[record.Key]planner.Latest
}

func newPartition(next, rejectsThrough int64) *partition {
	return &partition{planner.NewPlanner(settings, idle*time.Minute, next, rejectsThrough), map[record.Key]planner.Latest{}}
}

// route routes the readings as one batch that arrives at the minute now.
func (p *partition) route(now int, readings ...reading) planner.Plan {
	batch := record.Batch{Next: p.Next()}
	var latest []planner.Latest
	for _, r := range readings {
		offset := batch.Next
		batch.Next++
		if r == reject {
			batch.Rejects = append(batch.Rejects, record.Reject{Offset: offset, Data: []byte("x")})
			continue
		}
		if !slices.Contains(batch.Windows, r.key()) {
			batch.Windows, latest = append(batch.Windows, r.key()), append(latest, p.latest[r.key()])
		}
		batch.Records = append(batch.Records, record.Record{
			Offset: offset, Time: record.InstantOf(minutes(r.minute).Time()), End: lineBytes, Window: int32(slices.Index(batch.Windows, r.key())),
		})
	}
	return p.Route(&batch, latest, minutes(now))
}

// seal accounts for windows as if their entries were committed.
func (p *partition) seal(windows []*planner.Window) {
	for _, w := range windows {
		p.latest[w.Key] = planner.Latest{Revisions: w.Latest.Revisions + 1, OffsetEnd: w.Last}
		p.Account(w)
	}
}

// names lists windows as station@start.
func names(windows []*planner.Window) string {
	var all []string
	for _, w := range windows {
		all = append(all, fmt.Sprintf("%s@%d", w.Station, w.Start/minutes(1)))
	}
	return strings.Join(all, " ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAWindowSealsAtItsBoundary(t *testing.T) {
	for name, c := range map[string]struct {
		readings []reading
		sealing  string
	}{
		"not at its end":           {[]reading{{"a", 0}, {"a", length}}, ""},
		"not within the grace":     {[]reading{{"a", 0}, {"a", length + grace - 1}}, ""},
		"at its end plus grace":    {[]reading{{"a", 0}, {"a", length + grace}}, "a@0"},
		"before 1970":              {[]reading{{"a", -1}, {"a", grace}}, "a@-60"},
		"not by another station":   {[]reading{{"a", 0}, {"b", 600}}, ""},
		"not by an earlier record": {[]reading{{"a", 6000}, {"a", 0}, {"a", 1}}, ""},
		"several by start":         {[]reading{{"a", 60}, {"a", 0}, {"a", -60}, {"a", 600}}, "a@-60 a@0 a@60"},
		"stations by their record": {[]reading{{"a", 0}, {"b", 0}, {"b", 600}, {"a", 600}}, "b@0 a@0"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, "sealing", names(newPartition(0, 0).route(0, c.readings...).Sealing), c.sealing)
		})
	}
}

func TestALateRecordOpensAnAmendmentThatNoBoundarySeals(t *testing.T) {
	p := newPartition(0, 0)
	plan := p.route(0, reading{"a", 0}, reading{"a", 65}, reading{"a", 1}, reading{"a", 66}, reading{"a", 2})
	expect(t, "sealing", names(plan.Sealing), "a@0")
	var deliveries []string
	for _, d := range plan.Deliveries {
		deliveries = append(deliveries, fmt.Sprint(d.Window.Amends(), d.Picks))
	}
	expect(t, "deliveries", strings.Join(deliveries, ", "), "false [0], false [1 3], true [2 4]")
	expect(t, "amendments", names(p.Amendments()), "a@0")
	open, amendments := p.Count()
	expect(t, "open windows and amendments", [2]int64{open, amendments}, [2]int64{2, 1})
}

func TestTheClockCutsWindowsThatAreRipeAndIdle(t *testing.T) {
	for name, c := range map[string]struct {
		minute, opened, touched, now int
		due                          string
		waiting                      int64
	}{
		"within the grace":      {now: length + grace - 1},
		"past the grace":        {now: length + grace, due: "a@0"},
		"ripe but not idle":     {touched: 100, now: 100 + idle - 1, waiting: 1},
		"ripe and idle":         {touched: 100, now: 100 + idle, due: "a@0"},
		"future and young":      {minute: 6000, opened: 10, touched: 10, now: 10 + length + grace - 1},
		"future and old enough": {minute: 6000, opened: 10, touched: 20, now: 10 + length + grace, due: "a@6000"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPartition(0, 0)
			p.route(c.opened, reading{"a", c.minute})
			p.route(c.touched, reading{"a", c.minute})
			due := p.Due(minutes(c.now))
			expect(t, "due", names(due.Windows), c.due)
			expect(t, "waiting", due.Waiting, c.waiting)
		})
	}
}

func TestAnAmendmentWaitsTwiceAsLongPerRevisionUpToOneWindow(t *testing.T) {
	const opened = 1000
	for revisions, wait := range map[int64]int{1: idle, 2: 2 * idle, 3: 4 * idle, 5: 16 * idle, 6: length, 500: length} {
		p := newPartition(1, 0)
		p.latest[reading{"a", 0}.key()] = planner.Latest{Revisions: revisions}
		p.route(opened, reading{"a", 0})
		p.route(opened+wait-1, reading{"a", 0}) // Further records do not extend the wait.
		expect(t, fmt.Sprint("early, after revisions: ", revisions), names(p.Due(minutes(opened+wait)-1).Windows), "")
		expect(t, fmt.Sprint("on time, after revisions: ", revisions), names(p.Due(minutes(opened+wait)).Windows), "a@0")
	}
}

func TestACutSealsByStationBytesAndThenStart(t *testing.T) {
	p := newPartition(0, 0)
	p.route(0, reading{"b", 0}, reading{"a", 60}, reading{"a", 0}, reading{"B", 0})
	expect(t, "open", names(p.Open()), "b@0 a@60 a@0 B@0")
	expect(t, "cut", names(p.Cut(p.Open())), "B@0 a@0 a@60 b@0")
	expect(t, "open after the cut", names(p.Open()), "")
	expect(t, "IsOpen after the cut", p.IsOpen(reading{"b", 0}.key()), false)
	expect(t, "bytes after the cut", p.Bytes(), 0)
}

func TestAMemoryCutTakesJustEnoughOfTheOldestWindows(t *testing.T) {
	p := newPartition(0, 0)
	p.route(0, reading{"c", 0}, reading{"b", 0}, reading{"a", 0})
	one := p.Open()[0].Bytes()
	expect(t, "bytes", p.Bytes(), 3*one)
	for bytes, want := range map[int64]string{0: "", 1: "c@0", one: "c@0", one + 1: "c@0 b@0", 9 * one: "c@0 b@0 a@0"} {
		expect(t, fmt.Sprint("to free ", bytes), names(p.Oldest(bytes)), want)
	}
	p.Resize(p.Open()[0], 1, lineBytes+50)
	expect(t, "bytes after Resize", p.Bytes(), 3*one+50)
}

func TestSettledWaitsUntilWindowsAndRejectsAreAccountedFor(t *testing.T) {
	p := newPartition(10, 0)
	expect(t, "at the start", p.Settled(), 10)
	p.route(0, reading{"a", 0}, reject, reading{"b", 0}, reading{"c", 0})
	windows := p.Cut(p.Open())
	expect(t, "while the windows seal", p.Settled(), 10)
	p.Account(windows[1])
	expect(t, "without b", p.Settled(), 10)
	p.Account(windows[0])
	expect(t, "without a", p.Settled(), 11)
	p.AccountRejects()
	expect(t, "without the reject", p.Settled(), 13)
	p.Account(windows[2])
	expect(t, "without c", p.Settled(), 14)
	p.SkipTo(20)
	expect(t, "after a gap", p.Settled(), 20)
}

func TestRejectsAreCutByTheAgeOfTheFirstOrBySize(t *testing.T) {
	p := newPartition(0, 0)
	expect(t, "due without rejects", p.Due(minutes(100)).Rejects, false)
	p.route(100, reject)
	p.route(101, reject)
	expect(t, "due early", p.Due(minutes(100+idle)-1).Rejects, false)
	expect(t, "due on time", p.Due(minutes(100+idle)).Rejects, true)

	large := []record.Reject{{Offset: 2, Data: make([]byte, 4<<20)}}
	p.RestoreRejects(large, 0)
	expect(t, "full at 4 MiB", p.RejectsFull(), false)
	p.RestoreRejects(large, 0)
	expect(t, "full at 8 MiB", p.RejectsFull(), true)
	p.AccountRejects()
	expect(t, "bytes after the cut", p.Bytes(), 0)
}

func TestAReplaySkipsWhatTheLogHoldsButKeepsItsBoundaries(t *testing.T) {
	p := newPartition(0, 3)
	p.latest[reading{"a", 120}.key()] = planner.Latest{Revisions: 1, OffsetEnd: 1}
	plan := p.route(0, reading{"a", 0}, reading{"a", 120}, reject, reject, reading{"a", 121})
	expect(t, "replayed", fmt.Sprint(plan.Replayed), "[1 2]")
	expect(t, "sealing", names(plan.Sealing), "a@0")
	if rejects := p.Rejects(); len(rejects) != 1 || rejects[0].Offset != 3 {
		t.Errorf("pending rejects: %+v", rejects)
	}
	if open := p.Open(); len(open) != 1 || !open[0].Amends() || open[0].First != 4 {
		t.Errorf("open windows: %s", names(open))
	}
}

func TestRestoreReopensOnlyWhatTheLogLacks(t *testing.T) {
	p := newPartition(10, 0)
	history := planner.History{First: 3, Last: 7, Records: 2}
	p.Restore(reading{"sealed", 0}.key(), planner.Latest{Revisions: 1, OffsetEnd: 7}, history, 2, 2*lineBytes)
	p.Restore(reading{"amended", 0}.key(), planner.Latest{Revisions: 1, OffsetEnd: 6}, history, 2, 2*lineBytes)
	p.Restore(reading{"new", 0}.key(), planner.Latest{}, history, 2, 2*lineBytes)
	expect(t, "open", names(p.Open()), "amended@0 new@0")
	expect(t, "settled", p.Settled(), 3)

	routed := newPartition(0, 0)
	routed.route(0, reading{"a", 0}, reading{"a", 1})
	expect(t, "bytes, beside a window that was never saved", p.Open()[1].Bytes(), routed.Bytes())
	expect(t, "sealing", names(p.route(0, reading{"amended", 600}, reading{"new", 600}).Sealing), "new@0")
}
