package verify

import (
	"context"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/messages"
)

// readRegister reads the register, and takes from it the keys that count.
func (r *run) readRegister(ctx context.Context) error {
	if len(r.Keys) == 0 {
		return nil
	}
	r.skimRegister(ctx)
	err := r.register.Read(ctx)
	r.keys, r.chain = r.register.Keys.UpToHandover(), len(r.register.Chain)
	return err
}

// registerChanged reports whether the register has named another key since readRegister.
func (r *run) registerChanged(ctx context.Context) bool {
	return r.register != nil && len(r.Keys) > 0 && r.register.Read(ctx) == nil && (len(r.register.Chain) > r.chain || r.register.Removals() != r.removals)
}

// compareRegister compares the register with its heads on the ledger, and fixes the head that the logs
// are compared with. It reports only the first that differs, since all later ones do too.
func (r *run) compareRegister(ctx context.Context) (err error) {
	for heads := r.registerHeadsToCompare(); len(heads) > 0 && err == nil; heads = heads[1:] {
		err = r.register.Holds(ctx, heads[0].head, "transaction "+heads[0].item.TxID)
	}
	r.removals = r.register.Removals()
	if r.compared = r.register.Size(); r.compared > 0 {
		r.report.RegisterHead, r.summary = r.register.Newest.Head.Note, r.register.summary
	}
	return r.report.AddError(format.LogID{}, err)
}

// vouch finds out who vouches for what the walk has looked at.
func (r *run) vouch(ctx context.Context) error {
	scope := Scope{}
	for id, state := range r.logs {
		scope[id] = state.looked
	}
	sizes, err := r.register.Vouch(ctx, Vouching{
		Policy: r.Require, Scope: scope, Decided: r.requireDecisions(), Size: r.compared, EveryAttestation: !r.filtered, RequireAll: r.RequireAnchored, Offline: r.Offline,
	}, r.report)
	if problem := r.register.Problem; problem != nil {
		r.report.Add(*problem)
	}
	if err != nil {
		return err
	}
	if summary := r.report.Summary(); summary.Anchored > 0 {
		r.noteAnchored(r.report.Tip.Time, summary.Findings[finding.NotAnchored] == 0)
	}
	if r.compared == 0 {
		return nil
	}
	if err := r.checkPredecessor(ctx); err != nil {
		return err
	}
	return r.linkToRegister(ctx, append(sizes, r.compared))
}

// noteAnchored adds the ledger to the vouchers, unless it is the operator's own.
func (r *run) noteAnchored(asOf time.Time, complete bool) {
	if r.ledger.Kind == ledger.MultiChain {
		r.report.Vouchers = append(r.report.Vouchers, messages.Voucher{Assurance: messages.Anchored, AsOf: asOf, Complete: complete})
	}
}

// linkToRegister proves that the segments that a filtered run has read are consistent with what the
// register's heads of the given sizes say of their logs. A full run has compared each entry on its way.
func (r *run) linkToRegister(ctx context.Context, sizes []int64) error {
	if !r.filtered {
		return nil
	}
	for _, handover := range r.register.Chain {
		sizes = append(sizes, min(handover.Head.Size, r.compared))
	}
	slices.Sort(sizes)
	for id, state := range r.logs {
		for _, size := range slices.Compact(slices.Clone(sizes)) {
			older, newer := headOf(state.tree), r.register.StateOf(id, size).Head()
			if state.forked || state.looked.End == 0 || min(older.Size, newer.Size) == 0 || newer.Size > state.size {
				continue
			}
			if older.Size > newer.Size {
				older, newer = newer, older
			}
			consistent, err := extends(ctx, state.log, state.numbers[len(state.numbers)-1]+1, older, newer, state.tree)
			if state.forked = err == nil && !consistent; state.forked {
				err = finding.Newf(finding.Forked, id, "its segments are not of the log that the register's head of size %d sums up", size)
			}
			if err := r.report.AddError(id, err); err != nil {
				return err
			}
		}
	}
	return nil
}
