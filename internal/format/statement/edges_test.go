package statement_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// These examples are where a checker in another language is likeliest to go its own way.
func TestEachEdgeGetsItsVerdict(t *testing.T) {
	testenv.Slow(t)
	checkExamples(t, slices.Concat(wordingEdges, decisionEdges, bundleEdges), "testdata/edges.ndjson")
}

func (s *scene) sealed(records ...string) *scene {
	s.log.Seal(records...).Commit()
	return s.summarize()
}

func readingAt(at, value string) string {
	return fmt.Sprintf(`{"station":%q,"temperature":%s,"time":%q}`, station, value, at)
}

func periodOf(from, to string) statement.Period {
	return statement.Period{From: testenv.Must(time.Parse(time.RFC3339, from)), To: testenv.Must(time.Parse(time.RFC3339, to))}
}

func meanOfTwo(sum string) func(*scene) *statement.Statement {
	return signed(statement.Claims{}, func(f *index.Figures) { f.Records, f.Count, f.Sum = 2, 2, number(sum) })
}

var wordingEdges = []example{
	holds("a name with markup and control characters", `"<img src=x onerror=alert(1)>\n\x00\x7f\u202e\u00a0\"\\é😀\U000e0001"`, func(s *scene) *statement.Statement {
		request := s.request(period(0, 120), statement.Claims{})
		request.Station, request.WithRecords = "<img src=x onerror=alert(1)>\n\x00\x7f\u202e\u00a0\"\\é😀\U000e0001", true
		return s.sealed(archives.Reading(request.Station, 0, "1")).make(request)
	}),
	holds("nanoseconds before 1970", "First at 1969-12-31 23:59:58.999999999 UTC, last at 1969-12-31 23:59:59.00000001 UTC", func(s *scene) *statement.Statement {
		s.sealed(readingAt("1969-12-31T23:59:58.999999999Z", "1e-7"), readingAt("1969-12-31T23:59:59.00000001Z", "1e+21"))
		return s.withRecords(periodOf("1969-12-31T23:45:00Z", "1970-01-01T00:00:00Z"))
	}),
	holds("values in the first year and the last", "Longest gap 3,651,693 days", func(s *scene) *statement.Statement {
		request := s.request(periodOf("0001-01-01T00:00:00Z", "9999-12-31T23:45:00Z"), statement.Claims{})
		request.Station, request.WithRecords = "old", true
		s.sealed(`{"station":"old","temperature":1,"time":"0001-01-01T00:00:01Z"}`).sealed(`{"station":"old","temperature":2,"time":"9998-12-31T23:59:59.5Z"}`)
		return s.make(request)
	}),
	holds("an offset of one minute", "from 2024-01-01 00:00 UTC up to 2024-01-01 02:00 UTC", func(s *scene) *statement.Statement {
		return s.state(periodOf("2024-01-01T00:01:00+00:01", "2023-12-31T02:01:00-23:59"), cold)
	}),
	holds("a gap that is rounded up", "Longest gap 7 minutes 0.001 seconds", signed(statement.Claims{}, func(f *index.Figures) {
		f.Records, f.Count, f.Last, f.LongestGap = 2, 2, record.InstantOf(at(12).Add(1)), index.Gap{Sec: 420, Nsec: 1}
	})),
	holds("the longest gap that can be claimed", "no gap over 104,249,991 days 8 hours 59 minutes 0.991 seconds", over(statement.Claims{MaxGapMillis: format.MaxNumber}, 0, 120)),
	holds("a gap of a second more", "no gap over 1 hour 1 second ", over(statement.Claims{MaxGapMillis: 3_601_000}, 0, 120)),
	holds("an admission without a claim", "These are the figures", over(statement.Claims{AllowExcluded: true}, 0, 120)),
	holds("a mean that is rounded to even", "mean -0.000002,", meanOfTwo("-0.000005")),
	holds("a mean that is rounded up to zero", "mean 0,", meanOfTwo("-0.000001")),
	holds("the highest count", "1,099,511,627,775 records", signed(statement.Claims{}, func(f *index.Figures) { f.Records = 1<<40 - 1 })),
	holds("a removed slot without a claim", "were removed: 1", signed(statement.Claims{}, func(f *index.Figures) { *f = index.Figures{Removed: 1} })),
	fails("a count above the highest", misfit, signed(statement.Claims{}, func(f *index.Figures) { f.Records = 1 << 40 })),
	fails("more conflicts than values", misfit, signed(statement.Claims{}, func(f *index.Figures) { f.Conflicts = 2 })),
	fails("more exclusions than records", misfit, signed(statement.Claims{}, func(f *index.Figures) { f.Excluded = 1 })),
	fails("more removed slots than a node has", misfit, signed(statement.Claims{}, func(f *index.Figures) { f.Removed = 2 })),
	fails("a gap that is longer than its values are apart", misfit, signed(statement.Claims{}, func(f *index.Figures) { f.LongestGap = index.Gap{Nsec: 1} })),
	fails("an empty node with a salt", misfit, edited(func(_ *scene, s *statement.Statement) { s.Nodes[5].Salt = s.Nodes[0].Salt })),
	fails("values without a count", misfit, signedThen(func(f *index.Figures) { *f = index.Figures{Records: 1} }, func(n *statement.Node) {
		n.Values = &statement.Values{First: at(5), Last: at(5)}
	})),
}

