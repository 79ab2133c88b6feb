// Package logwriter appends to one checkpoint log. It recovers the log's tip, commits segments to
// the archive, and then updates the node's state, which is a cache of the archive.
//
// A commit writes the pack, then the segment, then the state. The segment is the commit point. It
// is created only if its number is free, so of two writers one loses and must recover.
package logwriter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/persistence"
)

// Writer writes one log. Its methods block. They are safe for concurrent use, except that only one
// call of Recover, Rebuild or Commit may run at a time.
type Writer struct {
	Log     format.LogID
	Profile profile.Profile
	Signer  note.Signer
	Archive persistence.Archive
	State   persistence.State
	Guard   *Guard

	// committed is the number of segments up to the last one that this writer has committed.
	committed int64
}

// ErrOvertaken means that another writer created the segment first.
var ErrOvertaken = errors.New("another writer has extended the log")

var runVerify = fault.Wording{Command: "run `epochseal verify`", Library: "verify the archive"}

func logScope(log format.LogID) string { return "log/" + log.Origin() }

func (w *Writer) scope() string { return logScope(w.Log) }

func (w *Writer) log() archive.Log { return archive.Log{Archive: w.Archive, ID: w.Log} }

// Recover applies to the state the segments that it lacks, and returns the log's tip. It refuses
// an archive that lacks anything that the process or the state has seen, and one that ends in a
// head that the Guard does not trust.
func (w *Writer) Recover(ctx context.Context) (Tip, error) {
	if err := w.LearnRemovals(ctx); err != nil {
		return Tip{}, err
	}
	tip, err := w.cachedTip(ctx)
	if err != nil {
		return Tip{}, err
	}
	var vouched []uint64 // the heads of the next segments, which a later head vouches for
	for segment, err := range w.log().Segments(ctx, tip.Segments) {
		if err == nil && len(vouched) == 0 && !w.Guard.vouchesFor(segment.Head) {
			vouched, err = w.vouchedAhead(ctx, segment.Number)
		}
		if err == nil && len(vouched) > 0 {
			if vouched[0] != fingerprint.Of(segment.Head.Head) {
				err = fault.Evidencef("%s changed while it was read; %s", w.Log.SegmentName(segment.Number), runVerify)
			}
			vouched = vouched[1:]
		}
		if err == nil {
			err = w.markRemoved(ctx, segment)
		}
		if err == nil {
			err = w.checkSegment(tip, segment)
		}
		if err == nil {
			tip, err = w.apply(tip, segment)
		}
		if err != nil {
			return Tip{}, err
		}
	}
	// A log with a hole, or an archive that was swapped meanwhile, may have ended the segments early.
	if seen := w.Guard.seen(w.Log); tip.Segments < seen.segments {
		return Tip{}, fmt.Errorf("log %s changed while it was read", w.Log)
	}
	if tip.Segments > 0 {
		err = w.noteWritten()
	}
	return tip, err
}

// Rebuild deletes the log's state, and builds it again from the archive. If the archive lacks
// anything that the state has seen, it leaves the state as it is.
func (w *Writer) Rebuild(ctx context.Context) error {
	if _, err := w.cachedTip(ctx); err != nil {
		return err
	}
	if err := w.State.Forget(w.scope()); err != nil {
		return err
	}
	_, err := w.Recover(ctx)
	return err
}

// checkSegment refuses a segment that does not follow tip, or that breaks the log's rules. The
// writer's next head would otherwise sign for its entries.
func (w *Writer) checkSegment(tip Tip, segment *format.Segment) error {
	name := w.Log.SegmentName(segment.Number)
	if !segment.Follows(tip.Tree) {
		return fault.Evidencef("%s does not continue the segment before it; %s", name, runVerify)
	}
	for i := range segment.Entries {
		entry := &segment.Entries[i]
		if f, broken := errors.AsType[finding.Finding](rules.Entry(w.Log, &w.Profile, entry)); broken && f.Kind == finding.NotChecked {
			return fault.Haltf("%s, entry %d: %w", name, entry.Index, format.ErrVersion)
		} else if broken {
			return fault.Evidencef("%s: %s", name, f.Detail)
		}
		if entry.Profile == nil {
			continue
		}
		if differences := profile.Differences(entry.Profile.Profile, w.Profile); differences != nil {
			return fault.Evidencef("log %s has another profile than %s: %s", w.Log, format.ProfileName(w.Log.Pipeline), differences)
		}
	}
	return nil
}

