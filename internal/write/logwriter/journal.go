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
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/persistence"
)

// Journal is one log, and where its writer keeps it. Its methods block, and are safe for
// concurrent use, except that only one of Recover and Commit may run at a time.
type Journal struct {
	Log     format.LogID
	Profile profile.Profile
	Signer  note.Signer
	Archive persistence.Archive
	State   persistence.State

	hashedProfile format.Hash
}

// ErrOvertaken means that another writer created the segment first.
var ErrOvertaken = errors.New("another writer has extended the log")

func (j *Journal) scope() string { return "log/" + j.Log.Origin() }

// Recover returns the log's tip, after adding to the state the segments that it has not seen.
func (j *Journal) Recover(ctx context.Context) (Tip, error) {
	pipeline := archive.Catalog{Archive: j.Archive, Pipeline: j.Log.Pipeline}
	log := pipeline.Log(j.Log)
	tip, err := j.cachedTip(ctx, log)
	if err != nil {
		return Tip{}, err
	}
	var trusted note.Verifiers
	for segment, err := range log.Segments(ctx, tip.Segments) {
		if err == nil && trusted == nil {
			trusted, err = trustedKeys(ctx, pipeline)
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
func (j *Journal) Rebuild(ctx context.Context) error {
	if err := j.State.Forget(j.scope()); err != nil {
		return err
	}
	_, err := j.Recover(ctx)
	return err
}

func trustedKeys(ctx context.Context, pipeline archive.Catalog) (note.Verifiers, error) {
	public, err := pipeline.Keys(ctx)
	if err != nil {
		return nil, err
	}
	trusted, err := keyfile.Verifiers(public...)
	if err != nil {
		return nil, fault.Evidencef("the archive's %s/keys is damaged: %w", pipeline.Pipeline, err)
	}
	return trusted, nil
}

// admit refuses a segment that we would vouch for by building on it, but should not.
func (j *Journal) admit(tip Tip, segment *format.Segment, trusted note.Verifiers) error {
	name := j.Log.SegmentName(segment.Number)
	if _, err := format.OpenHead(segment.Head.Note, trusted); err != nil {
		return fault.Evidencef("%s: %w; run `epochseal verify`", name, err)
	}
	if !segment.Follows(tip.Tree) {
		return fault.Evidencef("%s does not continue the segment before it; run `epochseal verify`", name)
	}
	for _, entry := range segment.Entries {
		switch {
		case (entry.Index == 0) != (entry.Profile != nil):
			return fault.Evidencef("%s: entry 0, and no other, must be the profile", name)
		case entry.Profile != nil && entry.Profile.Version == format.Version:
			if differences := profile.Differences(entry.Profile.Profile, j.Profile); len(differences) > 0 {
				return fault.Evidencef("log %s has another profile than %s: %s", j.Log, format.ProfileName(j.Log.Pipeline), strings.Join(differences, "; "))
			}
		case entry.Window == nil && entry.Rejects == nil && entry.Gap == nil && entry.Import == nil:
			return fault.Haltf("%s, entry %d: %w", name, entry.Index, format.ErrVersion)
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
func (j *Journal) Commit(ctx context.Context, tip Tip, c Commit, durable func(*format.Segment)) (Tip, error) {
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
