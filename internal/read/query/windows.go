// Package query reads windows and payloads for the commands that show an archive's contents. It
// checks each payload against its checkpoint while reading. For a full audit, see package verify.
package query

import (
	"context"
	"encoding/hex"
	"io"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/messages"
)

// Row is one revision of a window. Its JSON form is a line of `epochseal windows --json`.
type Row struct {
	messages.Checkpoint
	Origin        string `json:"origin"`
	Index         int64  `json:"index"`
	PayloadPath   string `json:"payloadPath"`
	PayloadOffset int64  `json:"payloadOffset"`
	// Anchor is nil unless the ledger has a confirmed head that covers the entry.
	Anchor *ledger.Anchor `json:"anchor"`
	// Union is set if the window's station arrived on several partitions.
	Union *Union `json:"union,omitzero"`
	// Corrected is set if a correction in force names one of the revision's records.
	Corrected *corrected.Window `json:"corrected,omitzero"`
	// Removed is the place in the register of the expiry that has taken the payload. Corrections can then no longer be applied.
	Removed int64 `json:"removed,omitzero"`

	payload format.Payload
}

// Union summarizes the latest revisions of all parts of a window. No log commits to it.
type Union struct {
	Parts       int                           `json:"parts"`
	RecordCount int64                         `json:"recordCount"`
	Conflicts   int64                         `json:"conflicts"`
	MerkleRoot  string                        `json:"merkleRoot"`
	Aggregates  map[string]messages.Aggregate `json:"aggregates"`
	Corrected   *corrected.Window             `json:"corrected,omitzero"`

	parts []archive.Window
}

// Windows yields the rows of each window among groups, which come from archive.Sorted. anchors may be nil.
func Windows(ctx context.Context, c archive.Catalog, groups iter.Seq2[[]archive.Window, error], anchors ledger.Lookup, view *corrected.View) iter.Seq2[[]Row, error] {
	return func(yield func([]Row, error) bool) {
		r := newReader(ctx, c)
		for revisions, err := range groups {
			var rows []Row
			if err == nil {
				rows, err = r.rows(revisions, anchors, view)
			}
			if !yield(rows, err) || err != nil {
				return
			}
		}
	}
}

func (r *reader) rows(revisions []archive.Window, anchors ledger.Lookup, view *corrected.View) ([]Row, error) {
	union, err := r.union(archive.Latest(revisions), view)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(revisions))
	for i, w := range revisions {
		rows[i] = Row{Origin: w.Log.Origin(), Index: w.Index, PayloadPath: w.Payload.Path, PayloadOffset: w.Payload.Offset, Union: union, Removed: w.Payload.Removal, payload: w.Payload}
		if rows[i].Checkpoint, err = w.Checkpoint(); err != nil {
			return nil, err
		}
		if rows[i].Corrected, err = view.Window(r.ctx, r.payloads, w); err != nil {
			return nil, err
		}
		if anchors != nil {
			if rows[i].Anchor, err = anchors(r.ctx, w.Log, w.Index); err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

func (r *reader) union(parts []archive.Window, view *corrected.View) (*Union, error) {
	if parts = slices.DeleteFunc(parts, archive.Window.Expired); len(parts) <= 1 {
		return nil, nil
	}
	summary, err := r.merge(parts, io.Discard)
	if err != nil {
		return nil, err
	}
	content := summary.Content
	union := &Union{Parts: len(parts), RecordCount: content.Records, Conflicts: content.Conflicts, MerkleRoot: hex.EncodeToString(content.Root[:]), parts: parts}
	if union.Corrected, err = view.Window(r.ctx, r.payloads, parts...); err != nil {
		return nil, err
	}
	return union, json.Unmarshal(content.Aggregates, &union.Aggregates)
}
