package bundle_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages/proof"
)

var reading = archives.Reading

const golden = "testdata/weather.bundle"

// sample has station a twice amended, the last time not yet anchored.
func sample(t *testing.T) (*archives.Site, *archives.Log) {
	site := archives.New(t)
	log := site.Log(0).Seal(reading("a", 0, "1.5")).Seal(reading("secret", 0, "7")).Commit().Anchor()
	log.Reject("oops").Seal(reading("a", 5, "2.5")).Seal(reading("b", 120, "3")).Commit().Anchor()
	return site, log.Seal(reading("a", 120, "4")).Commit()
}

func export(t *testing.T, site *archives.Site, s prove.Selection, anchored bool) ([]byte, error) {
	var heads *ledger.Heads
	if anchored {
		heads = testenv.Must(ledger.ReadHeads(t.Context(), site.Ledger, archives.Pipeline, site.Keys()))
	}
	var file bytes.Buffer
	_, err := prove.Bundle(t.Context(), &file, site.Catalog, s, heads)
	return file.Bytes(), err
}

func only(stations ...string) prove.Selection { return prove.Selection{Stations: stations} }

func pinned() verify.Options {
	return verify.Options{Keys: []string{archives.Key(1).Public}, Pinned: true}
}

func check(t *testing.T, file []byte, o verify.Options) (*finding.Report, error) {
	return verify.Bundle(t.Context(), bytes.NewReader(file), int64(len(file)), o)
}

func passes(t *testing.T, file []byte) bool {
	report, err := check(t, file, pinned())
	return err == nil && report.Err() == nil
}

func TestGolden(t *testing.T) {
	site, _ := sample(t)
	file := testenv.Must(export(t, site, prove.Selection{Filter: archive.At("a", archives.Start)}, false))
	testenv.Golden(t, golden, file)
	if got := testenv.Must(check(t, file, pinned())).Summary(); got.Verdict != finding.Passed || got.Totals != (finding.Totals{Windows: 1, Revisions: 2, Records: 2}) {
		t.Errorf("summary: %+v", got)
	}
}

