package actors_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/testkit"
)

func at(station string, minute int) string { return archives.Reading(station, minute, "1") }

func caughtUp(minute int) []event {
	return []event{{caughtUp: archives.Start.Add(time.Duration(minute) * time.Minute)}}
}

var errShutdown = fault.Haltf("shutdown")

// runUntilShutdown reads all of s, and then drains as on a signal, with no cut.
func (r *partitionRig) runUntilShutdown(s script) control.PartitionStatus {
	r.t.Helper()
	s.atEnd = func(context.Context) error { return errShutdown }
	status, err := r.run(control.Job{Source: &s})
	if !errors.Is(err, errShutdown) {
		r.t.Fatalf("%v", err)
	}
	return status
}

func (r *partitionRig) expectError(job control.Job, class fault.Class, phrases ...string) {
	r.t.Helper()
	_, err := r.run(job)
	expectNoFlags(r.t, err)
	for _, phrase := range phrases {
		if fault.ClassOf(err) != class || !strings.Contains(err.Error(), phrase) {
			r.t.Fatalf("got %v; want class %d and %q", err, class, phrase)
		}
	}
}

// expectNoFlags checks the message that a program which embeds the sealer would get.
func expectNoFlags(t failer, err error) {
	t.Helper()
	if err != nil && strings.Contains(fault.LibraryText(err), " --") {
		t.Fatalf("the message for libraries names a flag: %s", fault.LibraryText(err))
	}
}

func TestTheClockCutsOnlyWhatIsRipeAndIdle(t *testing.T) {
	future := `{"station":"z","time":"2099-01-01T00:00:00Z"}`
	for _, c := range []struct {
		name    string
		arrival int // the minute at which the records are read
		events  []event
		outline string
		settled int64
	}{
		{"before end plus grace", 0, slices.Concat(records(at("a", 0)), caughtUp(124)), "", 0},
		{"at end plus grace", 0, slices.Concat(records(at("a", 0)), caughtUp(125)), "a@2024T00 r0 0-0", 1},
		{"ripe but not idle", 600, slices.Concat(records(at("a", 0)), caughtUp(600)), "", 0},
		{"ripe and idle", 600, slices.Concat(records(at("a", 0)), caughtUp(601)), "a@2024T00 r0 0-0", 1},
		{"with a backlog", 600, records(at("a", 0), at("b", 0)), "", 0},
		{"2099 makes nobody late", 0, records(future, at("a", 0), at("a", 1)), "", 0},
		{"2099 ripens by age", 0, slices.Concat(records(future), caughtUp(125)), "z@2099T00 r0 0-0", 1},
		{"rejects wait", 0, slices.Concat(records("x"), caughtUp(0)), "", 0},
		{"rejects after idle", 0, slices.Concat(records("x", at("a", 0)), caughtUp(1)), "rejects 0-0", 1},
		{"a trailing marker", 0, records("", ""), "", 2},
		{
			"amendments wait twice as long each time", 600,
			slices.Concat(records(at("a", 0)), caughtUp(601), records(at("a", 1)), caughtUp(601), records(at("a", 2)), caughtUp(601), records(at("a", 3)), caughtUp(602)),
			"a@2024T00 r0 0-0, a@2024T00 r1 0-1, a@2024T00 r2 0-3", 4,
		},
		{
			"a late duplicate vanishes", 600,
			slices.Concat(records(at("a", 0)), caughtUp(601), records(at("a", 0)), caughtUp(601)), "a@2024T00 r0 0-0", 2,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newPartitionRig(t, "readings")
			r.clock.Advance(time.Duration(c.arrival) * time.Minute)
			r.runUntilShutdown(script{events: c.events})
			r.expect(c.outline, c.settled)
		})
	}
}

func TestStatusSaysWhyWindowsAreOpen(t *testing.T) {
	r := newPartitionRig(t, "readings")
	r.clock.Advance(200 * time.Minute)
	status := r.runUntilShutdown(script{events: slices.Concat(records(at("a", 0), at("a", 190), at("a", 1), at("b", 0), "x"), caughtUp(200))})
	if o := status.Open; o.Filling != 1 || o.Ripe != 1 || o.Amendments != 1 || status.PendingRejects != 1 || status.Head.Settled != 1 {
		t.Errorf("got %+v", status)
	}
}

