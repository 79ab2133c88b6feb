package anchoring

import (
	"errors"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/ledger"
)

// Finish records the outcome of a task, and returns the heads that are newly confirmed.
func (p *Plan) Finish(task Task, err error, now time.Time) []ledger.Anchor {
	p.running[task.kind()]--
	p.problems[task.kind()], p.anchored = err, nil
	if err != nil {
		p.fail(task, err, now)
		return nil
	}
	switch task := task.(type) {
	case *Connect:
		p.finishConnect(task, now)
	case *Scan:
		if task.All || task.Refused != nil {
			p.refused = task.Refused
		}
		p.finishScan(task, now)
	case *Load:
		p.finishLoad(task, now)
	case *Publish:
		p.pacer.observe(now.Sub(task.tx.sentAt))
		p.recordAccepted(task.tx, task.TxID)
	case *Lookup:
		if task.TxID == "" {
			p.resend(task.tx)
		} else {
			p.problems[publishing] = nil
			p.recordAccepted(task.tx, task.TxID)
		}
	case *Poll:
		p.finishPoll(task, now)
	case *Save:
		p.due[saving] = now.Add(saveEvery)
	}
	p.txs = slices.DeleteFunc(p.txs, func(tx *transaction) bool { return tx.state == done })
	if errors.Join(p.problems[:scanning]...) == nil {
		p.ledgerRetry.failures = 0
	}
	return p.anchored
}

func (p *Plan) fail(task Task, err error, now time.Time) {
	busy := errors.Is(err, ledger.ErrBusy)
	switch task := task.(type) {
	case *Scan:
		p.due[scanning] = now
		p.scanRetry.fail(now, p.jitter())
		return
	case *Load:
		p.loadRetry.fail(now, p.jitter())
		return
	case *Save:
		p.due[saving], p.logs[0].unsaved = now.Add(saveEvery), true
		return
	case *Publish:
		task.tx.state = unknown
		if busy {
			p.resend(task.tx)
		}
	case *Lookup:
		task.tx.state = unknown
	}
	p.counts.Failures++
	p.ledgerRetry.fail(now, p.jitter())
	if busy {
		p.pacer.slowDown()
	} else {
		p.connected = false
	}
}

func (p *Plan) finishConnect(task *Connect, now time.Time) {
	p.connected, p.due[connecting] = true, now.Add(connectEvery)
	if task.LastConfirmed.Ledger.Kind != "" {
		return
	}
	p.lastConfirmed, p.limits = LastConfirmed{Ledger: task.Ledger}, task.Limits
	if p.limits.BlockTime > 0 {
		// Wait one interval first: creating the stream, or an earlier actor, may just have sent a
		// transaction.
		p.pacer.interval = time.Duration(float64(time.Second) / p.policy.Rate)
		p.pacer.recordSend(now, 0)
	}
	newestBlock := int64(-1)
	for _, cursor := range task.Cursors {
		l := p.log(cursor.Log)
		l.Cursor, l.loaded = cursor, cursor.Filed
		l.sent = l.confirmed()
		if l.sent.Compare(l.Tip.Head.Head) >= 0 {
			l.since = time.Time{}
		}
		if cursor.Head != nil && cursor.Head.Block > newestBlock {
			newestBlock, p.lastConfirmed.TxID = cursor.Head.Block, cursor.Head.TxID
		}
	}
	for _, pending := range task.Pending {
		if l := p.log(pending.Head.Log); pending.Head.Compare(l.sent) > 0 {
			l.sent = pending.Head.Head
			tx := &transaction{Batch: Batch{TxID: pending.TxID}, state: unmined, sentAt: now}
			tx.heads, p.txs = append(tx.heads, pending.Head), append(p.txs, tx)
		}
	}
}

func (p *Plan) finishScan(task *Scan, now time.Time) {
	p.scanRetry.failures = 0
	if task.All {
		p.scanned, p.due[scanning] = task.ticket, now.Add(scanEvery)
	}
	for _, tip := range task.Tips {
		l := p.log(tip.Head.Log)
		l.Tip = tip
		if l.since.IsZero() && tip.Head.Compare(l.confirmed()) > 0 {
			l.since = now
		}
	}
}

