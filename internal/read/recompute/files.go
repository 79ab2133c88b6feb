package recompute

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/file"
)

// fileRanges finds each import's file among those given, by its hash.
func (c *comparison) fileRanges() (ranges []sourceRange) {
	if len(c.imports) == 0 || c.imports[0].FirstOffset > c.FirstOffset {
		c.report.Add(finding.Newf(finding.Invalid, c.head.Log, "no import entry names the file of its first records"))
	}
	c.imported = c.imports
	for i, imported := range c.imports {
		s := sourceRange{span: span{imported.FirstOffset, c.end}, base: imported.FirstOffset, exact: !c.importing}
		if i+1 < len(c.imports) {
			s.end = c.imports[i+1].FirstOffset
			s.exact = !slices.ContainsFunc(c.gaps, func(gap *format.Gap) bool { return gap.OffsetEnd+1 == s.end && gap.OffsetStart >= s.start })
		}
		at := slices.IndexFunc(c.Files, func(f *file.File) bool { return f.Import().SameFile(imported) })
		if at >= 0 {
			s.source = readAs{c.Files[at], imported}
			ranges = append(ranges, s)
			continue
		}
		c.hidden = append(c.hidden, s.span)
		if s.end > c.start {
			c.report.Add(finding.Newf(finding.NotChecked, c.head.Log, "offsets %d to %d came from a file with SHA-256 %s; name it as an argument", s.start, s.end-1, imported.SHA256))
		}
	}
	return ranges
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
		if !slices.ContainsFunc(r.imported, f.Import().SameFile) && (f.Named() || f.Sniff(ctx, file.Options{}) == nil) {
			r.report.Add(finding.Newf(finding.Dropped, log, "%s was never sealed: no import has its SHA-256, %s", text.Safe(f.Name), f.Import().SHA256))
		}
	}
}
