package recompute_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/read/recompute"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/workspace"
)

func reading(station string, minute int) string { return archives.Reading(station, minute, "1") }

// source has two windows of station a, one of b, a duplicate, a reject and a late record.
var source = []string{reading("a", 0), reading("b", 0), reading("a", 0), "junk", reading("a", 1), reading("a", 300), reading("a", 2)}

// original writes records as a file, and returns it as an argument of a comparison.
func original(t *testing.T, records []string) *file.File {
	path := filepath.Join(t.TempDir(), "readings.ndjson")
	if err := os.WriteFile(path, []byte(strings.Join(records, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	set := testenv.Must(file.Gather(t.Context(), file.Arguments{Paths: []string{path}}))
	t.Cleanup(func() { set.Close() })
	return set.Files[0]
}

// seal seals records, and has the log claim that they are the content of the file claimed.
func seal(t *testing.T, claimed *file.File, records []string) *workspace.Workspace {
	imported := claimed.Import()
	imported.Reading = []byte(`{"encoding":"utf-8","form":"ndjson","stationField":"station","timeField":"time","version":1}`)
	return fixture.Seal(t, t.TempDir(), fixture.Run{Records: records, Import: imported})
}

// compare returns the result, and each finding as its kind and station.
func compare(t *testing.T, o recompute.Options) (recompute.Result, string) {
	t.Helper()
	var report finding.Report
	result, err := recompute.Archived(t.Context(), o, &report)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, f := range report.Findings() {
		found = append(found, strings.TrimSpace(string(f.Kind)+" "+f.Station))
	}
	return result, strings.Join(slices.Compact(slices.Sorted(slices.Values(found))), ", ")
}

func TestAnHonestLogIsRecomputedIdentically(t *testing.T) {
	t.Parallel()
	f := original(t, source)
	o := recompute.Options{Catalog: seal(t, f, source).Catalog, Files: []*file.File{f}}
	if result, found := compare(t, o); result.Records != 7 || result.Revisions != 4 || found != "" {
		t.Errorf("got %+v, %q", result, found)
	}
	// Offset 6 amends the first window, so reading goes back to that window's first record.
	// It counts that window's four records, and the reject among them.
	o.From = 6
	if result, found := compare(t, o); result.Records != 5 || result.Revisions != 2 || found != "" {
		t.Errorf("from offset 6: got %+v, %q", result, found)
	}
}

func TestALogThatDiffersFromItsSourceFails(t *testing.T) {
	with := func(offset int, record string) []string {
		return slices.Replace(slices.Clone(source), offset, offset+1, record)
	}
	for name, c := range map[string]struct {
		sealed []string
		want   string
	}{
		"a changed value":              {with(1, archives.Reading("b", 0, "2")), "dropped b, invented b"},
		"a station left out":           {with(1, source[0]), "dropped b"},
		"a record for a duplicate":     {with(2, reading("a", 3)), "invented a"},
		"a made-up station":            {with(2, reading("c", 0)), "invented c"},
		"a late record left out":       {with(6, source[0]), "dropped a"},
		"a record passed off as junk":  {with(1, "junk"), "dropped b, invented, not-checked"},
		"other junk":                   {with(3, "rubbish"), "invented"},
		"a reject left out":            {with(3, source[0]), "dropped"},
		"the end of the file left out": {source[:5], "dropped, not-checked"},
		"a record past the file's end": {append(slices.Clone(source), reading("c", 0)), "invented c"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := original(t, source)
			if _, found := compare(t, recompute.Options{Catalog: seal(t, f, c.sealed).Catalog, Files: []*file.File{f}}); found != c.want {
				t.Errorf("got %q, want %q", found, c.want)
			}
		})
	}
}

func TestFilesAreMatchedByTheirHash(t *testing.T) {
	t.Parallel()
	catalog := seal(t, original(t, source), source).Catalog
	if result, found := compare(t, recompute.Options{Catalog: catalog, Files: []*file.File{original(t, source[:2])}}); result.Revisions != 0 || found != "dropped, not-checked" {
		t.Errorf("got %+v, %q", result, found)
	}
}

func TestALostPackIsRestoredByteForByteAndOnlyOnRequest(t *testing.T) {
	t.Parallel()
	f := original(t, source)
	w := seal(t, f, source)
	name := testenv.Must(w.Catalog.Find(t.Context(), archive.Filter{}, false))[0].Payload.Path
	path := w.Options.Path("archive", name)
	sealed := testenv.Must(os.ReadFile(path))
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	o := recompute.Options{Catalog: w.Catalog, Files: []*file.File{f}, SpoolDir: t.TempDir()}
	if result, found := compare(t, o); len(result.Restored) > 0 || found != "missing" {
		t.Errorf("got %+v, %q", result, found)
	}
	o.Restore = true
	if result, found := compare(t, o); !slices.Equal(result.Restored, []string{name}) || found != "" || !bytes.Equal(testenv.Must(os.ReadFile(path)), sealed) {
		t.Errorf("got %+v, %q", result, found)
	}
}