func TestStopSnapshotsAndARestartReadsNothingAgain(t *testing.T) {
	r := newPartitionRig(t, "readings")
	events := records(at("a", 0), "x", at("b", 0), at("a", 1))
	var routed sync.WaitGroup
	routed.Add(len(events))
	config := r.config(control.Job{
		Source: &script{events: events, atEnd: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }},
		Hooks:  control.Hooks{OnBatch: func(format.LogID, *record.Batch) { routed.Done() }},
	})
	config.Pace = control.DefaultPace
	partition := partitionSystem().StartPartition(config)
	routed.Wait()
	if open, err := partition.OpenWindows(t.Context(), "a"); err != nil || len(open) != 1 || open[0].Records != 2 {
		t.Errorf("open windows of a: %+v, %v", open, err)
	}
	if pending, err := partition.PendingRejects(t.Context()); err != nil || len(pending) != 1 || string(pending[0].Data) != "x" {
		t.Errorf("pending rejects: %+v, %v", pending, err)
	}
	r.must(partition.Stop(t.Context()))
	r.expect("", 0)

	// The restart works even if retention has deleted the records that the snapshot holds.
	_, err := r.run(control.Job{Source: &script{events: append(events, records(at("a", 2))...), earliest: 4}})
	r.must(err)
	r.expect("a@2024T00 r0 0-4, b@2024T00 r0 2-2, rejects 1-1", 5)
}

func TestASealedWindowIsListedAsOpenUntilItIsDurable(t *testing.T) {
	r := newPartitionRig(t, "readings")
	config := r.config(control.Job{Source: &script{
		events: records(at("a", 0), at("a", 600)), atEnd: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	}})
	config.Pace = control.Pace{Commit: time.Hour, Snapshot: time.Hour}
	partition := partitionSystem().StartPartition(config)
	expect.Becomes(t, "the offset read", 2, func() int64 { return partition.Status().ReadTo })
	if open, err := partition.OpenWindows(t.Context(), "a"); err != nil || len(open) != 2 || partition.Status().Open.Count() != 1 {
		t.Errorf("listed are %+v, %v; the status is %+v", open, err, partition.Status())
	}
	r.must(partition.Stop(t.Context()))
}

func TestADamagedSnapshotCostsOnlyTime(t *testing.T) {
	r := newPartitionRig(t, "readings")
	s := script{events: records(at("a", 0), at("a", 1))}
	r.runUntilShutdown(s)
	r.must(r.state.SaveSnapshot("log/"+r.log.Origin(), func(w io.Writer) error {
		_, err := w.Write([]byte{4, 2, 0, 0xff})
		return err
	}))
	from := int64(-1)
	s.onOpen = func(offset int64) { from = offset }
	_, err := r.run(control.Job{Source: &s})
	r.must(err)
	r.expect("a@2024T00 r0 0-1", 2)
	if from != 0 {
		t.Errorf("resumed from %d, want the settled offset", from)
	}
}

func TestLostRecordsHaltUntilTheGapIsAccepted(t *testing.T) {
	first := records(at("a", 0), at("a", 130), at("a", 131))
	more := records(at("a", 0), at("a", 130), at("a", 131), at("a", 132), at("a", 133), at("a", 134))
	for _, c := range []struct {
		name, message string
		snapshot      bool
		next          script
		outline       string
		settled       int64
	}{
		{"retention", "offsets 3 to 4", true, script{events: more, earliest: 5}, "a@2024T02 r0 1-2, retention 3-4, a@2024T02 r1 1-5", 6},
		{"retention, no snapshot", "offsets 1 to 4", false, script{events: more, earliest: 5}, "retention 1-4, a@2024T02 r0 5-5", 6},
		{"recreated", "recreated", true, script{events: records(at("a", 1)), topicID: "new"}, "a@2024T02 r0 1-2, topic-restarted 3-3, a@2024T00 r1 0-4", 5},
		{"truncated within the replay", "ends at 1", false, script{events: first[:1]}, "topic-restarted 1-3", 5},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newPartitionRig(t, "readings")
			r.runUntilShutdown(script{events: first, batch: 3})
			if !c.snapshot {
				r.state = new(memstore.State)
			}
			r.expectError(control.Job{Source: &c.next}, fault.Unfinished, c.message, "--accept-gap")
			r.expect("a@2024T00 r0 0-0", 1)
			for _, accept := range []bool{true, false} {
				_, err := r.run(control.Job{Source: &c.next, AcceptGap: accept})
				r.must(err)
				r.expect("a@2024T00 r0 0-0, "+c.outline, c.settled)
				r.state = new(memstore.State)
			}
		})
	}
}

