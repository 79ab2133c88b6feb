package logwriter_test

import (
	"bytes"
	"context"
	"os"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/testkit"
)

// restart gives the writer a new process, which trusts the keys with these seeds.
func (r *rig) restart(seeds ...byte) {
	var public []string
	for _, seed := range seeds {
		public = append(public, archives.Key(seed).Public)
	}
	r.Guard = &logwriter.Guard{Keys: testenv.Must(trust.New(public...))}
}

func (r *rig) recover() error {
	_, err := r.Recover(r.t.Context())
	return err
}

// tryCommit tries to commit one more window, and requires that it is not reported as durable.
func (r *rig) tryCommit() error {
	r.log.Seal(archives.Reading("next", 0, "1"))
	_, err := r.Commit(r.t.Context(), r.tip, r.pending(), func(*format.Segment) { r.t.Error("the segment was reported as durable") })
	return err
}

func TestAnOlderArchiveIsRefusedByWhoeverHasSeenMore(t *testing.T) {
	for name, forget := range map[string]func(*rig){
		"the process and its state": func(*rig) {},
		"only the process":          func(r *rig) { r.State = new(memstore.State) },
		"only the state":            func(r *rig) { r.restart(1) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.seal("a", 0)
			r.seal("a", 1)
			forget(r)
			r.must(os.Remove(r.site.Path(r.Log.SegmentName(1))))
			expect.Fault(t, r.tryCommit(), fault.Evidence, "is behind", "lacks segment 1")
			expect.Fault(t, r.Rebuild(t.Context()), fault.Evidence, "is behind")
			expect.Fault(t, r.recover(), fault.Evidence, "is behind")
			expect.Equal(t, "segments", testenv.Must(r.site.Catalog.Log(r.Log).Numbers(t.Context(), 0)), []int64{0})
		})
	}
}

func TestAnotherHistoryIsRefused(t *testing.T) {
	r, other := newRig(t), newRig(t)
	r.seal("a", 0)
	other.seal("b", 0)
	r.Archive = other.Archive
	expect.Fault(t, r.recover(), fault.Evidence, "has forked")
	expect.Fault(t, r.tryCommit(), fault.Evidence, "has forked")
}

func TestNothingIsWrittenWhileTheArchiveIsAway(t *testing.T) {
	for segments := range 2 {
		r := newRig(t)
		for range segments {
			r.seal("a", 0)
		}
		root := r.site.Path("")
		r.must(os.Rename(root, root+".away"))
		r.must(os.Mkdir(root, 0o755))
		for _, err := range []error{r.tryCommit(), r.recover()} {
			expect.Fault(t, err, fault.Unfinished, "see that it is mounted")
			if fault.Permanent(err) {
				t.Errorf("%v would not be tried again", err)
			}
		}
		if err := logwriter.RequireKnownArchive(t.Context(), r.site.Catalog, r.State); (err != nil) != (segments > 0) {
			t.Errorf("a new start after %d segments: %v", segments, err)
		}
		r.must(os.Remove(root)) // This fails unless the mount point is still empty.
		r.must(os.Rename(root+".away", root))
		r.expectTip(r.tip)
	}
}

func TestASegmentThatWasOverwrittenIsNeverReported(t *testing.T) {
	r, rival := newRig(t), newRig(t)
	rival.seal("rival", 0)
	name := r.Log.SegmentName(0)
	r.Archive = testkit.FaultyArchive(r.Archive, func(operation string, perform func() error) error {
		err := perform()
		if _, absent := os.Stat(r.site.Path(name)); operation == "archive.Create" && absent == nil {
			r.must(os.Rename(rival.site.Path(name), r.site.Path(name)))
		}
		return err
	})
	expect.Fault(t, r.tryCommit(), fault.Unfinished, "overwrite", "If-None-Match")
}

func TestOnlyOwnKeysAndSeenHeadsVouchForALog(t *testing.T) {
	r := newRig(t)
	r.log.Seal(archives.Reading("a", 0, "1")).Commit()
	r.must(r.recover())
	seen := r.cloneState()

	// The archive lists key 1, which does not make a writer with key 2 trust it.
	r.restart(2)
	r.State = new(memstore.State)
	expect.Fault(t, r.recover(), fault.Evidence, "not signed by a trusted key", "--key")
	expect.Fault(t, r.Guard.CheckHead(r.State, r.log.Last().Head), fault.Evidence, "not signed by a trusted key")
	r.must(r.Guard.CheckHead(seen, r.log.Last().Head))
	r.State = seen
	r.must(r.Rebuild(t.Context()))

	// A head by key 2 vouches for all that it extends, and for nothing that only comes before it.
	r.site.Signer = archives.Key(2)
	r.log.Seal(archives.Reading("b", 0, "1")).Commit()
	r.restart(2)
	r.State = new(memstore.State)
	r.must(r.recover())

	forger := newRig(t)
	forger.log.Seal(archives.Reading("forged", 0, "1")).Commit()
	r.must(os.Rename(forger.site.Path(r.Log.SegmentName(0)), r.site.Path(r.Log.SegmentName(0))))
	r.restart(2)
	r.State = new(memstore.State)
	expect.Fault(t, r.recover(), fault.Evidence, "does not continue")
	expect.Equal(t, "revisions of the forged window", r.revision("forged").Count, 0)
}

// A fence repeats the head before it, so a running writer recognizes that head although it does not know the key.
func TestARunningWriterDoesNotBuildOnTheFenceOfAHandover(t *testing.T) {
	r := newRig(t)
	r.seal("a", 0)
	r.Guard.Superseded = func(context.Context) error { return fault.Usagef("the key is being handed over") }
	fence := testenv.Must(format.Draft{Log: r.Log, Number: 1, Before: r.tip.Tree, Settled: r.tip.Settled, Progress: r.tip.Progress}.Sign(archives.Key(2))).Encode()
	r.must(r.Archive.Create(t.Context(), r.Log.SegmentName(1), bytes.NewReader(fence), int64(len(fence))))
	r.tip = testenv.Must(r.Recover(t.Context()))
	expect.Fault(t, r.tryCommit(), fault.Usage, "handed over")
	expect.Equal(t, "segments", testenv.Must(r.site.Catalog.Log(r.Log).Numbers(t.Context(), 0)), []int64{0, 1})
}
