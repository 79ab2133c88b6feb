package audit

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/verify"
)

// Hear waits a moment for events, and calls wake for the logs that they are about. It uses only an
// event's head, and only if a trusted key signed it. The archive must then hold that head.
func (a *Auditor) Hear(ctx context.Context, wake func(format.LogID, Update)) error {
	return a.consumer.Next(ctx, func(batch []bus.Message) error {
		for _, message := range batch {
			if err := a.hear(ctx, message, wake); err != nil {
				return err
			}
		}
		return nil
	})
}

// Finish ends a bounded audit. It reads the remaining events, since one may carry a head that the
// archive has lost. It fails for an empty archive. Its last step is Oversee.
func (a *Auditor) Finish(ctx context.Context) error {
	waiting, err := a.consumer.Waiting(ctx)
	for batches := (waiting + bus.MaxBatch - 1) / bus.MaxBatch; err == nil && batches > 0; batches-- {
		err = a.Hear(ctx, func(format.LogID, Update) {})
	}
	if err != nil {
		return err
	}
	logs, err := a.Catalog.Logs(ctx)
	if err == nil && len(logs) == 0 {
		return fault.Usagef("the archive has nothing of pipeline %q; check its location and the pipeline's name", a.Catalog.Pipeline)
	}
	if err != nil {
		return err
	}
	return a.Oversee(ctx)
}

func (a *Auditor) hear(ctx context.Context, message bus.Message, wake func(format.LogID, Update)) error {
	var event struct {
		Head    string `json:"head"`
		Segment int64  `json:"segment"`
	}
	malformed := json.Unmarshal(message.Data, &event)
	if malformed == nil && a.seenNotes.Contains(event.Head) {
		return nil
	}
	head, trusted := a.open(event.Head)
	if _, err := a.checker.Keys().UpToHandover().Open(event.Head); !trusted && err == nil && head.Log.Pipeline == a.Catalog.Pipeline {
		return nil // It is from before a handover, and so of no use as a hint.
	}
	if malformed != nil || !trusted {
		// Doubling the distance between warnings keeps a flood out of the log.
		if n := a.ignored.Add(1); n&(n-1) == 0 {
			a.Logger.Warn("ignoring an event without a head that a trusted key signed", "subject", message.Subject, "ignored", n)
		}
		return nil
	}
	// If the segment that the event names has this head, no proof is needed: Step checks that segment
	// later.
	if header, err := a.Catalog.Log(head.Log).Header(ctx, event.Segment); err != nil || header.Head.Note != head.Note {
		if err := a.challenge(ctx, head); err != nil {
			return err
		}
	}
	a.seenNotes.Add(head.Note, struct{}{})
	wake(head.Log, Update{})
	return nil
}

func (a *Auditor) open(signed string) (_ format.SignedHead, trusted bool) {
	head, err := a.checker.Keys().Open(signed)
	return head, err == nil && head.Log.Pipeline == a.Catalog.Pipeline
}

// ReadLedger calls wake with each log's greatest head among those confirmed since the last call.
// Unlike ledger.Heads it keeps no heads, so its memory does not grow.
func (a *Auditor) ReadLedger(ctx context.Context, wake func(format.LogID, Update)) error {
	identity, err := a.Ledger.Identity(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(a.readTip(ctx), a.readKeys(ctx)); err != nil {
		return err
	}
	greatest, newestTx := map[format.LogID]Update{}, ""
	var unchecked error
	err = ledger.Scan{
		Reader: a.Ledger, Pipeline: a.Catalog.Pipeline, Keys: a.checker.Keys(), NewestFirst: true,
		Register: func(seen ledger.RegisterSighting) { unchecked = cmp.Or(unchecked, a.challengeRegister(ctx, seen)) },
		Until:    func(item ledger.Filed) bool { return item.TxID == a.lastTx || unchecked != nil },
		Skip:     func(seen ledger.Sighting) bool { return !seen.Confirmed() },
	}.Heads(ctx, func(seen ledger.Sighting) {
		newestTx = cmp.Or(newestTx, seen.Item.TxID)
		greatest[seen.Log] = greatest[seen.Log].Merge(Update{new(seen.Anchor(identity))})
		// Step looks only at the greatest head, but any other can show a fork too.
		unchecked = a.challenge(ctx, seen.SignedHead)
	})
	if err := cmp.Or(err, unchecked); err != nil {
		return err
	}
	for log, update := range greatest {
		a.overseer.noteAnchor(log, update.Anchor)
		wake(log, update)
	}
	a.lastTx = cmp.Or(newestTx, a.lastTx)
	return nil
}

// readTip notes the ledger's tip for the verdicts. When the node begins to lag, each log gets a
// verdict that says so.
func (a *Auditor) readTip(ctx context.Context) error {
	tip, err := a.Ledger.Tip(ctx)
	if err != nil {
		return err
	}
	alone := func(tip *ledger.Tip) bool { return tip != nil && tip.Peers != nil && *tip.Peers == 0 }
	before := a.tip.Swap(&tip)
	if alone(&tip) && !alone(before) {
		a.Logger.Warn("the MultiChain node has no peers, so no other node vouches for its blocks")
	}
	if tip.Lag == "" || before != nil && before.Lag != "" {
		return nil
	}
	logs, err := a.Catalog.Logs(ctx)
	for i := 0; i < len(logs) && err == nil; i++ {
		err = a.deliver(ctx, withFinding(a.verdict(logs[i], 0), verify.TipFindings(tip)[0]))
	}
	if err != nil {
		a.tip.Store(before)
	}
	return err
}
