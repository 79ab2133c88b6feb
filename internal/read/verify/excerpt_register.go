package verify

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/messages"
)

// history returns the chain of keys that the archive shows, or else the proof. It is empty if neither does.
func (x *excerpt) history() register.History {
	if x.attested == nil || x.archiveIsEvidence() {
		return x.register.History
	}
	return x.attested.History
}

// compareRegisterHeads compares the proof with the register's heads on the ledger. Signers have signed the
// proof's own head, and counted says whether the ledger has that before any handover of their keys.
func (x *excerpt) compareRegisterHeads(scan *orderedScan, signers []trust.Key, counted bool) {
	var shown []register.Head
	if x.attested != nil {
		shown = x.attested.Heads
	}
	for _, anchored := range scan.heads {
		rival := func(own register.Head) bool {
			return own.Origin != anchored.head.Origin || own.Size == anchored.head.Size && own != anchored.head
		}
		if slices.ContainsFunc(shown, rival) {
			x.add(finding.Forked, "transaction %s holds a head of another register than the one that it shows", anchored.item.TxID)
			return
		}
	}
	if counted || x.archiveIsEvidence() {
		return
	}
	for key, handover := range scan.handedOver {
		restsOnKey := slices.Contains(signers, key) || x.attested != nil && x.attested.History.Names(key)
		if restsOnKey && len(handover.Outgoing()) > 0 && !slices.Contains(shown, handover.Head.Head) {
			x.add(finding.NotChecked, "its key was handed over in transaction %s, and its head was not on the ledger before that, so a thief may have signed it; %s",
				handover.Item.TxID, compareAdvice)
			return
		}
	}
}

// finish judges the proof by the verifier's requirements. Call it after the last log.
//
// If the archive is evidence, finish also verifies the proof's windows there, since a rival may be in the
// very same log. The archive's register then stands in for what the proof does not carry.
func (x *excerpt) finish(ctx context.Context) error {
	if x.report.Verdict() != finding.Passed {
		return nil
	}
	if !x.archiveIsEvidence() {
		x.Require.JudgeProof(x.attested, x.report)
		if x.attested != nil {
			if s := x.attested.Summary.Entry.Summary; s.Erasures+s.Expiries > 0 {
				x.report.Add(finding.Newf(finding.Afresh, format.LogID{}, "the pipeline has had %s, so earlier records of a window may be gone, and these sealed afresh; %s",
					text.Count(s.Erasures+s.Expiries, "removal"), compareAdvice))
			}
		}
		return nil
	}
	o := Options{Catalog: x.Catalog, Ledger: x.Ledger, Keys: x.Keys, Pinned: x.Pinned, Filter: x.shown, Require: x.Require, Offline: x.Offline, thorough: true, forProof: true}
	o.RequireAnchored = x.RequireAnchored && x.Require.NeedsAttesters()
	if x.attested != nil {
		o.Require.Heads = append(slices.Clip(o.Require.Heads), x.attested.History.Newest.Head.Head)
	}
	report, err := Run(ctx, o)
	for _, f := range report.Findings() {
		if f.Severity != finding.Notice || f.Kind == finding.NotAttested || f.Kind == finding.Afresh || f.Kind == finding.Erased && report.Summary().Erased > 0 {
			x.report.Add(f)
		}
	}
	x.report.SummaryTime = report.SummaryTime
	// The proof's own heads say whether it is anchored.
	x.report.Vouchers = append(x.report.Vouchers, slices.DeleteFunc(report.Vouchers, func(v messages.Voucher) bool { return v.Assurance == messages.Anchored })...)
	return err
}
