package demo

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/workspace"
)

// forgeable lists what to forge, in order of preference: a temperature, any number, or the
// seconds of a time. Each pattern captures the last digit of the value.
var forgeable = []*regexp.Regexp{
	regexp.MustCompile(`"(?i:[^"]*temp[^"]*|tt_[^"]*)":-?[0-9.]*([0-9])`),
	regexp.MustCompile(`"[^"]*":-?[0-9.]*([0-9])`),
	regexp.MustCompile(`T[0-9:]*([0-9])`),
}

// tamper changes one value in a copy of the archive, and requires verify to name its window.
func (d *demo) tamper(ctx context.Context) error {
	w, err := workspace.Open(ctx, d.workspace)
	if err != nil {
		return err
	}
	windows, err := w.Catalog.Find(ctx, archive.Filter{}, false)
	if err != nil {
		return err
	}
	victim, forged := windows[len(windows)/2], d.workspace.Path("forged-archive")
	if err := os.CopyFS(forged, os.DirFS(d.workspace.ArchiveLocation())); err != nil {
		return err
	}
	path := filepath.Join(forged, filepath.FromSlash(victim.Payload.Path))
	pack, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, after := forge(pack[victim.Payload.Offset:][:victim.Payload.Bytes])
	if err := os.WriteFile(path, pack, 0o644); err != nil {
		return err
	}
	station, start := victim.Window.Station, victim.Window.Start.String()
	d.sayf("In a copy of the archive, changed %s to %s in the window of %s at %s. verify says:", before, after, text.Safe(station), start)
	report, err := d.check(ctx, workspace.Options{Dir: d.Dir, Archive: forged}, true)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(report.Findings(), func(f finding.Finding) bool {
		return f.Kind == finding.Altered && f.Station == station && f.WindowStart == start
	}) {
		return errors.New("verify did not name the forged window")
	}
	return nil
}

// forge changes one digit of payload, and returns the text around it before and after.
func forge(payload []byte) (before, after []byte) {
	for _, pattern := range forgeable {
		if at := pattern.FindSubmatchIndex(payload); at != nil {
			after = payload[at[0]:at[1]]
			before = bytes.Clone(after)
			payload[at[2]] = '1' + (payload[at[2]]-'0')%9
			break
		}
	}
	return before, after
}