func TestSelection(t *testing.T) {
	site, _ := sample(t)
	site.Log(1).Seal(reading("a", 9, "5")).Commit()
	later := archive.Filter{From: new(archives.Start.Add(2 * time.Hour))}
	for want, s := range map[int64]prove.Selection{4: only("a"), 5: only("a", "b"), 2: {Filter: later}} {
		file := testenv.Must(export(t, site, s, true))
		got := testenv.Must(check(t, file, verify.Options{})).Summary()
		if got.Verdict != finding.Passed || got.Revisions != want || got.KeyPinned || (got.Findings[finding.Split] > 0) != (want > 2) {
			t.Errorf("%+v: %+v", s, got)
		}
		if bytes.Contains(file, []byte("secret")) || bytes.Contains(file, []byte("oops")) {
			t.Errorf("%+v: the bundle holds what was not chosen", s)
		}
	}
	for _, s := range []prove.Selection{only("nobody"), only("a", "nobody")} {
		if _, err := export(t, site, s, true); fault.ClassOf(err) != fault.Usage {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func TestAgainstTheLedger(t *testing.T) {
	site, log := sample(t)
	file, o := testenv.Must(export(t, site, only("a"), true)), pinned()
	want := func(verdict finding.Verdict, anchored int64, kind finding.Kind) {
		t.Helper()
		if got := testenv.Must(check(t, file, o)).Summary(); got.Verdict != verdict || got.Anchored != anchored || (kind != "") != (got.Findings[kind] > 0) {
			t.Errorf("got %+v, want %s with %d anchored and %q", got, verdict, anchored, kind)
		}
	}
	o.Ledger = site.Ledger
	want(finding.Passed, 2, finding.NotAnchored)
	o.RequireAnchored = true
	want(finding.Failed, 2, finding.NotAnchored)
	log.Anchor()
	want(finding.Passed, 3, "")

	forked := log.Last().Head.Head
	forked.Root[0]++
	site.Publish(ledger.HeadItem(testenv.Must(forked.Sign(site.Signer))))
	want(finding.Failed, 0, finding.Forked)
	o.Ledger = archives.New(t).Ledger
	want(finding.Failed, 0, finding.Missing)
	o.Keys = []string{archives.Key(2).Public}
	want(finding.Failed, 0, finding.WrongKey)
}

func TestNoFlippedBitOrCutPasses(t *testing.T) {
	site := archives.New(t)
	site.Log(0).Seal(reading("a", 0, "1")).Commit()
	file := testenv.Must(export(t, site, only("a"), false))
	for i := range file {
		file[i] ^= 1 << (i % 8)
		if passes(t, file) {
			t.Errorf("byte %d flipped, and the bundle passes", i)
		}
		file[i] ^= 1 << (i % 8)
		if file[i] == '\n' && passes(t, file[:i]) {
			t.Errorf("cut to %d bytes, the bundle passes", i)
		}
	}
	if !passes(t, file) || passes(t, append(file, '\n')) {
		t.Error("the bundle must pass as it is, and not with a byte after it")
	}
}

// mended joins lines, all but the last of a bundle, under a fitting checksum.
func mended(lines []string) []byte {
	sum := sha256.New()
	for _, line := range lines {
		if !strings.HasPrefix(line, `{"station"`) {
			sum.Write([]byte(line))
		}
	}
	return fmt.Appendf(nil, "%s{\"kind\":\"end\",\"sha256\":\"%x\"}\n", strings.Join(lines, ""), sum.Sum(nil))
}

func TestCarefulEdits(t *testing.T) {
	// The header, the log, revision 0 with one record, and revision 1 with two.
	l := slices.Collect(strings.Lines(string(testenv.Must(os.ReadFile(golden)))))[:7]
	edited := func(i int, old, with string) []string {
		return slices.Concat(l[:i], []string{strings.Replace(l[i], old, with, 1)}, l[i+1:])
	}
	if !passes(t, mended(l)) {
		t.Fatal("the bundle fails without an edit")
	}
	for want, lines := range map[string][]string{
		"altered: station a, window 2024-01-01T00:00:00Z, revision 1": edited(6, "2.5", "2.6"),
		"not in the signed log":        edited(2, `mean\":\"1.5`, `mean\":\"1.6`),
		"the profile is not entry 0":   edited(1, "7200000", "3600000"),
		"of another pipeline":          edited(0, "weather", "climate"),
		"out of order":                 slices.Concat(l, l[2:4]),
		"the log is repeated":          slices.Concat(l, l[1:]),
		"no earlier revision":          slices.Concat(l[:2], l[4:]),
		"comes before any log":         slices.Concat(l[:1], l[2:]),
		"missing: the bundle holds no": l[:2],
		"the line is too long":         {l[0], strings.Repeat(" ", 17<<20)},
	} {
		report := testenv.Must(check(t, mended(lines), pinned()))
		if got := fmt.Sprint(report.Findings()); report.Verdict() != finding.Failed || !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
	for class, header := range map[fault.Class]string{fault.Usage: "PK\x03\x04", fault.Unfinished: `{"kind":"bundle","version":3}` + "\n"} {
		if _, err := check(t, []byte(header), pinned()); fault.ClassOf(err) != class {
			t.Errorf("%q: %v", header, err)
		}
	}
}

func TestADamagedPackLeaksNoNeighbor(t *testing.T) {
	site, log := sample(t)
	pack := site.Path(log.Segments[0].Pack)
	_, rest, _ := bytes.Cut(testenv.Must(os.ReadFile(pack)), []byte("\n"))
	if err := os.WriteFile(pack, rest, 0o644); err != nil {
		t.Fatal(err)
	}
	if file, err := export(t, site, only("a"), false); fault.ClassOf(err) != fault.Evidence || bytes.Contains(file, []byte("secret")) {
		t.Errorf("%v with %q", err, file)
	}
}

// Whatever passes under the golden key holds only the golden records.
func FuzzRead(f *testing.F) {
	f.Add(testenv.Must(os.ReadFile(golden)))
	f.Add([]byte(`{"keys":[],"kind":"bundle","pipeline":"a","version":1}` + "\n" + `{"anchored":{"anchor":{"blockTime":"0000-01-01T00:00:00+23:59"}},"kind":"log"}` + "\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if !passes(t, file) {
			return
		}
		for line := range strings.Lines(string(file)) {
			if line = strings.TrimSpace(line); !strings.Contains(line, `"kind":`) && line != reading("a", 0, "1.5") && line != reading("a", 5, "2.5") {
				t.Errorf("passed with %s", line)
			}
		}
	})
}

func TestABundleThatWasSavedAsTextNamesTheCause(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	in := func(e encoding.Encoding) func(string) string {
		return func(text string) string { return testenv.Must(e.NewEncoder().String(text)) }
	}
	for _, c := range []struct {
		cause string
		save  func(string) string
	}{
		{"with CRLF line ends", crlf},
		{"with a byte order mark", in(unicode.UTF8BOM)},
		{"as UTF-16", func(text string) string { return in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))(crlf(text)) }},
		{"as UTF-16", in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM))},
		{"as UTF-16", in(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM))},
		{"as UTF-16", in(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM))},
	} {
		for _, path := range []string{golden, goldenAttested} {
			_, err := check(t, []byte(c.save(string(testenv.Must(os.ReadFile(path))))), pinned())
			expect.Fault(t, err, fault.Usage, c.cause, "sent unchanged")
		}
		_, err := check(t, []byte(c.save(`{"kind":"receipt"}`+"\n")), pinned())
		expect.Fault(t, err, fault.Usage, "this is not a bundle")
	}
}

func TestOnlyAPlainBundleUnderAnUnknownKeyAdvisesOnRotation(t *testing.T) {
	keys := []string{archives.Key(2).Public}
	for path, advises := range map[string]bool{golden: true, goldenAttested: false} {
		file := testenv.Must(os.ReadFile(path))
		f := testenv.Must(check(t, file, verify.Options{Keys: keys, Pinned: true})).Findings()[0]
		expect.Equal(t, "kind", f.Kind, finding.WrongKey)
		expect.Equal(t, f.Detail, strings.Contains(f.Detail, "--attested, or name the archive with --archive"), advises)
		err := checkInLibrary(file, proof.Trust{PublicKeys: keys})
		if err == nil || strings.Contains(err.Error(), "--") || strings.Contains(err.Error(), "if the key was rotated") != advises {
			t.Errorf("%s in the library: %v", path, err)
		}
	}
}
