package hinting

import (
	"bytes"
	"context"
	"io"
	"iter"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/hint"
)

// ensure writes the table of a range, after those of its parts, unless it exists.
func (w *Writer) ensure(ctx context.Context, log archive.Log, r hint.Range, signer keyfile.Signer) error {
	if found, err := archive.Exists(ctx, log.Archive, r.Name(log.ID)); found || err != nil {
		return err
	}
	for _, part := range r.Parts() {
		if err := w.ensure(ctx, log, part, signer); err != nil {
			return err
		}
	}
	sum, rows, err := w.gather(ctx, log, log.Hints(), r)
	if err != nil {
		return err
	}
	spool, err := disk.Scratch(w.spoolDir)
	if err != nil {
		return err
	}
	defer spool.Close()
	signed, err := hint.WriteTable(spool, sum, rows, signer)
	if err != nil {
		return err
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return w.create(ctx, r.Name(log.ID), io.MultiReader(bytes.NewReader(signed), io.NewSectionReader(spool, 0, size)), int64(len(signed))+size, signer)
}

type sortedRows = iter.Seq2[hint.Row, error]

// gather returns the content of a range's table, from the tables of its parts where they hold, and else from segments.
// Each piece must start with the root on which the one before ends. So what is signed is true of the log with the last
// root, whatever the archive showed meanwhile.
func (w *Writer) gather(ctx context.Context, log archive.Log, hints *archive.Hints, r hint.Range) (sum hint.Summary, _ sortedRows, err error) {
	if sum.Before, err = hints.MarkAt(ctx, r.First); err != nil {
		return sum, nil, err
	}
	sum.After = sum.Before
	extend := func(next hint.Summary, err error) error {
		if err == nil && next.Before != sum.After {
			err = fault.Evidencef("the segments from %d to %d do not continue each other; run `epochseal verify`", r.First, r.End-1)
		}
		sum.Extend(next)
		return err
	}
	var parts []sortedRows
	for _, part := range r.Parts() {
		next, rows, err := w.contentOf(ctx, log, hints, part)
		if err := extend(next, err); err != nil {
			return sum, nil, err
		}
		parts = append(parts, rows)
	}
	if parts != nil {
		return sum, merge(parts), nil
	}
	var rows []hint.Row
	for n := r.First; n < r.End; n++ {
		d, err := w.digestOf(ctx, log, n)
		if err := extend(d.Summary, err); err != nil {
			return sum, nil, err
		}
		rows = append(rows, d.rows...)
	}
	slices.SortFunc(rows, hint.Row.Compare)
	return sum, hint.Each(rows), nil
}

// contentOf is gather, unless the range has a table of which every page can be read.
func (w *Writer) contentOf(ctx context.Context, log archive.Log, hints *archive.Hints, r hint.Range) (hint.Summary, sortedRows, error) {
	t, err := hints.Table(ctx, r)
	if err != nil {
		return w.gather(ctx, log, hints, r)
	}
	rows := t.Between(ctx, hint.Lowest, hint.Highest)
	for _, err := range rows {
		if err != nil {
			return w.gather(ctx, log, hints, r)
		}
	}
	return t.Summary, rows, nil
}