func TestAnUnfinishedImportIsFinishedOrGivenUp(t *testing.T) {
	lines, other := []string{at("a", 0), at("a", 130), at("a", 131)}, []string{at("b", 0)}
	otherJob := control.Job{Source: fixture.Records{Values: other}, Import: fixture.Import(other)}
	interrupted := func(t *testing.T) *partitionRig {
		r := newPartitionRig(t, format.FilesTopic)
		s := &script{events: records(lines[:2]...), atEnd: func(context.Context) error { return errShutdown }}
		r.expectError(control.Job{Source: s, Import: fixture.Import(lines)}, fault.Unfinished, "shutdown")
		r.expectError(otherJob, fault.Usage, fixture.Import(lines).SHA256, "--accept-gap")
		return r
	}
	t.Run("finished", func(t *testing.T) {
		r := interrupted(t)
		r.sealFile(lines, 0)
		r.sealFile(other, 0)
		segments := len(r.segments())
		if !r.sealFile(lines, 0).AlreadySealed || len(r.segments()) != segments {
			t.Error("sealing a finished file again changed something")
		}
		r.expect("import 0, a@2024T00 r0 0-0, a@2024T02 r0 1-2, import 3, b@2024T00 r0 3-3", 4)
	})
	t.Run("given up", func(t *testing.T) {
		r := interrupted(t)
		job := otherJob
		job.AcceptGap = true
		_, err := r.run(job)
		r.must(err)
		r.sealFile(lines, 0)
		r.expect("import 0, a@2024T00 r0 0-0, import-abandoned 1-1, import 2, b@2024T00 r0 2-2, import 3, a@2024T02 r0 4-5", 6)
	})
}

func TestAPausedOwnerCannotForkTheLog(t *testing.T) {
	r := newPartitionRig(t, "readings")
	events := records(at("a", 0), at("a", 1), at("a", 2))
	r.runUntilShutdown(script{})

	// The old owner cuts after one record, and is paused before its commit.
	paused, woken := make(chan struct{}), make(chan struct{})
	pause := sync.OnceFunc(func() { close(paused); <-woken })
	config := r.config(control.Job{Source: &script{events: slices.Concat(events[:1], caughtUp(999), events[1:])}})
	config.State = r.state.Clone()
	config.Archive = testkit.FaultyArchive(r.archive, func(operation string, perform func() error) error {
		if operation == "archive.Create" {
			pause()
		}
		return perform()
	})
	old := partitionSystem().StartPartition(config)
	<-paused
	_, err := r.run(control.Job{Source: &script{events: events}})
	r.must(err)
	close(woken)
	<-old.Done()
	r.must(old.Err())
	r.expect("a@2024T00 r0 0-2", 3)
	if old.Status().Recoveries != 1 {
		t.Errorf("the old owner recovered %d times, want once", old.Status().Recoveries)
	}
}

func TestDuplicatesDoNotPileUpInAReplay(t *testing.T) {
	r := newPartitionRig(t, "readings")
	// An open window holds settled at 0 while the same 100 windows are sent again and again.
	events := records(`{"station":"z","time":"2099-01-01T00:00:00Z"}`)
	for i := range 1000 {
		events = append(events, records(at("a", i%100*130))...)
	}
	events = append(events, records(at("b", 0), at("b", 130))...)
	r.runUntilShutdown(script{events: events, batch: 50})

	r.state, r.budget = new(memstore.State), 40_000
	before := r.outline()
	status := r.runUntilShutdown(script{events: events, batch: 5, failAt: 1000})
	if status.ReadTo < 1000 || status.Open.Bytes > 2*r.budget {
		t.Errorf("at offset %d the replay holds %d bytes", status.ReadTo, status.Open.Bytes)
	}
	r.expect(before, 0)
}

