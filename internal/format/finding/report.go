package finding

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/messages"
)

// A report counts all findings, but keeps only so many of each kind.
const (
	maxKeptProblems = 1000
	maxKeptNotices  = 25
	maxDetailBytes  = 2000
	// maxMappedBytes bounds the notices of distinct mappings and schemas.
	maxMappedBytes = 16 << 20
)

// Verdict is the outcome of a run.
type Verdict string

// The verdicts.
const (
	Passed     Verdict = "passed"
	Failed     Verdict = "failed"
	Incomplete Verdict = "incomplete" // nothing failed, but something was not checked
)

// Report is what a run found. A further check, such as one against the source, reads Logs
// and calls Add. Its methods are safe for concurrent use.
type Report struct {
	Pipeline string
	// Ledger is the kind of ledger that was read, or empty.
	Ledger string
	// Tip is how far that ledger went, and LedgerLags is set if it may have later blocks.
	Tip        *messages.Tip
	LedgerLags bool
	KeyPinned  bool
	Logs       []LogReport
	// Vouchers are those who vouch beside the operator. SummaryTime is that of a summary that covers
	// everything, or zero. RegisterHead is the newest that was checked, or empty.
	Vouchers     []messages.Voucher
	SummaryTime  time.Time
	RegisterHead string
	Index        IndexReport

	unfinished error // the error that ended the check early

	mu          sync.Mutex
	kept        map[Kind][]Finding
	counts      map[Kind]int64
	severity    map[Severity]int64
	alike       map[string]int64 // how many findings each Alike has
	mappedBytes int
	conflicts   map[windowID]int64 // only of windows that have any
}

// IndexReport names the summary whose index a run has recomputed. It has no fields if there is no index.
type IndexReport struct {
	Entry  int64    `json:"entry"`
	Fields []string `json:"fields"`
}

// LogReport is the state of a log that a run looked at. The archive may have grown since.
type LogReport struct {
	ID       format.LogID
	Head     format.SignedHead
	Segments int64
	// Profile is nil if entry 0 is unusable.
	Profile *format.ProfileEntry
	Totals
}

// Totals counts what was looked at.
type Totals struct {
	Windows   int64 `json:"windows"`
	Revisions int64 `json:"revisions"`
	// Records and Conflicts are those of the latest revisions.
	Records   int64 `json:"records"`
	Conflicts int64 `json:"conflicts"`
	Rejects   int64 `json:"rejects"`
	// Anchored counts the revisions under a confirmed head.
	Anchored int64 `json:"anchored"`
	// Expired and Erased count removed windows, which the counts above leave out.
	Expired int64 `json:"expired,omitzero"`
	Erased  int64 `json:"erased,omitzero"`
}

// Add records a finding.
func (r *Report) Add(f Finding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.kept == nil {
		r.kept, r.counts, r.severity = map[Kind][]Finding{}, map[Kind]int64{}, map[Severity]int64{}
	}
	if f.Alike != "" {
		var omitted bool
		if f, omitted = r.addMapped(f); !omitted {
			return
		}
	}
	r.counts[f.Kind]++
	r.severity[f.Severity]++
	if n := len(r.kept[f.Kind]); n < maxKeptNotices || n < maxKeptProblems && (f.Severity != Notice || f.Kind == Gap || f.Kind == Expired || f.Kind == Erased || f.Kind == Afresh) {
		if len(f.Detail) > maxDetailBytes {
			f.Detail = strings.ToValidUTF8(f.Detail[:maxDetailBytes], "") + "…"
		}
		r.kept[f.Kind] = append(r.kept[f.Kind], f)
	}
}

// addMapped keeps one notice of each mapping or schema, in full: an operator could otherwise hide a program that alters
// values behind harmless ones, or behind its own length. If there is no room, it returns the finding that says so.
func (r *Report) addMapped(f Finding) (_ Finding, omitted bool) {
	if r.alike[f.Alike] == 0 {
		if r.mappedBytes+len(f.Detail) > maxMappedBytes {
			return Newf(NotChecked, format.LogID{}, "there are more mappings and schemas than can be shown; read them with `epochseal cat --mappings`"), true
		}
		if r.alike == nil {
			r.alike = map[string]int64{}
		}
		r.kept[f.Kind], r.mappedBytes = append(r.kept[f.Kind], f), r.mappedBytes+len(f.Detail)
		r.counts[f.Kind]++
		r.severity[f.Severity]++
	}
	r.alike[f.Alike]++
	return f, false
}

// AddError records the finding that err amounts to. It returns any other error.
func (r *Report) AddError(log format.LogID, err error) error {
	f, ok := FromError(log, err)
	if !ok {
		return err
	}
	r.Add(f)
	return nil
}

// Finish records the error that ended the check, if any, and returns it. After an error the
// verdict is never Passed.
func (r *Report) Finish(err error) error {
	r.unfinished = err
	return err
}

