package verify

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/messages"
)

// Statement checks a statement by itself, and then against the ledger and the archive of o, where it has them. It
// trusts the key that the statement starts with, unless keys are pinned. The certificate counts only if the report has passed.
// Only a zero-knowledge statement needs the verifier.
func Statement(ctx context.Context, s *statement.Statement, verifier statement.Verifier, o Options) (messages.Certificate, *finding.Report, error) {
	if !o.Pinned {
		o.Keys = s.Register.StatedKeys()
	}
	r := newRun(o)
	proven, err := r.checkStatement(ctx, s, verifier)
	if err = r.report.Finish(err); proven == nil {
		return messages.Certificate{}, r.report, err
	}
	return proven.Vouched(r.report.Summary().Trust), r.report, err
}

func (r *run) checkStatement(ctx context.Context, s *statement.Statement, verifier statement.Verifier) (*statement.Proven, error) {
	if err := r.trustKeys(); err != nil {
		return nil, err
	}
	pipeline := s.Pipeline
	if profile.CheckName(pipeline) == nil {
		if err := r.readChain(ctx, pipeline); err != nil {
			return nil, err
		}
	}
	proven, err := s.Check(ctx, r.keys, verifier)
	if err != nil {
		return nil, r.report.AddError(format.LogID{}, err)
	}
	if err := r.startProof(ctx, pipeline); err != nil {
		return proven, err
	}
	x := &excerpt{run: r}
	x.Register(proven.Register)
	required := r.Require
	if r.archiveIsEvidence() {
		if proven.Recomputed, err = x.recompute(ctx, s); err != nil {
			return proven, err
		}
		x.noteOutdated(ctx, s, proven)
		required.Heads = nil
	}
	required.JudgeProof(proven.Register, r.report)
	if r.Ledger != nil {
		err = x.findAnchor(ctx)
	}
	return proven, err
}

// noteOutdated tells what the archive has come to know of the period since the statement's summary. The statement is no
// less true of that summary, so this is a notice, and may rest on the nodes that the archive has stored.
func (x *excerpt) noteOutdated(ctx context.Context, s *statement.Statement, proven *statement.Proven) {
	history, err := x.Catalog.Register().History(ctx)
	if err != nil || history.Size() <= proven.Register.Summary.Head.Size {
		return // The check of the archive has reported a register that cannot be read.
	}
	note := func(detail string, args ...any) {
		x.report.Add(finding.Newf(finding.Outdated, format.LogID{}, detail, args...))
	}
	switch same, reasons, err := prove.Restate(ctx, x.Catalog, s, x.keys); {
	case errors.Is(err, prove.ErrRemovedSince):
		note("records of the period have been removed since, so the archive's newest summary can neither confirm nor refute the statement")
	case err != nil:
		note("the archive has later summaries, with which the statement cannot be compared: %v", err)
	case reasons != nil:
		note("BY THE ARCHIVE'S NEWEST SUMMARY THE CLAIM IS FALSE: %s", strings.Join(reasons, "; "))
	case !same:
		note("the archive's newest summary has other figures for the period; ask for a new statement")
	}
}

// recompute verifies the whole archive, with the index of the statement's summary in place of the newest.
// It reports whether the archive still has all records of the period.
func (x *excerpt) recompute(ctx context.Context, s *statement.Statement) (whole bool, _ error) {
	o := Options{Catalog: x.Catalog, Ledger: x.Ledger, Keys: x.Keys, Pinned: x.Pinned, Progress: x.Progress, statement: x.attested.Summary, stated: s}
	o.Require.Heads = append(slices.Clip(x.Require.Heads), x.attested.History.Newest.Head.Head)
	report, err := Run(ctx, o)
	for _, f := range report.Findings() {
		if f.Severity != finding.Notice || f.Kind == finding.NotRecomputed {
			x.report.Add(f)
		}
	}
	return report.Summary().Findings[finding.NotRecomputed] == 0, err
}

// findAnchor compares the statement's register with its heads on the ledger, and looks for one that covers the summary.
func (x *excerpt) findAnchor(ctx context.Context) error {
	scan := x.newScan(x.keys, x.history())
	scan.Skip = func(ledger.Sighting) bool { return true }
	if err := scan.run(ctx, func(ledger.Sighting) {}); err != nil {
		return err
	}
	// Without the archive, only a head that the statement shows is known to extend its summary.
	covers := func(anchored anchoredRegister) bool {
		return anchored.head.Size >= x.attested.Summary.Head.Size && (x.archiveIsEvidence() || slices.Contains(x.attested.Heads, anchored.head))
	}
	x.compareRegisterHeads(scan, nil, slices.ContainsFunc(scan.heads, covers))
	for _, anchored := range scan.heads {
		if seen := (ledger.Sighting{Item: anchored.item}); covers(anchored) && seen.Confirmed() {
			x.noteAnchored(seen.Anchor(x.ledger).BlockTime, true)
			return nil
		}
	}
	x.report.Add(x.pipeline.NotAnchored(format.LogID{}, "no block holds a head that covers the statement's summary; if a later one is anchored, %s", compareAdvice))
	return nil
}
