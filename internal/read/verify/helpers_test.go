package verify_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

var reading = archives.Reading

// stream seals and anchors one window each of stations s0, s1 and so on, five to a segment.
// The window of s0 is entry 1.
func stream(t testing.TB, windows int) (*archives.Site, *archives.Log) {
	site := archives.New(t)
	return site, fill(site.Log(0), windows, true)
}

func fill(log *archives.Log, windows int, anchor bool) *archives.Log {
	for i := range windows {
		station := fmt.Sprint("s", i)
		log.Seal(reading(station, 0, "1.5"), reading(station, 10, "2.5"), reading(station, 20, "3.5"))
		if i%5 == 4 || i == windows-1 {
			log.Commit()
			if anchor {
				log.Anchor()
			}
		}
	}
	return log
}

func wrongMean(w *format.Window) {
	w.Aggregates = bytes.Replace(w.Aggregates, []byte(`"mean":"`), []byte(`"mean":"1`), 1)
}

// dropRecordInAmendment adds two revisions, each sound in itself, of which the second lacks
// the first one's record.
func dropRecordInAmendment(log *archives.Log, station string) *archives.Log {
	first := log.Next
	log.Seal(reading(station, 0, "1")).Forget()
	return log.Seal(reading(station, 1, "2"), reading(station, 2, "3")).Falsify(func(w *format.Window) { w.Revision, w.OffsetStart = 1, first })
}

func options(site *archives.Site) verify.Options {
	return verify.Options{Catalog: site.Catalog, Ledger: site.Ledger, Keys: []string{site.Signer.Public}, Pinned: true}
}

// check requires a run's exit status, and exactly the findings given as "kind" or "kind
// station", in any order and however often.
func check(t *testing.T, o verify.Options, status fault.Class, want ...string) *finding.Report {
	t.Helper()
	report, err := verify.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, report, status, want...)
	return report
}

func expect(t *testing.T, report *finding.Report, status fault.Class, want ...string) {
	t.Helper()
	var got []string
	var lines strings.Builder
	for _, f := range report.Findings() {
		got = append(got, strings.TrimSpace(string(f.Kind)+" "+f.Station))
		fmt.Fprintln(&lines, f)
	}
	got, want = slices.Compact(slices.Sorted(slices.Values(got))), slices.Compact(slices.Sorted(slices.Values(want)))
	if fault.ClassOf(report.Err()) != status || !slices.Equal(got, want) {
		t.Errorf("exit %d with %q, want %d with %q\n%s", fault.ClassOf(report.Err()), got, status, want, &lines)
	}
}

// each returns the findings of a kind for stations s<from> up to but excluding s<to>, and for none.
func each(kind finding.Kind, from, to int) []string {
	all := []string{string(kind)}
	for i := from; i < to; i++ {
		all = append(all, fmt.Sprintf("%s s%d", kind, i))
	}
	return all
}

func edit(t testing.TB, path string, change func(string) string) {
	t.Helper()
	before := read(path)
	after := change(before)
	if after == before {
		t.Fatalf("the edit leaves %s as it is", path)
	}
	if err := os.WriteFile(path, []byte(after), 0o644); err != nil {
		t.Fatal(err)
	}
}

func replace(old, with string) func(string) string {
	return func(s string) string { return strings.Replace(s, old, with, 1) }
}

// carefully makes an edit of a segment that also mends its checksum.
func carefully(change func(string) string) func(string) string {
	return func(s string) string {
		body := change(s[:strings.LastIndex(s, `{"sha256":`)])
		return fmt.Sprintf("%s{\"sha256\":\"%x\"}\n", body, sha256.Sum256([]byte(body)))
	}
}

func remove(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		testenv.Must(os.Stat(path))
		if err := os.RemoveAll(path); err != nil {
			t.Fatal(err)
		}
	}
}

func at(station string, minute int) archive.Filter {
	return archive.At(station, archives.Start.Add(time.Duration(minute)*time.Minute))
}

func read(path string) string { return string(testenv.Must(os.ReadFile(path))) }