// Commit is the content of one segment.
type Commit struct {
	Entries []format.Entry
	// Payloads yield, one after another, the payloads of the entries.
	Payloads []io.Reader
	Settled  int64
	format.Progress
}

var segmentBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Commit appends a segment to the log at tip, and returns the new tip. It calls durable once the
// segment is stored, before it updates the state. After an error the caller must call Recover.
func (w *Writer) Commit(ctx context.Context, tip Tip, c Commit, durable func(*format.Segment)) (Tip, error) {
	ownPack, err := w.ownPack(ctx, tip.Segments, c.Entries)
	if err != nil {
		return Tip{}, err
	}
	segment, err := format.Draft{
		Log: w.Log, Number: tip.Segments, Before: tip.Tree, Entries: c.Entries, Settled: c.Settled, Progress: c.Progress, Pack: ownPack,
	}.Sign(w.Signer)
	if err != nil {
		// Nothing is stored yet, so a signer that is away only delays the commit.
		return Tip{}, fmt.Errorf("sign segment %d: %w", tip.Segments, err)
	}
	// An archive that was swapped or unmounted would take the segment without a complaint.
	before := mark{tip.Segments, tip.Head(w.Log)}
	if _, err := w.requireHeld(ctx, before); err != nil {
		return Tip{}, err
	}
	if segment.Pack != "" {
		err := w.Archive.Create(ctx, segment.Pack, io.MultiReader(c.Payloads...), segment.PackBytes())
		if errors.Is(err, fs.ErrExist) {
			err = w.reusePack(ctx, segment)
		}
		if err != nil {
			return Tip{}, fmt.Errorf("store a pack: %w", err)
		}
	}
	data := segmentBuffers.Get().(*[]byte)
	*data = segment.EncodeIn(*data)
	// A segment that another process wrote may be the fence of a handover, and a new log has no fence. The
	// next key is listed before any fence is written, so this check cannot miss one.
	if segment.Number == 0 || segment.Number != w.committed {
		if err := w.Guard.superseded(ctx); err != nil {
			return Tip{}, err
		}
	}
	err = w.Archive.Create(ctx, w.Log.SegmentName(segment.Number), bytes.NewReader(*data), int64(len(*data)))
	if errors.Is(err, fs.ErrExist) {
		return Tip{}, fmt.Errorf("segment %d: %w", segment.Number, ErrOvertaken)
	}
	if err != nil {
		return Tip{}, fmt.Errorf("store segment %d: %w", segment.Number, err)
	}
	segmentBuffers.Put(data) // After an error, a request may still be reading it.
	if err := w.readBack(ctx, before, segment); err != nil {
		return Tip{}, err
	}
	w.committed = segment.Number + 1
	w.Guard.remember(mark{w.committed, segment.Head.Head})
	durable(segment)
	if segment.Number == 0 {
		if err := w.noteWritten(); err != nil {
			return Tip{}, err
		}
	}
	return w.apply(tip, segment)
}

// readBack checks that the archive shows a new segment, behind the one that it extends.
func (w *Writer) readBack(ctx context.Context, before mark, segment *format.Segment) error {
	stored, err := w.log().Header(ctx, segment.Number)
	if err != nil {
		return fmt.Errorf("read segment %d back: %w", segment.Number, err)
	}
	if stored.Head.Head != segment.Head.Head {
		return fault.Haltf("the archive's store let another writer overwrite %s; use a store whose If-None-Match is atomic, and %s",
			w.Log.SegmentName(segment.Number), runVerify)
	}
	_, err = w.requireHeld(ctx, before)
	return err
}
