package lies

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// draft is a log before it is signed.
type draft struct {
	entries        []draftEntry
	first, settled int64
	importing      bool
}

// draftEntry is the next revision of a window, or else a gap.
type draftEntry struct {
	records    []string // that are new in it
	start, end int64
	gap        *format.Gap
}

// drawSource returns records of three stations in two windows, with some duplicates. The second
// window is within the first one's grace, so no record is a boundary.
func drawSource(t *rapid.T) []string {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		return reading(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "station"), rapid.IntRange(117, 122).Draw(t, "minute"), "1")
	}), 2, 12).Draw(t, "source")
}

// windowOf returns the station and the hour, which tell the windows of drawSource apart.
func windowOf(record string) string {
	_, clock, _ := strings.Cut(record, "T")
	return record[:len(`{"station":"a"`)] + clock[:len("01")]
}

// honestDraft seals the source with a cut at the offset cut, and another at its end.
func honestDraft(source []string, cut int) draft {
	d := draft{settled: int64(len(source))}
	for _, part := range [][2]int{{0, cut}, {cut, len(source)}} {
		open := map[string]int{}
		for offset := part[0]; offset < part[1]; offset++ {
			record := source[offset]
			same := func(other string) bool { return windowOf(other) == windowOf(record) }
			if _, found := open[windowOf(record)]; !found {
				open[windowOf(record)] = len(d.entries)
				d.entries = append(d.entries, draftEntry{start: int64(slices.IndexFunc(source, same))})
			}
			e := &d.entries[open[windowOf(record)]]
			e.end = int64(offset)
			if slices.Index(source, record) == offset {
				e.records = append(e.records, record)
			}
		}
	}
	d.entries = slices.DeleteFunc(d.entries, func(e draftEntry) bool { return len(e.records) == 0 })
	return d
}

// mutate makes one change to the draft.
func (d *draft) mutate(t *rapid.T, offsets int) {
	offset := rapid.Int64Range(0, int64(offsets)+2)
	at := rapid.IntRange(0, len(d.entries)-1).Draw(t, "entry")
	e := &d.entries[at]
	switch rapid.SampledFrom([]string{"drop", "thin", "change", "add", "invent", "repeat", "move", "start", "end", "settled", "first", "gap", "importing"}).Draw(t, "mutation") {
	case "drop":
		e.records, e.gap = nil, nil
	case "thin":
		e.records = e.records[min(1, len(e.records)):]
	case "change", "add":
		if len(e.records) > 0 {
			kept := e.records[rapid.IntRange(0, 1).Draw(t, "replaced"):]
			e.records = append(slices.Clone(kept), strings.Replace(e.records[0], `:1,`, `:7,`, 1))
		}
	case "invent":
		start := offset.Draw(t, "start")
		d.entries = slices.Insert(d.entries, at, draftEntry{records: []string{reading("z", at, "1")}, start: start, end: start + offset.Draw(t, "length")})
	case "repeat":
		d.entries = append(d.entries, *e)
	case "move":
		d.entries[0], *e = *e, d.entries[0]
	case "start":
		e.start = min(e.end, offset.Draw(t, "start"))
	case "end":
		e.end = max(e.start, offset.Draw(t, "end"))
	case "settled":
		d.settled = offset.Draw(t, "settled")
	case "first":
		d.first = offset.Draw(t, "first")
	case "gap":
		start := offset.Draw(t, "start")
		reason := rapid.SampledFrom([]format.GapReason{format.GapRetention, format.GapRestarted, format.GapAbandoned, format.GapOversize}).Draw(t, "reason")
		gap := format.Gap{OffsetStart: start, OffsetEnd: start + offset.Draw(t, "length"), Reason: reason, OffsetBase: rapid.Int64Range(0, 1).Draw(t, "base")}
		d.entries = slices.Insert(d.entries, at, draftEntry{gap: &gap})
	case "importing":
		d.importing = true
	}
}

// sign writes the draft into the scene, and returns the records that it holds.
func (d *draft) sign(s *scene) (sealed []string) {
	s.Pending[0].Profile.FirstOffset = d.first
	s.Pending[0] = s.Pending[0].Profile.Entry()
	for _, e := range d.entries {
		if e.gap != nil {
			s.Add(e.gap.Entry(), nil)
		} else if len(e.records) > 0 {
			s.Seal(e.records...).Falsify(func(w *format.Window) { w.OffsetStart, w.OffsetEnd = e.start, e.end })
			sealed = append(sealed, e.records...)
		}
	}
	s.Next, s.Importing = d.settled, d.importing
	s.Commit().Anchor()
	return sealed
}

// admits reports whether a notice says that the log may lack the source's record at offset.
func admits(report *finding.Report, offset, last int64) bool {
	return slices.ContainsFunc(report.Findings(), func(f finding.Finding) bool {
		var start, from, to int64
		if n, _ := fmt.Sscanf(f.Detail, "offsets %d to %d are not settled yet", &from, &to); n == 2 {
			// Records that the log has passed over need a finding of their own.
			return from <= offset && offset <= to && offset > last
		}
		n, _ := fmt.Sscanf(f.Detail, "the log starts at offset %d; the source also has %d to %d", &start, &from, &to)
		return n == 3 && from <= offset && offset <= to || f.Kind == finding.Unsealed && f.Station != ""
	})
}

func TestEveryMutantFailsOrSaysWhatItHides(t *testing.T) {
	t.Parallel()
	testenv.Check(t, func(r *rapid.T) {
		source := drawSource(r)
		d := honestDraft(source, rapid.IntRange(0, len(source)).Draw(r, "cut"))
		mutations := rapid.IntRange(0, 3).Draw(r, "mutations")
		for range mutations {
			d.mutate(r, len(source))
		}
		onKafka := rapid.Bool().Draw(r, "onKafka")
		var report *finding.Report
		var sealed []string
		var err error
		// A subtest ends the scene's broker at once.
		t.Run("", func(t *testing.T) {
			s := newScene(t, truth{lines: source, topic: onKafka})
			sealed = d.sign(s)
			report, err = s.verifySource()
		})
		if objections := objections(report, err); objections != "" {
			if mutations == 0 {
				r.Fatalf("an honest log does not pass: %s", objections)
			}
			return
		}
		last := int64(-1)
		for _, e := range d.entries {
			if len(e.records) > 0 {
				last = max(last, e.end)
			}
		}
		for _, record := range sealed {
			if !slices.Contains(source, record) {
				r.Fatalf("it passed with the invented record %s: %v", record, report.Findings())
			}
		}
		for offset, record := range source {
			if !slices.Contains(sealed, record) && !admits(report, int64(offset), last) {
				r.Fatalf("it passed without the record at offset %d: %v", offset, report.Findings())
			}
		}
	})
}
