package logwriter_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/testkit"
)

// rig is a Writer with its tip. Tests prepare entries in log. They store them either through the
// Writer with commit, or behind its back with log.Commit.
type rig struct {
	logwriter.Writer
	t    *testing.T
	site *archives.Site
	log  *archives.Log
	tip  logwriter.Tip
}

func newRig(t *testing.T) *rig {
	site := archives.New(t)
	r := &rig{t: t, site: site, log: site.Log(0)}
	r.Writer = logwriter.Writer{Log: r.log.ID, Profile: site.Profile, Signer: site.Signer, Archive: site.Catalog.Archive, State: new(memstore.State), Guard: &logwriter.Guard{Keys: site.Keys()}}
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// pending returns the entries that wait in log as a commit.
func (r *rig) pending() logwriter.Commit {
	return logwriter.Commit{
		Entries: slices.Clone(r.log.Pending), Payloads: []io.Reader{bytes.NewReader(r.log.Pack)},
		Settled: r.log.Next, Progress: format.Progress{ReadTo: r.log.Next},
	}
}

func (r *rig) commit(c logwriter.Commit) {
	r.t.Helper()
	tip, err := r.Commit(r.t.Context(), r.tip, c, func(*format.Segment) {})
	r.must(err)
	r.tip, r.log.Pending, r.log.Pack = tip, nil, nil
}

// seal commits the next revision of the station's first window.
func (r *rig) seal(station string, minute int) {
	r.t.Helper()
	r.log.Seal(archives.Reading(station, minute, "1"))
	r.commit(r.pending())
}

// expectTip recovers, and compares the result with want.
func (r *rig) expectTip(want logwriter.Tip) {
	r.t.Helper()
	tip, err := r.Recover(r.t.Context())
	r.must(err)
	if diff := cmp.Diff(want, tip); diff != "" {
		r.t.Errorf("the recovered tip (-want +got):\n%s", diff)
	}
}

func (r *rig) revision(station string) logwriter.Revision {
	r.t.Helper()
	revisions, err := r.Revisions(firstWindow(station))
	r.must(err)
	return revisions[0]
}

func (r *rig) cloneState() *memstore.State { return r.State.(*memstore.State).Clone() }

func firstWindow(station string) record.Key {
	return record.Key{Station: station, Start: record.MillisOf(archives.Start)}
}

var errInjected = errors.New("injected")

func TestACommitWritesThePackThenTheSegmentThenTheState(t *testing.T) {
	r := newRig(t)
	var steps []string
	observe := func(operation string, perform func() error) error {
		err := perform()
		if operation != "archive.Create" && operation != "state.Put" {
			return err
		}
		if _, absent := os.Stat(r.site.Path(r.Log.SegmentName(0))); absent == nil {
			operation += " with segment"
		}
		steps = append(steps, operation)
		return err
	}
	r.Archive, r.State = testkit.FaultyArchive(r.Archive, observe), testkit.FaultyState(r.State, observe)
	r.log.Seal(archives.Reading("a", 0, "1"))
	_, err := r.Commit(t.Context(), r.tip, r.pending(), func(*format.Segment) { steps = append(steps, "durable") })
	r.must(err)
	want := []string{"archive.Create", "archive.Create with segment", "durable", "state.Put with segment"}
	if diff := cmp.Diff(want, slices.Compact(steps)); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
}

// The writes of a commit are the pack, the segment, and two halves of the state.
func TestACommitThatFailsAtAnyWriteIsWhollyInTheLogOrAbsent(t *testing.T) {
	for failing, committed := range []bool{false, false, true, true} {
		r := newRig(t)
		r.seal("a", 0)
		faulty, writes, durable := r.Writer, 0, false
		inject := func(operation string, perform func() error) error {
			if operation != "archive.Create" && operation != "state.Put" {
				return perform()
			}
			writes++
			if writes > failing {
				return errInjected
			}
			return perform()
		}
		faulty.Archive, faulty.State = testkit.FaultyArchive(r.Archive, inject), testkit.FaultyState(r.State, inject)
		r.log.Seal(archives.Reading("b", 0, "1"))
		_, err := faulty.Commit(t.Context(), r.tip, r.pending(), func(*format.Segment) { durable = true })
		if !errors.Is(err, errInjected) || durable != committed {
			t.Fatalf("write %d: durable is %v after %v", failing, durable, err)
		}
		r.tip = testenv.Must(r.Recover(t.Context()))
		if !committed {
			r.commit(r.pending()) // This may find the pack that the failed commit left.
		}
		if r.tip.Segments != 2 || r.revision("b").Count != 1 {
			t.Errorf("write %d: %d segments, and b has %+v", failing, r.tip.Segments, r.revision("b"))
		}
	}
}

func TestTheWriterThatLosesASegmentChangesNothingAndRecovers(t *testing.T) {
	r := newRig(t)
	r.seal("a", 0)
	loser := *r
	loser.State, loser.Guard = r.cloneState(), &logwriter.Guard{Keys: r.site.Keys()}
	r.seal("winner", 0)
	r.log.Seal(archives.Reading("loser", 0, "1"))
	_, err := loser.Commit(t.Context(), loser.tip, r.pending(), func(*format.Segment) { t.Error("the lost segment was reported as durable") })
	if !errors.Is(err, logwriter.ErrOvertaken) || fault.Permanent(err) {
		t.Fatalf("got %v, want an ErrOvertaken that can be retried", err)
	}
	loser.expectTip(r.tip)
	if loser.revision("loser").Count != 0 || loser.revision("winner").Count != 1 {
		t.Error("the loser's state does not follow the winner's segment")
	}
}

func TestTheTipAndRevisionsSumUpTheLog(t *testing.T) {
	r := newRig(t)
	r.expectTip(logwriter.Tip{})
	r.log.Seal(archives.Reading("a", 0, "1")).Seal(archives.Reading("b", 120, "1")).Reject("x", "y")
	r.commit(r.pending())
	r.log.Add(format.Gap{OffsetStart: 4, OffsetEnd: 9, Reason: format.GapRestarted, OffsetBase: 10}.Entry(), nil)
	r.log.Next = 10
	r.seal("a", 1)
	if tip := r.tip; tip.Segments != 2 || tip.Settled != 11 || tip.Progress.ReadTo != 11 || tip.RejectsThrough != 4 || tip.OffsetBase != 10 {
		t.Errorf("the tip is %+v", tip)
	}
	newest := record.Key{Start: r.Profile.WindowEnd(firstWindow("").Start)}
	if !r.tip.MayHold(newest) || r.tip.MayHold(record.Key{Start: newest.Start + 1}) {
		t.Errorf("the newest start is %v, want %v", r.tip.NewestStart, newest.Start)
	}
	segment := testenv.Must(r.site.Catalog.Log(r.Log).Segment(t.Context(), 1))
	want := logwriter.Revision{Count: 2, OffsetStart: 0, OffsetEnd: 10, Records: 2, Payload: segment.Entries[1].Payload}
	if r.revision("a") != want || r.revision("c") != (logwriter.Revision{}) || r.tip.Head(r.Log) != segment.Head.Head {
		t.Errorf("a has %+v, want %+v; c has %+v; the head is %+v", r.revision("a"), want, r.revision("c"), r.tip.Head(r.Log))
	}
}

func TestRecoveryGivesTheSameResultFromAnyState(t *testing.T) {
	r := newRig(t)
	r.seal("a", 0)
	stale := r.cloneState()
	r.seal("a", 1)
	tip, revision, current := r.tip, r.revision("a"), r.cloneState()

	for name, state := range map[string]*memstore.State{
		"current": current, "empty": new(memstore.State), "stale": stale,
	} {
		t.Run(name, func(t *testing.T) {
			r.t, r.State = t, state
			r.expectTip(tip)
			if r.revision("a") != revision {
				t.Errorf("a has %+v", r.revision("a"))
			}
		})
	}
}

func TestOnlyRebuildReadsAppliedSegmentsAgain(t *testing.T) {
	r := newRig(t)
	r.seal("a", 0)
	r.seal("a", 1)
	r.must(os.Remove(r.site.Path(r.Log.SegmentName(0))))
	r.expectTip(r.tip)
	if err := r.Rebuild(t.Context()); fault.ClassOf(err) != fault.Evidence {
		t.Errorf("a rebuild without segment 0: %v", err)
	}
}

func TestRecoveryRefusesASegmentThatItMustNotExtend(t *testing.T) {
	reading := archives.Reading("a", 0, "1")
	for phrase, c := range map[string]struct {
		class  fault.Class
		damage func(*rig)
	}{
		"not signed by a trusted": {fault.Evidence, func(r *rig) { r.site.Signer = archives.Key(2) }},
		"does not continue":       {fault.Evidence, func(r *rig) { r.log.Last().Tree = r.log.Last().Tree.Extend(r.log.Last().Entries) }},
		"must be the profile":     {fault.Evidence, func(r *rig) { r.log.Add(r.log.Last().Entries[0], nil) }},
		"has no window from":      {fault.Evidence, func(r *rig) { r.log.Seal(reading).Falsify(func(w *format.Window) { w.End++ }) }},
		"partition 7":             {fault.Evidence, func(r *rig) { r.log.Seal(reading).Falsify(func(w *format.Window) { w.Partition = 7 }) }},
		"another profile":         {fault.Evidence, func(r *rig) { r.Profile.GraceMillis++ }},
		format.ErrVersion.Error(): {fault.Unfinished, func(r *rig) {
			r.log.Add(testenv.Must(format.ParseEntry([]byte(`{"kind":"future"}`))), nil)
		}},
	} {
		t.Run(phrase, func(t *testing.T) {
			r := newRig(t)
			r.log.Commit()
			testenv.Must(r.Recover(t.Context()))
			c.damage(r)
			r.log.Seal(archives.Reading("b", 0, "1")).Commit()
			_, err := r.Recover(t.Context())
			if !fault.Permanent(err) || fault.ClassOf(err) != c.class || !strings.Contains(err.Error(), phrase) {
				t.Fatalf("got %v of class %d, want class %d", err, fault.ClassOf(err), c.class)
			}
			if text := fault.LibraryText(err); strings.Contains(text, " --") || strings.Contains(text, "`epochseal") {
				t.Errorf("the message for libraries names a flag or a command: %s", text)
			}
			if r.revision("b").Count != 0 {
				t.Error("the refused segment reached the state")
			}
		})
	}
}

func TestAnImportCountsOnlyOnceItIsFinished(t *testing.T) {
	file := &format.Import{SHA256: strings.Repeat("ab", 32), Reading: []byte("{}")}
	otherMember := &format.Import{SHA256: file.SHA256, Member: 1}
	for name, abandon := range map[string]bool{"finished": false, "abandoned": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.log.Add(file.Entry(), nil)
			first := r.pending()
			first.Importing = true
			r.commit(first)
			if r.tip.Unfinished == nil || !r.tip.Unfinished.SameFile(file) || testenv.Must(r.Imported(file)) {
				t.Errorf("during the import, the unfinished one is %+v", r.tip.Unfinished)
			}
			if abandon {
				r.log.Add(format.Gap{Reason: format.GapAbandoned}.Entry(), nil)
			}
			r.commit(r.pending())
			for _, state := range []string{"committed", "rebuilt"} {
				if got := testenv.Must(r.Imported(file)); got == abandon || r.tip.Unfinished != nil || testenv.Must(r.Imported(otherMember)) {
					t.Errorf("%s state: Imported is %v, and the unfinished import is %+v", state, got, r.tip.Unfinished)
				}
				r.must(r.Rebuild(t.Context()))
			}
		})
	}
}
