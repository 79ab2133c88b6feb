// Package export writes an archive's checkpoints and records in formats that other tools read. docs/exports.md
// specifies them. An export is a report, not evidence.
package export

import (
	"context"
	"io"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/internal/read/verify"
)

// Writer writes a selection in one format: CSV, Prov, NDJSON or Parquet. After an error, nothing that it wrote can be relied on.
type Writer func(ctx context.Context, out io.Writer, s Selection) (Written, error)

// Selection says which windows to export.
type Selection struct {
	Catalog archive.Catalog
	Filter  archive.Filter
	// Heads is nil if the ledger could not be read. NDJSON and Parquet do not use it.
	Heads *ledger.Heads
	// Checked, if set, was collected under Filter, in the order archive.ByStation. It takes the place of all that the
	// archive says but the payloads, which are held against its checkpoints.
	Checked *verify.Collected
}

// Written counts what an export holds.
type Written struct {
	// Windows counts each part of a window whose station arrived on several partitions.
	Windows int `json:"windows"`
	// Records, and those of them that a correction names, are counted only in the formats that have them.
	Records  int64 `json:"records,omitzero"`
	Excluded int64 `json:"excluded,omitzero"`
	// Removed is what the export lacks, since it has expired or was erased.
	Removed []Removal `json:"removed,omitempty"`
}

// contents is what a selection comes to.
type contents struct {
	Selection
	profile profile.Profile
	view    *corrected.View
	found   *archive.Sorted
	removed []Removal
}

// Corrections returns those of the selection's pipeline.
func (s Selection) Corrections(ctx context.Context) (*corrected.View, error) {
	if s.Checked != nil {
		return corrected.Of(s.Checked.Profile, s.Checked.Decisions)
	}
	return corrected.Load(ctx, s.Catalog)
}

// open reads the selection's checkpoints. The caller must close the result.
func (s Selection) open(ctx context.Context) (c contents, err error) {
	c.Selection = s
	if c.view, err = s.Corrections(ctx); err != nil {
		return c, err
	}
	if s.Checked != nil {
		c.profile, c.found = s.Checked.Profile, s.Checked.Windows
	} else if c.profile, err = s.Catalog.Profile(ctx); err == nil {
		c.found, err = s.Catalog.Sort(ctx, s.Filter, archive.ByStation)
	}
	if err != nil {
		return c, err
	}
	if c.removed, err = s.Removed(ctx, c.found); err != nil {
		c.close()
	}
	return c, err
}

func (c contents) close() {
	if c.Checked == nil {
		c.found.Close()
	}
}

// eachWindow calls write with the rows of each station and window start.
func (c contents) eachWindow(ctx context.Context, allRevisions bool, write func([]query.Row) error) (Written, error) {
	written := Written{Removed: c.removed}
	for rows, err := range query.Windows(ctx, c.Catalog, c.found.Groups(ctx, allRevisions), c.Heads.Lookup(), c.view) {
		if err == nil {
			err = write(rows)
		}
		if err != nil {
			return written, err
		}
		for i := range rows {
			if i == 0 || rows[i].Origin != rows[i-1].Origin {
				written.Windows++
			}
		}
	}
	return written, nil
}