func (p *Plan) finishLoad(task *Load, now time.Time) {
	p.loadRetry.failures = 0
	l := p.log(task.Head.Log)
	l.located, l.maybePublishedBelow = true, task.MaybePublishedBelow
	for _, batch := range task.Batches {
		tx := &transaction{Batch: batch, log: l}
		switch {
		case len(batch.Items) == 0:
			tx.state = done
		case batch.TxID != "":
			tx.state, tx.sentAt = unmined, now
		}
		l.loaded, l.batches, p.txs = batch.End, append(l.batches, tx), append(p.txs, tx)
	}
	l.advance()
}

// advance moves the cursor over confirmed batches.
func (l *logState) advance() {
	for len(l.batches) > 0 && l.batches[0].state == done {
		l.Filed, l.unsaved = l.batches[0].End, true
		if l.batches[0].TxID != "" {
			l.FiledTx = l.batches[0].TxID
		}
		l.batches = slices.Delete(l.batches, 0, 1)
	}
}

// recordAccepted notes that the ledger has taken a transaction.
func (p *Plan) recordAccepted(tx *transaction, txID string) {
	tx.state, tx.TxID = unmined, txID
	p.counts.Transactions++
	// A ledger without blocks confirms at once. Heads are still polled, for their block and its time.
	if p.limits.BlockTime == 0 && tx.log != nil {
		p.confirm(tx, nil)
	}
}

// resend marks a batch as unsent. It drops a transaction of heads instead, so that takeHeads picks
// the newest heads again.
func (p *Plan) resend(tx *transaction) {
	tx.state, tx.TxID = unsent, ""
	if tx.log != nil {
		return
	}
	p.txs = slices.DeleteFunc(p.txs, func(other *transaction) bool { return other == tx })
	for _, head := range tx.heads {
		if l := p.log(head.Log); l.sent == head.Head {
			l.sent = l.confirmed()
		}
	}
}

func (p *Plan) finishPoll(task *Poll, now time.Time) {
	p.polled = p.pollStarted
	if p.limits.BlockTime > 0 {
		p.due[polling] = now.Add(pollEvery)
	}
	if task.All {
		p.pollAllDue = now.Add(pollAllEvery)
	}
	for i, found := range task.Found {
		tx := task.txs[i]
		if found != nil && found.Confirmations > 0 && tx.sentAt.After(p.lastMined) {
			p.lastMined = tx.sentAt
		}
	}
	for i, found := range task.Found {
		tx := task.txs[i]
		// Resend a transaction that the miners pass over, or it would pause publishing forever.
		passedOver := tx.sentAt.Before(p.lastMined) && now.Sub(tx.sentAt) > stallAfter(p.limits)
		switch {
		case found == nil, found.Confirmations == 0 && passedOver:
			p.counts.Republished++
			p.resend(tx)
		case found.Confirmations >= task.Depth:
			p.confirm(tx, found)
		case found.Confirmations > 0:
			tx.state = mined
		default:
			tx.state = unmined
		}
	}
}

func (p *Plan) confirm(tx *transaction, found *ledger.Filed) {
	tx.state, tx.Items, p.lastConfirmed.TxID = done, nil, tx.TxID
	p.counts.Confirmed++
	if tx.log != nil {
		tx.log.advance()
	}
	for _, head := range tx.heads {
		l := p.log(head.Log)
		if head.Compare(l.confirmed()) <= 0 {
			continue
		}
		l.Cursor.Head, l.unsaved = new(ledger.Sighting{SignedHead: head, Item: *found}.Anchor(p.lastConfirmed.Ledger)), true
		if !l.isRegister() {
			p.anchored = append(p.anchored, *l.Cursor.Head)
		}
		if l.sent.Compare(head.Head) < 0 {
			l.sent = head.Head
		}
		// A newer head can only have been seen after this one was sent, so it has waited at most since
		// then.
		l.since = tx.sentAt
		if head.Compare(l.Tip.Head.Head) >= 0 {
			l.since = time.Time{}
		}
	}
}
