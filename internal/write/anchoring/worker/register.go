package worker

import (
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/write/anchoring"
)

// maxHandoverItems keeps the register's items within one transaction.
const maxHandoverItems = 16

// scanRegister adds the register's tip to the task, if it has more than the known entries.
func (w *Worker) scanRegister(task *anchoring.Scan, known int64) error {
	if w.config.Register == nil {
		return nil
	}
	h, err := w.config.Register(w.ctx)
	if fault.Permanent(err) {
		task.Refused = err
		return nil
	}
	// A start alone says nothing that its first summary does not, and it may be too large for an item.
	if err != nil || h.Size() <= max(known, 1) || len(h.Logs()) == 0 {
		return err
	}
	first := h.Logs()[0]
	log := w.config.Catalog.Log(first.ID())
	carrier, err := log.Header(w.ctx, first.Segments-1)
	if err != nil {
		return log.ExplainLoss(err)
	}
	if carrier.Head.Head != first.Head() {
		task.Refused = fault.Evidencef("log %s is not the one that the register sums up; run `epochseal verify`", first.ID())
		return nil
	}
	// A handover goes on the ledger by itself too. Someone who pins only the outgoing key could not
	// open a later head.
	tips := slices.Compact(slices.Concat(h.Chain[max(1, len(h.Chain)-maxHandoverItems):], []*register.Segment{h.Newest}))
	tip := anchoring.Tip{Head: ledger.RegisterHead(&h.Newest.Tip), Segments: h.Size()}
	for _, s := range tips {
		tip.Riders = append(tip.Riders, anchoring.Rider{Size: s.Head.Size, Item: ledger.RegisterItem(carrier.Head, &s.Tip)})
	}
	task.Tips = append(task.Tips, tip)
	return nil
}
