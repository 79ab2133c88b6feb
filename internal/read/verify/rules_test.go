package verify_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// lie makes a log, whose entry 0 is pending, say something false.
type lie = func(*archives.Site, *archives.Log)

func falsified(change func(*format.Window)) lie {
	return func(_ *archives.Site, l *archives.Log) {
		l.Seal(reading("a", 0, "1"), reading("a", 1, "2")).Falsify(change)
	}
}

func amended(change func(*format.Window)) lie {
	return func(_ *archives.Site, l *archives.Log) {
		l.Seal(reading("a", 0, "1"), reading("a", 0, "1"), reading("a", 0, "1")).Seal(reading("a", 1, "2")).Falsify(change)
	}
}

func commitment(payload string) format.Payload {
	return format.Payload{Bytes: int64(len(payload)), SHA256: sha256.Sum256([]byte(payload))}
}

// signedPayload commits to the given lines as the window of station a.
func signedPayload(lines ...string) lie {
	return func(_ *archives.Site, l *archives.Log) {
		payload := strings.Join(lines, "\n") + "\n"
		l.Seal(reading("a", 0, "1"), reading("a", 1, "2"))
		l.Pending[1], l.Pack = l.Pending[1].Window.Entry(commitment(payload)), []byte(payload)
	}
}

func signedRejects(count int64, lines ...string) lie {
	return func(_ *archives.Site, l *archives.Log) {
		payload := strings.Join(lines, "\n") + "\n"
		l.Add(format.Rejects{OffsetEnd: 5, RecordCount: count, Reasons: map[record.Reason]int64{record.Tombstone: count}}.Entry(commitment(payload)), []byte(payload))
	}
}

func tombstone(offset int) string { return fmt.Sprintf(`{"offset":%d,"reason":"tombstone"}`, offset) }

func withProfile(change func(*format.ProfileEntry)) lie {
	return func(_ *archives.Site, l *archives.Log) {
		change(l.Pending[0].Profile)
		l.Pending[0] = l.Pending[0].Profile.Entry()
		l.Seal(reading("a", 0, "1"))
	}
}

// Each of these is signed with the right key, and must be found invalid in the given words.
var lies = map[string]lie{
	"entry 0, and no other":   func(_ *archives.Site, l *archives.Log) { l.Pending = nil; l.Seal(reading("a", 0, "1")) },
	"must be the profile":     func(_ *archives.Site, l *archives.Log) { l.Add(l.Pending[0], nil) },
	"profile is that of log":  withProfile(func(p *format.ProfileEntry) { p.Partition = 7 }),
	"before the log's first":  withProfile(func(p *format.ProfileEntry) { p.FirstOffset = 1 }),
	"its profile differs":     func(s *archives.Site, _ *archives.Log) { s.Profile.GraceMillis++; s.Log(1).Commit() },
	"is of topic":             falsified(func(w *format.Window) { w.Topic = "other" }),
	"the profile has no":      falsified(func(w *format.Window) { w.End++ }),
	"do not fit offsets":      falsified(func(w *format.Window) { w.OffsetEnd = 0 }),
	"no earlier revision":     falsified(func(w *format.Window) { w.Revision = 1 }),
	"its record count is 2":   falsified(func(w *format.Window) { w.Records = 1 }),
	"its conflict count is 0": falsified(func(w *format.Window) { w.Conflicts = 1 }),
	"its Merkle root is":      falsified(func(w *format.Window) { w.Root[0]++ }),
	"its aggregates are":      falsified(wrongMean),
	"it is numbered 0":        amended(func(w *format.Window) { w.Revision = 0 }),
	"it is numbered 2":        amended(func(w *format.Window) { w.Revision = 2 }),
	"1 to 3, do not extend":   amended(func(w *format.Window) { w.OffsetStart = 1 }),
	"0 to 2, do not extend":   amended(func(w *format.Window) { w.OffsetEnd = 2 }),
	"no more records":         func(_ *archives.Site, l *archives.Log) { l.Seal(reading("a", 0, "1")).Seal(reading("a", 0, "1")) },
	"lacks the record":        func(_ *archives.Site, l *archives.Log) { dropRecordInAmendment(l, "a") },
	"line 2: the record rep":  signedPayload(reading("a", 0, "1"), reading("a", 0, "1")),
	"belongs before":          signedPayload(reading("a", 1, "2"), reading("a", 0, "1")),
	"is of station b":         signedPayload(reading("a", 0, "1"), reading("b", 1, "2")),
	"is outside the window":   signedPayload(reading("a", 0, "1"), reading("a", 120, "2")),
	"canonical":               signedPayload(reading("a", 0, "1.0"), reading("a", 1, "2")),
	"line 2 is not a reject":  signedRejects(2, tombstone(0), "{}"),
	"line 2 is out of order":  signedRejects(2, tombstone(5), tombstone(0)),
	"count or reasons differ": signedRejects(3, tombstone(0), tombstone(5)),
	"does not count":          signedRejects(2, tombstone(0), `{"offset":5,"reason":"no-time"}`),
	"earlier ones reach":      func(_ *archives.Site, l *archives.Log) { l.Reject("x", "y").Next--; l.Reject("y") },
	"settled falls from 9":    func(_ *archives.Site, l *archives.Log) { l.Next = 9; l.Commit().Next = 8 },
	"settled falls from 7 in": func(_ *archives.Site, l *archives.Log) {
		l.Next = 7
		l.Commit().Anchor().Add(format.Gap{Reason: format.GapRetention}.Entry(), nil)
		l.Next = 6
	},
	"had declared all below 9": func(_ *archives.Site, l *archives.Log) {
		l.Next = 9
		l.Commit().Seal(reading("a", 0, "1")).Falsify(func(w *format.Window) { w.OffsetStart = 8 })
	},
	"offsetBase falls": func(_ *archives.Site, l *archives.Log) {
		l.Add(format.Gap{Reason: format.GapRestarted, OffsetBase: 5}.Entry(), nil)
		l.Add(format.Gap{Reason: format.GapRestarted, OffsetBase: 4}.Entry(), nil)
	},
	"earlier entries have used": func(_ *archives.Site, l *archives.Log) {
		l.Seal(reading("a", 0, "1")).Add(format.Import{SHA256: strings.Repeat("0", 64), Reading: []byte("{}")}.Entry(), nil)
	},
}

