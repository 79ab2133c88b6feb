package lies

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/read/cosigner"
	"github.com/epochseal/epochseal/internal/read/recompute"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/natstest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

// pinned is the only key that the checkers have from elsewhere than the archive.
var pinned = archives.Key(1).Public

// checkers are all the ways to check evidence. Each returns its objections, or "" if it passed.
// Those that take a part look at station a. The browser is checked by its own tests, with the
// receipts that TestEveryCheckerAgainstEveryLie keeps for it.
var checkers = map[string]func(*scene) string{
	"full": func(s *scene) string { return objections(verify.Run(s.t.Context(), s.options())) },
	"filtered": func(s *scene) string {
		o := s.options()
		o.Filter = archive.Filter{Station: "a"}
		return objections(verify.Run(s.t.Context(), o))
	},
	"source": func(s *scene) string { return objections(s.verifySource()) },
	"replay": func(s *scene) string {
		report := new(finding.Report)
		_, err := recompute.Archived(s.t.Context(), s.source, report)
		return objections(report, err)
	},
	"auditor": audit,
	"receipt": func(s *scene) string { return s.checkReceipt(s.offline()) },
	"bundle":  func(s *scene) string { return s.checkBundle(s.offline()) },
}

func (s *scene) checkReceipt(o verify.Options) string {
	data := s.receipt()
	if data == nil {
		return ""
	}
	checked, err := verify.Receipt(s.t.Context(), testenv.Must(receipt.Read(bytes.NewReader(data))), o)
	return objections(checked.Report, err)
}

func (s *scene) checkBundle(o verify.Options) string {
	data := s.bundle()
	if data == nil {
		return ""
	}
	return objections(verify.Bundle(s.t.Context(), bytes.NewReader(data), int64(len(data)), o))
}

func (s *scene) offline() verify.Options {
	return verify.Options{Keys: []string{pinned}, Pinned: true}
}

func (s *scene) options() verify.Options {
	return verify.Options{Catalog: s.site.Catalog, Ledger: s.site.Ledger, Keys: []string{pinned}, Pinned: true}
}

func (s *scene) verifySource() (*finding.Report, error) {
	report, err := verify.Run(s.t.Context(), s.options())
	if err == nil {
		_, err = recompute.Verified(s.t.Context(), s.source, report)
	}
	return report, err
}

func objections(report *finding.Report, err error) string {
	var lines []string
	for _, f := range report.Findings() {
		if f.Severity != finding.Notice {
			lines = append(lines, f.Error())
		}
	}
	// A selection of no windows is a usage error, which says nothing about the evidence.
	if err != nil && fault.ClassOf(err) != fault.Usage {
		lines = append(lines, err.Error())
	}
	return strings.Join(lines, "\n")
}

func audit(s *scene) (objections string) {
	config := actors.AuditConfig{
		NATS: natstest.Start(s.t).Address, Archive: s.site.Path(""), Ledger: s.site.Dir + "/ledger",
		PublicKeys: []string{pinned}, UntilEnd: true, Logger: natstest.Quiet,
	}
	var runs [2]string
	for i := range runs {
		for verdict, err := range actors.Audit(s.t.Context(), config) {
			expect.NoError(s.t, err)
			if verdict.Outcome != messages.Passed {
				runs[i] += fmt.Sprintln(verdict.Findings)
			}
		}
	}
	expect.Equal(s.t, "the objections after a restart", runs[1], runs[0])
	return runs[0]
}

// requireCosignedOnlyIfTrue has an auditor check the archive, with a true summary if it has no register.
// The auditor must object exactly to what does not pass without the ledger.
func (s *scene) requireCosignedOnlyIfTrue() {
	if testenv.Must(s.site.Catalog.Register().Size(s.t.Context(), 0)) == 0 {
		var logs register.Logs
		for _, id := range testenv.Must(s.site.Catalog.Logs(s.t.Context())) {
			state := register.EmptyLog(id)
			for segment, err := range s.site.Catalog.Log(id).Segments(s.t.Context(), 0) {
				expect.NoError(s.t, err)
				state = state.After(segment)
			}
			logs = append(logs, state)
		}
		s.site.Register().Start(nil).Summarize(logs)
	}
	key := filepath.Join(s.t.TempDir(), "auditor.key")
	testenv.Must(keyfile.GenerateAuditor(key, "acme"))
	auditor := testenv.Must(cosigner.Open(cosigner.Config{Catalog: s.site.Catalog, Pinned: testenv.Must(trust.New(pinned)), KeyPath: key}))
	defer auditor.Close()
	o := s.options()
	o.Ledger = nil
	_, refusal := auditor.Cosign(s.t.Context(), cosigner.Verified{})
	if found := objections(verify.Run(s.t.Context(), o)); (found == "") != (refusal == nil || errors.Is(refusal, cosigner.ErrNotYet)) {
		s.t.Errorf("the cosigner says %v, and verify says %q", refusal, found)
	}
}

// stage tells the lie twice: once to learn what its source holds, and then about that source.
func (l lie) stage(t *testing.T) *scene {
	if l.truth.lines == nil {
		rehearsal := newScene(t, truth{salted: l.truth.salted})
		l.tell(rehearsal)
		l.truth.lines = slices.Concat(rehearsal.Source, l.alsoInSource)
	}
	s := newScene(t, l.truth)
	l.tell(s)
	s.Commit().Anchor()
	if l.afterward != nil {
		l.afterward(s)
	}
	return s
}

func TestEveryCheckerAgainstEveryLie(t *testing.T) {
	var receipts sync.Map
	t.Run("lies", func(t *testing.T) {
		for name, l := range table {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := l.stage(t)
				var objecting []string
				for checker, check := range checkers {
					objections := check(s)
					if objections != "" {
						objecting = append(objecting, checker)
					}
					if checker == "source" && !strings.Contains(objections, l.says) {
						t.Errorf("the objections lack %q:\n%s", l.says, objections)
					}
				}
				expect.Equal(t, "the checkers that object", slices.Sorted(slices.Values(objecting)), slices.Sorted(strings.FieldsSeq(l.seenBy)))
				if data := s.receipt(); data != nil {
					// With the ledger and the archive, a proof shows all that a filtered run does.
					for _, objections := range []string{s.checkReceipt(s.options()), s.checkBundle(s.options())} {
						expect.Equal(t, "a proof objects, given the archive", objections != "", slices.Contains(objecting, "filtered"))
					}
					receipts.Store(name, data)
				}
				s.requireCosignedOnlyIfTrue()
			})
		}
	})
	var all bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if data, made := receipts.Load(name); made {
			r := testenv.Must(receipt.Read(bytes.NewReader(data.([]byte))))
			line := map[string]any{"name": name, "holds": !strings.Contains(table[name].seenBy, "receipt"), "receipt": r}
			all.Write(append(testenv.Must(json.Marshal(line, json.Deterministic(true))), '\n'))
		}
	}
	if !t.Failed() {
		testenv.Golden(t, "testdata/receipts.ndjson", all.Bytes())
	}
}