func TestTheOldestWindowsAreCutForMemory(t *testing.T) {
	r := newPartitionRig(t, "readings")
	r.budget = 7000 // three small windows
	r.runUntilShutdown(script{events: records(at("d", 0), at("c", 0), at("b", 0), at("a", 0))})
	r.expect("c@2024T00 r0 1-1, d@2024T00 r0 0-0", 2)
}

func TestAPayloadTooLargeForMemoryIsSpooledAndAmended(t *testing.T) {
	testenv.Slow(t)
	r := newPartitionRig(t, format.FilesTopic)
	var lines []string
	for minute := range 18 {
		lines = append(lines, strings.Replace(at("a", minute), "{", `{"note":"`+strings.Repeat("x", 1e6)+`",`, 1))
	}
	r.sealFile(lines[1:], 1)
	r.sealFile(lines[:1], 1)
	r.expect("import 0, a@2024T00 r0 0-16, import 17, a@2024T00 r1 0-17", 18)
	if entries := r.entries(); r.payload(entries[len(entries)-1]) != strings.Join(lines, "\n")+"\n" {
		t.Error("the payload is not the records")
	}
}

func TestAWriterDoesNotBuildOnDamage(t *testing.T) {
	late := []string{at("a", 1)}
	job := control.Job{Source: fixture.Records{Values: late}, Import: fixture.Import(late)}
	for message, damage := range map[string]func(*partitionRig){
		"is altered": func(r *partitionRig) {
			pack, _ := r.archive.Bytes(r.entries()[2].Payload.Path)
			pack[strings.Index(string(pack), ":1,")+1] = '2'
		},
		"replay --rebuild":        func(r *partitionRig) { r.archive.Remove(r.entries()[2].Payload.Path) },
		"is missing":              func(r *partitionRig) { r.archive.Remove(r.log.SegmentName(0)) },
		"not signed by a trusted": func(r *partitionRig) { r.archive.Remove(format.KeyName("weather", 0)); r.useKey(2) },
	} {
		t.Run(message, func(t *testing.T) {
			r := newPartitionRig(t, format.FilesTopic)
			r.sealFile([]string{at("a", 0)}, 0)
			r.sealFile([]string{at("b", 0)}, 0)
			damage(r)
			r.state = new(memstore.State)
			r.expectError(job, fault.Evidence, message)
		})
	}
}

func TestALogKeepsItsProfileWhateverTheStateHolds(t *testing.T) {
	r := newPartitionRig(t, "readings")
	r.runUntilShutdown(script{})
	r.profile.GraceMillis++
	r.expectError(control.Job{Source: &script{}}, fault.Evidence, "another profile", "--grace")
}

func TestStateAheadOfARestoredArchiveStopsTheLog(t *testing.T) {
	r := newPartitionRig(t, format.FilesTopic)
	r.sealFile([]string{at("a", 0)}, 0)
	kept := len(r.segments())
	r.sealFile([]string{at("a", 1)}, 0)
	for _, segment := range r.segments()[kept:] {
		r.archive.Remove(r.log.SegmentName(segment.Number))
	}
	late := []string{at("a", 2)}
	r.expectError(control.Job{Source: fixture.Records{Values: late}, Import: fixture.Import(late)}, fault.Evidence, "behind what this writer has seen")
	r.expect("import 0, a@2024T00 r0 0-0", 1)
}

func TestRetriesAreBounded(t *testing.T) {
	r := newPartitionRig(t, "readings")
	config := r.config(control.Job{Source: &script{}, Retries: 3})
	config.Archive = testkit.FaultyArchive(r.archive, func(string, func() error) error { return errInjected })
	config.Pace = control.DefaultPace
	partition := partitionSystem().StartPartition(config)
	for pause := range 3 {
		r.must(r.clock.BlockUntilContext(t.Context(), 1))
		if status := partition.Status(); status.Phase != control.Recovering || status.Problem != "injected" {
			t.Errorf("status while waiting: %+v", status)
		}
		r.clock.Advance(config.Pace.Retry << pause)
	}
	<-partition.Done()
	if !errors.Is(partition.Err(), errInjected) || partition.Status().Phase != control.Halted {
		t.Errorf("got %v in phase %s", partition.Err(), partition.Status().Phase)
	}
}
