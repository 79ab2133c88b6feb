package verify

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/ledger"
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
	certificate, err := r.checkStatement(ctx, s, verifier)
	err = r.report.Finish(err)
	certificate.Trust = r.report.Summary().Trust
	return certificate, r.report, err
}

func (r *run) checkStatement(ctx context.Context, s *statement.Statement, verifier statement.Verifier) (messages.Certificate, error) {
	if err := r.trustKeys(); err != nil {
		return messages.Certificate{}, err
	}
	pipeline := s.Pipeline
	if profile.CheckName(pipeline) == nil {
		if err := r.readChain(ctx, pipeline); err != nil {
			return messages.Certificate{}, err
		}
	}
	proven, err := s.Check(ctx, r.keys, verifier)
	if err != nil {
		return messages.Certificate{}, r.report.AddError(format.LogID{}, err)
	}
	if err := r.startProof(ctx, pipeline); err != nil {
		return proven.Certificate, err
	}
	x := &excerpt{run: r}
	x.Register(proven.Register)
	required := r.Require
	if r.archiveIsEvidence() {
		if err := x.recompute(ctx); err != nil {
			return proven.Certificate, err
		}
		proven.Recomputed, required.Heads = true, nil
	}
	required.JudgeProof(proven.Register, r.report)
	if r.Ledger != nil {
		err = x.findAnchor(ctx)
	}
	return proven.Certificate, err
}

// recompute verifies the whole archive, with the index of the statement's summary in place of the newest.
func (x *excerpt) recompute(ctx context.Context) error {
	o := Options{Catalog: x.Catalog, Ledger: x.Ledger, Keys: x.Keys, Pinned: x.Pinned, Progress: x.Progress, statement: x.attested.Summary}
	o.Require.Heads = append(slices.Clip(x.Require.Heads), x.attested.History.Newest.Head.Head)
	report, err := Run(ctx, o)
	for _, f := range report.Findings() {
		if f.Severity != finding.Notice {
			x.report.Add(f)
		}
	}
	return err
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
