package recompute

import (
	"context"
	"fmt"
	"slices"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/file"
)

// fileRanges finds each import's file among those given, by its hash.
func (c *comparison) fileRanges(ctx context.Context) (ranges []sourceRange, _ error) {
	if len(c.imports) == 0 || c.imports[0].FirstOffset > c.FirstOffset {
		c.report.Add(finding.Newf(finding.Invalid, c.head.Log, "no import entry names the file of its first records"))
	}
	c.imported = c.imports
	finished := map[*file.File]bool{}
	for i, imported := range c.imports {
		s := c.importRange(i)
		at := slices.IndexFunc(c.Files, func(f *file.File) bool { return f.Import().SameFile(imported) })
		if imported.Reading == nil { // An erasure has taken it, and so nothing says how to read the file.
			c.hidden, c.hiddenOnTrust = append(c.hidden, s.span), true
			continue
		}
		if at < 0 {
			c.hidden = append(c.hidden, s.span)
			if s.end > c.start {
				c.report.Add(finding.Newf(finding.NotChecked, c.head.Log, "offsets %d to %d came from a file with SHA-256 %s; name it as an argument", s.start, s.end-1, imported.SHA256))
			}
			continue
		}
		f := c.Files[at]
		if err := c.checkReading(ctx, f, imported); err != nil {
			return nil, err
		}
		if err := c.checkRejectsOf(ctx, f, s); err != nil {
			return nil, err
		}
		s.source, finished[f] = readAs{f, imported}, finished[f] || s.exact
		ranges = append(ranges, s)
	}
	for f, whole := range finished {
		if !whole {
			c.report.Add(finding.Newf(finding.NotChecked, c.head.Log, "the import of %s is unfinished or was given up, so the log has only a part of it; seal the file again", text.Safe(f.Name)))
		}
	}
	return ranges, nil
}

// importRange returns the offsets of the ith import, and marks the gap that abandons it.
func (c *comparison) importRange(i int) sourceRange {
	first := c.imports[i].FirstOffset
	if i+1 == len(c.imports) {
		return sourceRange{span: span{first, c.end}, base: first, exact: !c.importing}
	}
	s := sourceRange{span: span{first, c.imports[i+1].FirstOffset}, base: first, exact: true}
	if last := c.gapAt(s.end - 1); last != nil && last.OffsetEnd+1 == s.end && last.OffsetStart >= s.start {
		last.abandons, s.exact = true, false
	}
	return s
}

// checkReading reports how the file was read, and whether that fits the file.
func (c *comparison) checkReading(ctx context.Context, f *file.File, imported *format.Import) error {
	if err := f.Use(imported.Reading); err != nil {
		return err
	}
	misreading, err := f.CheckReading(ctx, &c.Profile)
	description := slices.Clone(f.Detected)
	if columns := f.Reading.Columns; len(columns) > 0 {
		description = append(description, fmt.Sprintf("columns %.80q", columns))
	}
	c.result.Imports = append(c.result.Imports, Import{f.Name, imported.SHA256, imported.Reading, description})
	if misreading != nil {
		kind := finding.Invalid
		if misreading.Possible {
			kind = finding.NotChecked
		}
		c.report.Add(finding.Newf(kind, c.head.Log, "the import's reading does not fit %s: %s", text.Safe(f.Name), misreading.Cause))
	}
	return err
}

// checkRejectsOf reports a finished import whose reading rejects rows that detection can read.
// It replaces the file's reading.
func (c *comparison) checkRejectsOf(ctx context.Context, f *file.File, s sourceRange) error {
	var rejects int64
	for _, entry := range c.rejects {
		if s.start <= entry.offsetStart && entry.offsetStart < s.end {
			rejects += entry.records
		}
	}
	// A mapping rejects what it likes, and a finding shows it.
	if rejects == 0 || c.plan.Converts(s.start) || !s.exact || s.end <= c.start {
		return nil
	}
	if f.Redetect(ctx, file.Options{Profile: &c.Profile}) != nil {
		return ctx.Err() // Without the operator's flags there is no other reading to compare with.
	}
	readable, err := c.countRecords(ctx, f)
	if sealed := s.end - s.start - rejects; err == nil && readable > sealed {
		c.report.Add(finding.Newf(finding.NotChecked, c.head.Log, "the import's reading takes %s from %s and rejects the rest, but a detected reading takes %d; look at `epochseal cat --rejects`",
			text.Count(sealed, "record"), text.Safe(f.Name), readable))
	}
	return err
}

// countRecords counts those of the file that fit a window.
func (c *comparison) countRecords(ctx context.Context, f *file.File) (records int64, _ error) {
	decoder, err := canon.NewDecoder(c.Profile, c.secret)
	if err != nil {
		return 0, err
	}
	var batch record.Batch
	err = f.EachChunk(ctx, func(chunk *record.Chunk) error {
		decoder.Decode(chunk, 0, &batch)
		records += int64(len(batch.Records))
		return nil
	})
	return records, err
}

// readAs reads a file as one import did. A file has several imports if one of them was abandoned.
type readAs struct {
	*file.File
	imported *format.Import
}

func (r readAs) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	if err := r.Use(r.imported.Reading); err != nil {
		return nil, err
	}
	return r.File.Open(ctx, from)
}

// checkUnusedFiles reports the files that the auditor expects in the log and that are not.
func (r *run) checkUnusedFiles(ctx context.Context, log format.LogID) {
	for _, f := range r.Files {
		// A folder or ZIP may also hold files that are not data, which were never meant to be sealed.
		// An operator chooses among the sheets of a workbook, and the reading's description lists them all.
		if !slices.ContainsFunc(r.imported, f.Import().SameFile) && !slices.ContainsFunc(r.imported, f.InWorkbookOf) && (f.Named() || f.Sniff(ctx, file.Options{}) == nil) {
			r.report.Add(finding.Newf(finding.Dropped, log, "%s was never sealed: no import has its SHA-256, %s", text.Safe(f.Name), f.Import().SHA256))
		}
	}
}