func signedThen(change func(*index.Figures), edit func(*statement.Node)) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		made := s.sign(statement.Claims{}, change)
		edit(&made.Nodes[0])
		return made
	}
}

// everyStep returns the whole register as an excerpt, whether or not it keeps the rules.
func (s *scene) everyStep() attestation.Excerpt {
	var hashes []tlog.Hash
	stored := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
		for _, i := range indexes {
			found = append(found, hashes[i])
		}
		return found, nil
	})
	x := attestation.Excerpt{Summary: s.register.Last().Head.Size}
	for i, segment := range s.register.Segments {
		step := register.Step{Segment: segment.Stored()}
		step.Segment.Logs = nil
		hashes = append(hashes, testenv.Must(tlog.StoredHashes(int64(i), []byte(step.Segment.Entry), stored))...)
		if i > 0 {
			step.Path = format.Path(testenv.Must(tlog.ProveTree(int64(i+1), int64(i), stored)))
		}
		x.Steps = append(x.Steps, step)
	}
	return x
}

// resummarized has the operator sign the scene's summary again, with a change. The statement has every step.
func resummarized(change func(*scene, *register.Summary)) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		made, summary := s.state(period(0, 120), statement.Claims{}), *s.register.Last().Entry.Summary
		change(s, &summary)
		s.register.Append(register.Entry{Summary: &summary}, archives.States(s.log), s.site.Signer)
		made.Register = s.everyStep()
		return made
	}
}

// pointingAt has the next entry name the given one as the last decision.
func pointingAt(decision int64) func(*scene) *statement.Statement {
	return resummarized(func(s *scene, _ *register.Summary) { s.register.Last().Entry.Decision = decision })
}

func withCorrection(edit func(steps []register.Step)) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		made := s.corrected().state(period(0, 120), cold)
		made.Register = s.everyStep()
		edit(made.Register.Steps)
		return made
	}
}

