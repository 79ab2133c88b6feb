// Package logwriter is the writer's side of one checkpoint log: it recovers the log's tip,
// commits segments to the archive, and keeps the node's state in step behind it.
//
// The order of a commit is pack, segment, state. The segment is the commit point: it is
// created only if its number is free, so of two writers one loses and must recover.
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

// Writer is one log, and where its writer keeps it. Its methods block, and are safe for
// concurrent use, except that only one of Recover and Commit may run at a time.
type Writer struct {
	Log     format.LogID
	Profile profile.Profile
	Signer  note.Signer
	Archive persistence.Archive
	State   persistence.State

	hashedProfile format.Hash
}

// ErrOvertaken means that another writer created the segment first.
var ErrOvertaken = errors.New("another writer has extended the log")

var runVerify = fault.Wording{Command: "run `epochseal verify`", Library: "verify the archive"}

func (j *Writer) scope() string { return "log/" + j.Log.Origin() }

// Recover returns the log's tip, after adding to the state the segments that it has not seen.
func (j *Writer) Recover(ctx context.Context) (Tip, error) {
	pipeline := archive.Catalog{Archive: j.Archive, Pipeline: j.Log.Pipeline}
	log := pipeline.Log(j.Log)
	tip, err := j.cachedTip(ctx, log)
	if err != nil {
		return Tip{}, err
	}
	// The keys are read after the segments are listed, so they include every key that signed one.
	keys := sync.OnceValues(func() (trust.Keys, error) { return pipeline.TrustedKeys(ctx) })
	for segment, err := range log.Segments(ctx, tip.Segments) {
		var trusted trust.Keys
		if err == nil {
			trusted, err = keys()
		}
		if err == nil {
			err = j.admit(tip, segment, trusted)
		}
		if err == nil {
			tip, err = j.absorb(tip, segment)
		}
		if err != nil {
			return Tip{}, err
		}
	}
	return tip, nil
}

// Rebuild forgets what the state holds of the log, and reads all of it again from the archive.
func (j *Writer) Rebuild(ctx context.Context) error {
	if err := j.State.Forget(j.scope()); err != nil {
		return err
	}
	_, err := j.Recover(ctx)
	return err
}

// admit refuses a segment that we would vouch for by building on it, but should not.
func (j *Writer) admit(tip Tip, segment *format.Segment, trusted trust.Keys) error {
	name := j.Log.SegmentName(segment.Number)
	if _, err := trusted.Open(segment.Head.Note); err != nil {
		return fault.Evidencef("%s: %w; %s", name, err, runVerify)
	}
	if !segment.Follows(tip.Tree) {
		return fault.Evidencef("%s does not continue the segment before it; %s", name, runVerify)
	}
	for i := range segment.Entries {
		entry := &segment.Entries[i]
		if f, broken := errors.AsType[finding.Finding](rules.Entry(j.Log, &j.Profile, entry)); broken && f.Kind == finding.NotChecked {
			return fault.Haltf("%s, entry %d: %w", name, entry.Index, format.ErrVersion)
		} else if broken {
			return fault.Evidencef("%s: %s", name, f.Detail)
		}
		if entry.Profile == nil {
			continue
		}
		if differences := profile.Differences(entry.Profile.Profile, j.Profile); differences != nil {
			return fault.Evidencef("log %s has another profile than %s: %s", j.Log, format.ProfileName(j.Log.Pipeline), differences)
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

// Commit appends a segment to the log at tip. It calls durable as soon as the segment is.
// After any error the caller must throw away what it knows and recover.
func (j *Writer) Commit(ctx context.Context, tip Tip, c Commit, durable func(*format.Segment)) (Tip, error) {
	segment, err := format.Draft{
		Log: j.Log, Number: tip.Segments, Before: tip.Tree, Entries: c.Entries, Settled: c.Settled, Progress: c.Progress,
	}.Sign(j.Signer)
	if err != nil {
		return Tip{}, err
	}
	if segment.Pack != "" {
		// A pack's name follows from its content, so one that exists is the same pack.
		err := j.Archive.Create(ctx, segment.Pack, io.MultiReader(c.Payloads...), segment.PackBytes())
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return Tip{}, fmt.Errorf("store a pack: %w", err)
		}
	}
	data := segment.Encode()
	err = j.Archive.Create(ctx, j.Log.SegmentName(segment.Number), bytes.NewReader(data), int64(len(data)))
	if errors.Is(err, fs.ErrExist) {
		return Tip{}, fmt.Errorf("segment %d: %w", segment.Number, ErrOvertaken)
	}
	if err != nil {
		return Tip{}, fmt.Errorf("store segment %d: %w", segment.Number, err)
	}
	durable(segment)
	return j.absorb(tip, segment)
}
