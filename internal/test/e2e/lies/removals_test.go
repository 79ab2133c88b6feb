package lies

import (
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
)

// The entries of a log from withExcursion.
const coldRevision, hotRevision, otherStation = 2, 4, 3

// withExcursion seals a window of station a, one of b, and then an amendment of a's with an excursion.
func withExcursion(s *scene) {
	s.Seal(reading("a", 0, "4")).Seal(reading("b", 0, "4")).Commit().Seal(reading("a", 1, "11.5"))
}

// removing returns what summarizes a scene, removes what list gives, makes stubs of some entries, and summarizes again.
func removing(removal register.Removal, list func(*scene) register.Removed, stubs ...int64) func(*scene) {
	return func(s *scene) {
		logs := archives.States(s.Log)
		s.site.Register().Start(nil).Summarize(logs).Remove(removal, list(s)).Summarize(logs)
		s.Stub(stubs...)
	}
}

func erasing(change func(*register.Removed), stubs ...int64) func(*scene) {
	return removing(register.Removal{}, func(s *scene) register.Removed {
		removed := archives.Erasure("a", archives.Every, s.Log)
		change(&removed)
		return removed
	}, stubs...)
}

func expiring(before time.Duration) func(*scene) {
	return removing(register.Removal{Before: archives.Start.Add(before)}, func(*scene) register.Removed { return register.Removed{} })
}

func asAnotherStation(r *register.Removed) { r.Station = index.IDOf("z") }

func TestEveryCheckerOfAnArchiveAgainstLiesAboutRemovals(t *testing.T) {
	const byAll = "auditor full replay source"
	for name, l := range map[string]lie{
		"a true erasure":        {afterward: erasing(func(*register.Removed) {}, coldRevision, hotRevision)},
		"an unfinished erasure": {afterward: erasing(func(*register.Removed) {}, coldRevision)},
		"a true expiry":         {afterward: expiring(24 * time.Hour)},
		"a stub without an erasure": {
			afterward: func(s *scene) { s.Stub(hotRevision) }, says: "no erasure in the register", seenBy: byAll,
		},
		"a stub beside an erasure": {
			afterward: erasing(func(*register.Removed) {}, coldRevision, hotRevision, otherStation), says: "no erasure in the register", seenBy: byAll,
		},
		"an erasure of only the revision with the excursion": {
			afterward: erasing(func(r *register.Removed) { r.Logs[0].Windows = r.Logs[0].Windows[1:] }, hotRevision), says: "leaves this one", seenBy: byAll,
		},
		"an erasure that names another station": {
			afterward: erasing(asAnotherStation), says: "names it as something else", seenBy: byAll,
		},
		// Without the checkpoints, that takes the source, the ledger's copies, or an auditor who has cosigned them.
		"the same, once finished": {
			afterward: erasing(asAnotherStation, coldRevision, hotRevision), says: "names it as something else", seenBy: "full replay source",
		},
		"the same, with nothing on the ledger": {
			afterward: func(s *scene) {
				erasing(asAnotherStation, coldRevision, hotRevision)(s)
				s.site.Ledger = local.Open(s.t.TempDir())
			}, says: "the log lacks 2 records", seenBy: "replay source",
		},
		"a payload that is gone beside an expiry": {
			afterward: func(s *scene) { expiring(time.Minute)(s); s.remove(s.Segments[1].Pack) }, says: "is gone", seenBy: byAll,
		},
		"an expiry of a second revision 0": {
			tell:      func(s *scene) { s.Seal(reading("a", 0, "11.5")).Commit().Forget().Seal(reading("a", 1, "4")) },
			afterward: expiring(24 * time.Hour), says: "follows revision 0", seenBy: "auditor full source",
		},
		"an expiry of a window that lacks a record": {
			tell:      func(s *scene) { s.Skip(reading("a", 0, "11.5")).Seal(reading("a", 1, "4")) },
			afterward: expiring(24 * time.Hour), says: "the source gives another checkpoint", seenBy: "replay source",
		},
		"a summary that leaves an erasure uncounted": {
			afterward: func(s *scene) {
				logs := archives.States(s.Log)
				r := s.site.Register().Start(nil).Summarize(logs).Remove(register.Removal{}, archives.Erasure("a", archives.Every, s.Log))
				r.Append(register.Entry{Summary: new(logs.Summary(nil, new(register.Decisions)))}, logs, s.site.Signer)
			}, says: "counts 0 erasures", seenBy: "auditor full source",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if l.tell == nil {
				l.tell = withExcursion
			}
			s := l.stage(t)
			var objecting []string
			for _, checker := range strings.Fields(byAll) {
				objections := checkers[checker](s)
				if objections != "" {
					objecting = append(objecting, checker)
				}
				if checker == "source" && !strings.Contains(objections, l.says) {
					t.Errorf("the objections lack %q:\n%s", l.says, objections)
				}
			}
			expect.Equal(t, "the checkers that object", strings.Join(objecting, " "), l.seenBy)
		})
	}
}

// Nobody signs what a filtered run skips a segment by, so it must say that it did, or else read everything.
func TestAFilteredRunDoesNotPassOverAStubInSilence(t *testing.T) {
	s := lie{tell: func(s *scene) { withExcursion(s); s.Commit().Seal(reading("b", 500, "4")) }}.stage(t)
	receipt := s.options()
	receipt.Ledger = local.Open(t.TempDir())
	s.Stub(hotRevision)
	o := receipt
	o.Ledger, o.Filter = nil, archive.Filter{Station: "a"}
	report, err := verify.Run(t.Context(), o)
	expect.Equal(t, "objections, and notices of what was not read", []any{objections(report, err), report.Summary().Findings[finding.NotRead]}, []any{"", int64(1)})
	o.Ledger, o.RequireAnchored = s.site.Ledger, true
	for name, found := range map[string]string{"a run that requires anchoring": objections(verify.Run(t.Context(), o)), "a receipt": s.checkReceipt(receipt)} {
		if !strings.Contains(found, "no erasure in the register") {
			t.Errorf("%s objects only with %q", name, found)
		}
	}
}