var decisionEdges = []example{
	holds("a step of every kind", "stayed between", withCorrection(func([]register.Step) {})),
	fails("a correction without its records", "list of records", withCorrection(func(steps []register.Step) { steps[3].Segment.Records = nil })),
	fails("a correction with another record", "list of records", withCorrection(func(steps []register.Step) { steps[3].Segment.Records[0].Hash[0]++ })),
	fails("a summary with records", "list of records", withCorrection(func(steps []register.Step) { steps[4].Segment.Records = steps[3].Segment.Records })),
	holds("a step that indexes for zero knowledge", "stayed between", func(s *scene) *statement.Statement {
		made := s.forZK().state(period(0, 120), cold)
		made.Register = s.everyStep()
		return made
	}),
	holds("a summary that names the last decision", "These are the figures", pointingAt(1)),
	fails("a summary that forgets the last decision", "which is not so", pointingAt(0)),
	fails("a summary that takes a summary for a decision", "which is not so", pointingAt(2)),
	fails("a summary that takes itself for a decision", "which is not so", pointingAt(3)),
	fails("a summary with fewer than no gaps", "its counts", resummarized(func(_ *scene, summary *register.Summary) { summary.Gaps = -1 })),
	fails("a summary with more rejects than can be counted", "its counts", resummarized(func(_ *scene, summary *register.Summary) { summary.Rejects = 1 << 53 })),
	fails("a lost key", "without the outgoing key's signature", func(s *scene) *statement.Statement {
		made := s.state(period(0, 120), cold)
		s.register.HandOver(archives.States(s.log), archives.Key(2), true)
		made.Register = s.summarize().everyStep()
		return made
	}),
	holds("records with a correction of another field", "corrections exclude: 0", func(s *scene) *statement.Statement {
		s.register.Correct(register.Correction{Field: "humidity"}, excursion)
		made := s.summarize().withRecords(period(240, 270))
		made.Register = s.everyStep()
		return made
	}),
	holds("records that two corrections exclude", "Of those, 2 by entry 5", func(s *scene) *statement.Statement {
		s.corrected().register.Correct(register.Correction{Field: field}, excursion, archives.Reading(station, 260, "5"), archives.Reading(station, 215, "-999"))
		return s.summarize().withRecords(period(210, 270))
	}),
	holds("records that a later edition supersedes", "Of those, 1 by entry 3", func(s *scene) *statement.Statement {
		s.register.Correct(register.Correction{Superseded: true}, excursion)
		return s.summarize().withRecords(period(240, 270))
	}),
	holds("records with a correction after the summary", "corrections exclude: 0", func(s *scene) *statement.Statement {
		made := s.withRecords(period(240, 270))
		made.Register = s.corrected().everyStep()
		made.Register.Summary = 3
		return made
	}),
	fails("records with an undoing and not its correction", "which is no correction of that", func(s *scene) *statement.Statement {
		s.corrected().register.Correct(register.Correction{Undoes: 3}, excursion)
		made := s.summarize().withRecords(period(240, 270))
		made.Register = s.excerpt(7, 6)
		return made
	}),
}

// rebundled edits the parts of a bundle, each a line with any payload, and makes its checksum fit. The parts are the
// header, the log, the first window, the second, and the first one's amendment.
func rebundled(edit func(s *scene, parts []string) []string) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		made := s.sealed(archives.Reading(station, 5, "4")).withRecords(period(0, 240))
		var parts []string
		for line := range strings.Lines(made.Bundle) {
			if strings.HasPrefix(line, `{"station"`) {
				parts[len(parts)-1] += line
			} else {
				parts = append(parts, line)
			}
		}
		parts = edit(s, parts[:len(parts)-1])
		lines := sha256.New()
		for _, part := range parts {
			lines.Write([]byte(part[:strings.Index(part, "\n")+1]))
		}
		made.Bundle = fmt.Sprintf("%s{\"kind\":\"end\",\"sha256\":\"%x\"}\n", strings.Join(parts, ""), lines.Sum(nil))
		return made
	}
}

func keeping(order ...int) func(*scene) *statement.Statement {
	return rebundled(func(_ *scene, parts []string) (kept []string) {
		for _, i := range order {
			kept = append(kept, parts[i])
		}
		return kept
	})
}

