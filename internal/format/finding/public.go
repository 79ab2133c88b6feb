package finding

import (
	"cmp"
	"fmt"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/messages"
)

// Public returns the outcome of a check as the public packages return it. Report is nil if the
// check could not start, and err is what ended it. The error is nil only if the check passed.
func Public(report *Report, err error) (messages.Report, error) {
	if report == nil {
		return messages.Report{Outcome: messages.Unchecked, Ledger: NoLedger}, fault.Public(err)
	}
	s := report.Summary()
	public := messages.Report{
		Outcome:  map[Verdict]messages.Outcome{Passed: messages.Passed, Failed: messages.Failed, Incomplete: messages.Unchecked}[s.Verdict],
		Pipeline: s.Pipeline, Ledger: s.Ledger, Tip: s.Tip, Omitted: s.Omitted, Trust: s.Trust,
		Windows: s.Windows, Revisions: s.Revisions, Records: s.Records, Conflicts: s.Conflicts, Rejects: s.Rejects, Anchored: s.Anchored,
		Expired: s.Expired, Erased: s.Erased,
	}
	if s.Verdict == Passed {
		public.RegisterHead = report.RegisterHead
	}
	for _, f := range report.Findings() {
		public.Findings = append(public.Findings, messages.ReportFinding{
			Finding:  messages.Finding{Kind: string(f.Kind), Detail: cmp.Or(f.libraryDetail, f.Detail)},
			Severity: string(f.Severity), Origin: f.Origin, Object: f.Object, Station: f.Station, WindowStart: f.WindowStart, Index: f.Index,
		})
	}
	// A failure outweighs whatever ended the check early.
	if s.Verdict == Failed || err == nil && s.Verdict != Passed {
		err = fmt.Errorf("%w: %s", report.Err(), s.counts())
	}
	return public, fault.Public(err)
}
