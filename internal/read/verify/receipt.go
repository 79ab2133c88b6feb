package verify

import (
	"context"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/messages"
)

// CheckedReceipt is the result of checking a receipt.
type CheckedReceipt struct {
	receipt.Proven
	// Anchor is where the ledger holds the receipt's head, or nil.
	Anchor *messages.Anchor
	// Report has what the comparison with the ledger and the archive found.
	Report *finding.Report
}

// Receipt checks a receipt by itself, and then against the ledger and the archive of o, where it
// has them. The error is nil only if the receipt passed all of that.
func Receipt(ctx context.Context, proof *receipt.Receipt, o Options) (checked CheckedReceipt, err error) {
	r := newRun(o)
	checked.Report = r.report
	if err := r.trustKeys(); err != nil {
		return checked, err
	}
	head, malformed := format.ParseHead(proof.Head)
	if malformed == nil {
		if err := r.readChain(ctx, head.Log.Pipeline); err != nil {
			return checked, err
		}
	}
	if checked.Proven, err = receipt.Check(proof, r.keys); err != nil {
		return checked, err
	}
	if err := r.startProof(ctx, head.Log.Pipeline); err != nil {
		return checked, err
	}
	if err := r.checkSalt(ctx, proof.Record.Text, &checked.Proven); err != nil {
		return checked, err
	}
	x := &excerpt{run: r, itemKey: func(key record.Key) string { return ledger.WindowKey(head.Log.Pipeline, key) }}
	x.Register(checked.Register)
	if checked.Anchor, err = x.StartLog(ctx, bundle.Claim{Head: head, Anchored: head.Head, Anchor: proof.Anchor}); err != nil {
		return checked, err
	}
	if err := x.Checkpoint(ctx, &checked.Checkpoint); err != nil {
		return checked, err
	}
	x.EndLog()
	if err := x.finish(ctx); err != nil {
		return checked, err
	}
	if checked.Anchor != nil {
		r.noteAnchored(checked.Anchor.BlockTime, true)
	} else if r.pipeline.RequireAnchored && r.report.Verdict() == finding.Passed {
		r.report.Add(r.pipeline.NotAnchored(head.Log, "no block holds the receipt's head; ask for a new receipt"))
	}
	if r.report.Verdict() != finding.Passed {
		return checked, r.report.Findings()[0].Classified()
	}
	if r.archiveIsEvidence() {
		err = r.noteRevised(ctx, head.Log, &checked.Checkpoint)
	}
	return checked, err
}

// noteRevised tells what has become of a receipt's revision in the archive. The receipt is no less true, so this is a
// notice, and may rest on hints.
func (r *run) noteRevised(ctx context.Context, log format.LogID, own *format.Entry) error {
	var later *format.Window
	kept := false
	for w, err := range r.Catalog.Log(log).Windows(ctx, archive.At(own.Window.Station, own.Window.Start.Time())) {
		if err != nil {
			return err
		}
		kept = kept || w.Index == own.Index && !w.Expired()
		if w.Index > own.Index && !w.Expired() {
			later = w.Window
		}
	}
	note := func(detail string, args ...any) {
		r.report.Add(finding.Newf(finding.Outdated, log, detail, args...).At(own))
	}
	switch {
	case kept && later != nil:
		note("the receipt is of revision %d, and the window now has revision %d, with %s", own.Window.Revision, later.Revision, text.Count(later.Records, "record"))
	case later != nil:
		note("the receipt's revision has been removed since, and the window was sealed afresh, so it may no longer have this record")
	case !kept:
		note("the receipt's revision has been removed since, so the archive no longer has this record")
	}
	return nil
}

// readChain takes the keys for a receipt or bundle from the archive's register, if the archive is evidence.
// The proof's heads are then proven consistent with the archive.
func (r *run) readChain(ctx context.Context, pipeline string) error {
	if !r.archiveIsEvidence() {
		return nil
	}
	r.register = NewRegister(archive.Catalog{Archive: r.Catalog.Archive, Pipeline: pipeline}, r.pinned)
	return r.readRegister(ctx)
}

func (r *run) archiveIsEvidence() bool { return r.Catalog.Archive != nil && !r.ArchiveIsHint }

// startProof prepares the check of a receipt or bundle that claims to be of the named pipeline.
func (r *run) startProof(ctx context.Context, pipeline string) error {
	if expected := r.Catalog.Pipeline; expected != "" && expected != pipeline {
		r.report.Add(finding.Finding{Kind: finding.OtherPipeline, Severity: finding.Failure, Detail: "it is of pipeline " + pipeline + ", not " + expected})
	}
	r.Catalog.Pipeline, r.report.Pipeline = pipeline, pipeline
	return r.identifyLedger(ctx)
}