// anchoredAt says that the log's head is anchored, with a segment's head and the anchor's own word for its size.
func anchoredAt(segment, headSize int) func(*scene) *statement.Statement {
	return rebundled(func(s *scene, parts []string) []string {
		anchor := fmt.Sprintf(`{"block":1,"blockTime":"2024-02-01T00:00:00Z","headSize":%d,"ledger":"local","txId":"00"}`, headSize)
		parts[1] = fmt.Sprintf(`{"anchored":{"anchor":%s,"head":%s,"path":[]},%s`, anchor, format.Canonical(s.log.Segments[segment].Head.Note), parts[1][1:])
		return parts
	})
}

func bundleEdited(edit func(string) string) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		made := s.withRecords(period(0, 120))
		made.Bundle = edit(made.Bundle)
		return made
	}
}

// falsified has the operator sign a false checkpoint. The bundle is added by hand, since prove.Statement would refuse it.
func falsified(change func(*format.Window)) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		s.log.Seal(archives.Reading(station, 400, "5"), archives.Reading(station, 401, "5")).Falsify(change).Commit()
		made := s.summarize().state(period(390, 405), statement.Claims{})
		selection := prove.Selection{Filter: archive.Filter{Station: station, From: &made.From, To: &made.To}}
		selection.Found = testenv.Must(selection.Find(s.t.Context(), s.site.Catalog))
		defer selection.Found.Close()
		testenv.Must(selection.Attest(s.t.Context(), s.site.Catalog.Register(), nil))
		var bundle strings.Builder
		testenv.Must(prove.Bundle(s.t.Context(), &bundle, s.site.Catalog, selection, nil))
		made.Bundle = bundle.String()
		return made
	}
}

var bundleEdges = []example{
	holds("records with an amendment", "16 values in 17 records", keeping(0, 1, 2, 3, 4)),
	fails("records without the amendment", "some are left out", keeping(0, 1, 2, 3)),
	fails("records without the revision before the amendment", "revision", keeping(0, 1, 3, 4)),
	fails("records out of order", "out of order", keeping(0, 1, 3, 2, 4)),
	fails("records whose log is repeated", "repeated", keeping(0, 1, 2, 3, 4, 1, 2)),
	fails("records without a log", "log", keeping(0, 2, 3, 4)),
	fails("records without a window", "no window", keeping(0, 1)),
	holds("records with an anchor", "holds all of these records", anchoredAt(1, 8)),
	fails("records with another head's anchor", "another head", anchoredAt(1, 7)),
	fails("records whose anchored head has no proof", "said to be anchored", anchoredAt(0, 7)),
	fails("records without links", "link", rebundled(func(_ *scene, parts []string) []string {
		parts[1] = strings.Replace(parts[1], `"links":[[],`, `"links":[`, 1)
		return parts
	})),
	fails("records whose head another key signed", "key", rebundled(func(_ *scene, parts []string) []string {
		parts[1] = strings.Replace(parts[1], "— epochseal ", "— stranger ", 1)
		return parts
	})),
	fails("records that are cut short", "ends early", bundleEdited(func(bundle string) string { return bundle[:len(bundle)-1] })),
	fails("records with bytes after their end", "bytes follow", bundleEdited(func(bundle string) string { return bundle + "\n" })),
	fails("records that are no bundle", "bundle", bundleEdited(func(string) string { return "all is well\n" })),
	fails("records whose checkpoint has other aggregates", "aggregates", falsified(func(w *format.Window) { w.Aggregates = []byte(`{"temperature":{"count":0}}`) })),
	fails("records that do not fit their offsets", "do not fit", falsified(func(w *format.Window) { w.OffsetEnd-- })),
	holds("records in two logs, of which one is in both", "3 values share their instant", func(s *scene) *statement.Statement {
		other := s.site.Log(1).Seal(excursion, archives.Reading(station, 260, `"6.50"`), archives.Reading(station, 245, "null")).Commit()
		s.register.Summarize(archives.States(s.log, other))
		return s.withRecords(period(240, 255, 270))
	}),
}