func TestSignedLies(t *testing.T) {
	for phrase, tell := range lies {
		t.Run(phrase, func(t *testing.T) {
			t.Parallel()
			site := archives.New(t)
			log := site.Log(0)
			tell(site, log)
			log.Commit().Anchor()
			report := testenv.Must(verify.Run(t.Context(), options(site)))
			if report.Verdict() != finding.Failed || !slices.ContainsFunc(report.Findings(), func(f finding.Finding) bool {
				return f.Kind == finding.Invalid && strings.Contains(f.Detail, phrase)
			}) {
				t.Errorf("findings: %v", report.Findings())
			}
		})
	}
}

func TestWhatIsUnknownIsNotFine(t *testing.T) {
	site, log := stream(t, 1)
	payload := commitment("future\n")
	log.Add(testenv.Must(format.ParseEntry(fmt.Appendf(nil, `{"kind":"future","payloadBytes":%d,"payloadSha256":"%x"}`, payload.Bytes, payload.SHA256[:]))), []byte("future\n"))
	log.Seal(reading("a", 0, "1")).Commit().Anchor()
	check(t, options(site), fault.Unfinished, "not-checked")
	edit(t, site.Path(log.Last().Pack), replace("future", "futurE"))
	check(t, options(site), fault.Evidence, "not-checked", "altered")

	site, log = stream(t, 25)
	edit(t, site.Path(log.ID.SegmentName(2)), carefully(replace(`"version":1`, `"version":2`)))
	check(t, options(site), fault.Unfinished, "not-checked")

	site = archives.New(t)
	log = site.Log(0)
	log.Pending[0] = format.Entry{Raw: []byte(`{"kind":"profile","version":2}`)}
	log.Seal(reading("a", 0, "1")).Commit().Anchor()
	check(t, options(site), fault.Unfinished, "not-checked")
}

func TestSegmentsThatDoNotContinueEachOther(t *testing.T) {
	site, log := stream(t, 5)
	log.Last().Tree.Frontier[0][0]++
	log.Seal(reading("a", 0, "1")).Commit()
	o := options(site)
	o.Ledger = nil
	check(t, o, fault.Evidence, "forked")

	// Numbers are not signed, so a hole can be papered over.
	site, log = stream(t, 15)
	last := site.Path(log.ID.SegmentName(2))
	edit(t, last, carefully(replace(`"segment":2`, `"segment":1`)))
	edit(t, site.Path(log.ID.SegmentName(1)), func(string) string { return read(last) })
	remove(t, last)
	check(t, options(site), fault.Evidence, each(finding.Missing, 5, 10)...)
}
