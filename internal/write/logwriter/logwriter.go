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
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/trust"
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
}

// ErrOvertaken means that another writer created the segment first.
var ErrOvertaken = errors.New("another writer has extended the log")

var runVerify = fault.Wording{Command: "run `epochseal verify`", Library: "verify the archive"}

func (w *Writer) scope() string { return "log/" + w.Log.Origin() }

// Recover applies to the state the segments that it lacks, and returns the log's tip.
func (w *Writer) Recover(ctx context.Context) (Tip, error) {
	pipeline := archive.Catalog{Archive: w.Archive, Pipeline: w.Log.Pipeline}
	log := pipeline.Log(w.Log)
	tip, err := w.cachedTip(ctx, log)
	if err != nil {
		return Tip{}, err
	}
	// The keys are read after the segments are listed, so they include every key that signed one.
	keys := sync.OnceValues(func() (trust.Keys, error) { return pipeline.TrustedKeys(ctx) })
	for segment, err := range log.Segments(ctx, tip.Segments) {
		if err == nil {
			err = w.checkSegment(tip, segment, keys)
		}
		if err == nil {
			tip, err = w.apply(tip, segment)
		}
		if err != nil {
			return Tip{}, err
		}
	}
	return tip, nil
}

// Rebuild deletes the log's state, and builds it again from the archive.
func (w *Writer) Rebuild(ctx context.Context) error {
	if err := w.State.Forget(w.scope()); err != nil {
		return err
	}
	_, err := w.Recover(ctx)
	return err
}

// checkSegment refuses a segment that no trusted key signed, that does not follow tip, or that
// breaks the log's rules. The writer's next head would otherwise sign for its entries.
func (w *Writer) checkSegment(tip Tip, segment *format.Segment, keys func() (trust.Keys, error)) error {
	trusted, err := keys()
	if err != nil {
		return err
	}
	name := w.Log.SegmentName(segment.Number)
	if _, err := trusted.Open(segment.Head.Note); err != nil {
		return fault.Evidencef("%s: %w; %s", name, err, runVerify)
	}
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

// Commit appends a segment to the log at tip, and returns the new tip. It calls durable once the
// segment is stored, before it updates the state. After an error the caller must call Recover.
func (w *Writer) Commit(ctx context.Context, tip Tip, c Commit, durable func(*format.Segment)) (Tip, error) {
	segment, err := format.Draft{
		Log: w.Log, Number: tip.Segments, Before: tip.Tree, Entries: c.Entries, Settled: c.Settled, Progress: c.Progress,
	}.Sign(w.Signer)
	if err != nil {
		return Tip{}, err
	}
	if segment.Pack != "" {
		// A pack is named by its content, so an existing pack of this name has the same bytes.
		err := w.Archive.Create(ctx, segment.Pack, io.MultiReader(c.Payloads...), segment.PackBytes())
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return Tip{}, fmt.Errorf("store a pack: %w", err)
		}
	}
	data := segment.Encode()
	err = w.Archive.Create(ctx, w.Log.SegmentName(segment.Number), bytes.NewReader(data), int64(len(data)))
	if errors.Is(err, fs.ErrExist) {
		return Tip{}, fmt.Errorf("segment %d: %w", segment.Number, ErrOvertaken)
	}
	if err != nil {
		return Tip{}, fmt.Errorf("store segment %d: %w", segment.Number, err)
	}
	durable(segment)
	return w.apply(tip, segment)
}
