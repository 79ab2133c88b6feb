// Package worker performs the I/O that an anchoring.Plan asks for: it reads the archive, calls the
// ledger, and stores cursors in the state.
package worker

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/write/anchoring"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/persistence"
)

// Worker does the tasks of one anchoring.Plan.
type Worker struct {
	ctx    context.Context
	config control.AnchorConfig
	ledger ledger.Ledger
	// The plan runs one Load at a time, so these need no lock.
	segment  *format.Segment        // the segment that Load read last
	lastRead map[format.LogID]int64 // for each log, the number of the segment that Load read last
}

// New returns a worker. Cancelling ctx abandons its calls to the ledger and the archive.
func New(ctx context.Context, config control.AnchorConfig) *Worker {
	return &Worker{ctx: ctx, config: config, ledger: ledger.Bound(config.Ledger, config.Catalog), lastRead: map[format.LogID]int64{}}
}

// Do performs task and fills in its results. It blocks, and tasks may run concurrently.
func (w *Worker) Do(task anchoring.Task) (err error) {
	switch task := task.(type) {
	case *anchoring.Connect:
		err = w.connect(task)
	case *anchoring.Scan:
		err = w.scan(task)
	case *anchoring.Load:
		err = w.load(task)
	case *anchoring.Publish:
		task.TxID, err = w.ledger.Publish(w.ctx, task.Items)
	case *anchoring.Look:
		err = w.look(task)
	case *anchoring.Poll:
		err = w.poll(task)
	case *anchoring.Save:
		err = w.save(task)
	}
	return err
}

func (w *Worker) connect(task *anchoring.Connect) (err error) {
	if err := w.ledger.Prepare(w.ctx); err != nil {
		return err
	}
	if task.Witness != nil {
		return w.checkWitness(*task.Witness)
	}
	if task.Ledger, err = w.ledger.Identity(w.ctx); err != nil {
		return err
	}
	task.Limits = w.ledger.Limits()
	return w.survey(task)
}

func (w *Worker) checkWitness(witness anchoring.Witness) error {
	identity, err := w.ledger.Identity(w.ctx)
	if err != nil {
		return err
	}
	if !identity.Same(witness.Ledger) {
		return anchoring.ErrChanged
	}
	if witness.TxID == "" {
		return nil
	}
	item, err := w.read(witness.TxID)
	if err == nil && (item == nil || item.Confirmations == 0) {
		return anchoring.ErrChanged
	}
	return err
}

// read returns the first item of a transaction, or nil if the ledger does not know it.
func (w *Worker) read(txID string) (*ledger.Filed, error) {
	items, err := w.ledger.Transaction(w.ctx, txID)
	if len(items) == 0 {
		return nil, err
	}
	return new(items[0]), err
}

// survey combines the stored cursors that still hold with the heads on the ledger.
func (w *Worker) survey(task *anchoring.Connect) error {
	trusted, err := w.config.Catalog.TrustedKeys(w.ctx, w.config.PublicKeys...)
	if err != nil {
		return err
	}
	depth := w.config.Policy.Depth(task.Limits)
	sightings, err := ledger.Survey(w.ctx, w.ledger, w.config.Catalog, trusted, depth)
	if err != nil {
		return err
	}
	logs, err := w.config.Catalog.Logs(w.ctx)
	if err != nil {
		return err
	}
	for _, log := range logs {
		cursor, err := w.restore(task.Ledger, log, trusted, depth)
		if err != nil {
			return err
		}
		for _, seen := range sightings {
			switch anchor := seen.Anchor(task.Ledger); {
			case seen.Log != log:
			case seen.Item.Confirmations < depth:
				task.Pending = append(task.Pending, anchor)
			case cursor.Head == nil || seen.Compare(cursor.Head.Head.Head) > 0:
				cursor.Head = &anchor
			}
		}
		task.Cursors = append(task.Cursors, cursor)
	}
	return nil
}

// storedCursor is an anchoring.Cursor in the state, under its log's origin.
type storedCursor struct {
	Head    string `json:"head"`
	HeadTx  string `json:"headTx"`
	Filed   int64  `json:"filed"`
	FiledTx string `json:"filedTx"`
}

func cursorScope(identity ledger.Identity) string {
	return "anchor/" + identity.Kind + "/" + identity.ID
}

func (w *Worker) save(task *anchoring.Save) error {
	if w.config.State == nil || len(task.Cursors) == 0 {
		return nil
	}
	var pairs []persistence.Pair
	for _, c := range task.Cursors {
		pairs = append(pairs, persistence.Pair{Key: []byte(c.Log.Origin()), Value: format.Canonical(storedCursor{c.Head.Head.Note, c.Head.TxID, c.Filed, c.FiledTx})})
	}
	if err := w.config.State.Put(cursorScope(task.Ledger), pairs...); err != nil {
		// Not wrapped: whatever its class, it is no reason to give up anchoring.
		return fault.Errorf("store the anchoring cursors: %v", err)
	}
	return nil
}

// stored returns nothing for a cursor that cannot be read, since the state is only a cache.
func (w *Worker) stored(identity ledger.Identity, log format.LogID) (stored storedCursor) {
	if w.config.State == nil {
		return storedCursor{}
	}
	values, err := w.config.State.Get(cursorScope(identity), []byte(log.Origin()))
	if err != nil || json.Unmarshal(values[0], &stored) != nil {
		return storedCursor{}
	}
	return stored
}

// restore returns as much of a log's stored cursor as the ledger and the archive bear out.
func (w *Worker) restore(identity ledger.Identity, log format.LogID, trusted trust.Keys, depth int64) (anchoring.Cursor, error) {
	cursor, stored := anchoring.Cursor{Log: log}, w.stored(identity, log)
	head, unusable := trusted.Open(stored.Head)
	if unusable != nil || head.Log != log {
		return cursor, nil //nolint:nilerr // The ledger is searched instead.
	}
	held, err := w.ledger.Transaction(w.ctx, stored.HeadTx)
	if !slices.ContainsFunc(held, func(item ledger.Filed) bool { return item.Text == head.Note && item.Confirmations >= depth }) {
		return cursor, err
	}
	if err := ledger.CheckHead(w.ctx, w.config.Catalog, head.Head); err != nil {
		return cursor, err
	}
	cursor.Head = new(ledger.Sighting{SignedHead: head, Item: held[0]}.Anchor(identity))
	last, err := w.read(stored.FiledTx)
	if last != nil && last.Confirmations >= depth {
		// Past the head nothing shows that the archive is the one that the cursor counted in.
		cursor.Filed, cursor.FiledTx = min(stored.Filed, head.Size), stored.FiledTx
	}
	return cursor, err
}

func (w *Worker) look(task *anchoring.Look) error {
	found, count, err := ledger.Find(w.ctx, w.ledger, task.Items)
	if count == len(task.Items) {
		task.TxID = found.TxID
	}
	return err
}

func (w *Worker) poll(task *anchoring.Poll) error {
	changed := false
	for _, txID := range task.TxIDs {
		item, err := w.read(txID)
		if err != nil {
			return err
		}
		task.Found = append(task.Found, item)
		waiting := item != nil && item.Confirmations < task.Depth
		if changed = changed || !waiting; waiting && !task.Sweep {
			break
		}
	}
	if !changed || task.Witness.Ledger.Kind == ledger.Local {
		return nil
	}
	return w.checkWitness(task.Witness)
}