// Findings returns the findings that were kept, the worst first.
func (r *Report) Findings() []Finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := slices.Concat(slices.Collect(maps.Values(r.kept))...)
	for i := range all {
		if more := r.alike[all[i].Alike] - 1; more > 0 {
			all[i].Detail += fmt.Sprintf(" (and the same in %s)", text.Count(more, "more entry"))
		}
	}
	slices.SortFunc(all, Finding.compare)
	return all
}

// Verdict returns the outcome of the findings so far.
func (r *Report) Verdict() Verdict {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.severity[Failure] > 0:
		return Failed
	case r.severity[Unchecked] > 0 || r.unfinished != nil:
		return Incomplete
	}
	return Passed
}

// Err returns nil for Passed, and otherwise an error whose class is the exit status.
func (r *Report) Err() error {
	switch r.Verdict() {
	case Failed:
		return fault.Evidencef("the evidence does not hold")
	case Incomplete:
		return fault.Haltf("not everything could be checked")
	}
	return nil
}

// Summary is the last line of a report.
type Summary struct {
	Kind     string  `json:"kind"` // "summary"
	Verdict  Verdict `json:"verdict"`
	Pipeline string  `json:"pipeline"`
	Logs     int     `json:"logs"`
	Totals
	KeyPinned bool `json:"keyPinned"`
	// Ledger is the kind of ledger that was read, or NoLedger.
	Ledger string        `json:"ledger"`
	Tip    *messages.Tip `json:"tip,omitzero"`
	messages.Trust
	Index *IndexReport `json:"indexed,omitzero"`
	// Findings counts each kind, and Omitted those that were counted but not kept.
	Findings map[Kind]int64 `json:"findings"`
	Omitted  int64          `json:"omitted"`

	// disagreeing is what people are shown as conflicts, whereas Totals.Conflicts counts all shared instants.
	disagreeing int64
}

// NoLedger is Summary.Ledger if none was read.
const NoLedger = "none"

// Summary returns the report's verdict and counts.
func (r *Report) Summary() Summary {
	s := Summary{Kind: "summary", Verdict: r.Verdict(), Pipeline: r.Pipeline, Logs: len(r.Logs), KeyPinned: r.KeyPinned, Ledger: cmp.Or(r.Ledger, NoLedger), Tip: r.Tip}
	if s.Verdict == Passed {
		s.Trust = r.trust()
	}
	if len(r.Index.Fields) > 0 {
		s.Index = &r.Index
	}
	for _, l := range r.Logs {
		s.Totals = Totals{
			s.Windows + l.Windows, s.Revisions + l.Revisions, s.Records + l.Records,
			s.Conflicts + l.Conflicts, s.Rejects + l.Rejects, s.Anchored + l.Anchored, s.Expired + l.Expired, s.Erased + l.Erased,
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, count := range r.conflicts {
		s.disagreeing += count
	}
	s.Findings = maps.Clone(r.counts)
	for kind, count := range r.counts {
		s.Omitted += count - int64(len(r.kept[kind]))
	}
	return s
}

// String returns the summary for people.
func (s Summary) String() string {
	scope := []string{text.Count(s.Windows, "window"), text.Count(s.Records, "record")}
	for _, extra := range []struct {
		n    int64
		noun string
	}{{s.Revisions - s.Windows, "amendment"}, {s.disagreeing, "conflict"}, {s.Rejects, "reject"}} {
		if extra.n > 0 {
			scope = append(scope, text.Count(extra.n, extra.noun))
		}
	}
	looked := fmt.Sprintf("%s in %s of pipeline %s", strings.Join(scope, ", "), text.Count(s.Logs, "log"), s.Pipeline)
	if s.Expired > 0 {
		looked += fmt.Sprintf(", beside the checkpoints of %s", text.Count(s.Expired, "expired window"))
	}
	if s.Erased > 0 {
		looked += fmt.Sprintf(", without %s", text.Count(s.Erased, "erased window"))
	}
	if s.Verdict == Passed {
		return fmt.Sprintf("PASSED: %s; %s.", looked, s.anchoring())
	}
	return fmt.Sprintf("%s: %s. Looked at %s.", strings.ToUpper(string(s.Verdict)), s.counts(), looked)
}

// counts lists how many findings there are of each kind.
func (s Summary) counts() string {
	var found []string
	for _, kind := range slices.Sorted(maps.Keys(s.Findings)) {
		found = append(found, fmt.Sprintf("%d %s", s.Findings[kind], kind.label()))
	}
	return strings.Join(found, ", ")
}

func (s Summary) anchoring() string {
	switch {
	case s.Ledger == NoLedger:
		return "anchoring not checked"
	case s.Anchored < s.Revisions:
		return text.Count(s.Revisions-s.Anchored, "checkpoint") + " not yet anchored"
	case s.Findings[NotAnchored] > 0:
		return "some entries not yet anchored"
	case s.Ledger == format.LocalLedger:
		return "all anchored on the local ledger"
	}
	return "all anchored on MultiChain"
}
