// Package worker performs the I/O that an anchoring.Plan asks for: it reads the archive, calls the
// ledger, and stores cursors in the state.
package worker

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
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
		err = w.config.Catalog.Log(task.Head.Log).ExplainLoss(w.load(task))
	case *anchoring.Publish:
		task.TxID, err = w.ledger.Publish(w.ctx, task.Items)
	case *anchoring.Lookup:
		err = w.lookUp(task)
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
	if task.LastConfirmed.Ledger.Kind != "" {
		return w.checkUnchanged(task.LastConfirmed)
	}
	if task.Ledger, err = w.ledger.Identity(w.ctx); err != nil {
		return err
	}
	task.Limits = w.ledger.Limits()
	return w.findCursors(task)
}

func (w *Worker) checkUnchanged(lastConfirmed anchoring.LastConfirmed) error {
	identity, err := w.ledger.Identity(w.ctx)
	if err != nil {
		return err
	}
	if !identity.Same(lastConfirmed.Ledger) {
		return anchoring.ErrChanged
	}
	if lastConfirmed.TxID == "" {
		return nil
	}
	item, err := w.firstItem(lastConfirmed.TxID)
	if err == nil && (item == nil || item.Confirmations == 0) {
		return anchoring.ErrChanged
	}
	return err
}

// firstItem returns the first item of a transaction, or nil if the ledger does not have it.
func (w *Worker) firstItem(txID string) (*ledger.Filed, error) {
	items, err := w.ledger.Transaction(w.ctx, txID)
	if len(items) == 0 {
		return nil, err
	}
	return new(items[0]), err
}

// findCursors combines the stored cursors that are still valid with the heads on the ledger.
func (w *Worker) findCursors(task *anchoring.Connect) error {
	trusted, err := w.config.Catalog.WithListedKeys(w.ctx, w.config.Keys)
	if err != nil {
		return err
	}
	depth := w.config.Policy.Depth(task.Limits)
	sightings, err := w.Survey(task.Ledger, ledger.Survey{Keys: trusted, Depth: depth})
	if err != nil {
		return err
	}
	logs, err := w.config.Catalog.Logs(w.ctx)
	if err != nil {
		return err
	}
	for _, log := range append(logs, register.ID(w.config.Catalog.Pipeline)) {
		cursor, err := w.restoreCursor(task.Ledger, log, trusted, depth)
		if err != nil {
			return err
		}
		for _, seen := range sightings {
			anchor := seen.Anchor(task.Ledger)
			switch {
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

// Survey runs survey on the worker's ledger and archive, as far back as the stored cursors call for.
func (w *Worker) Survey(identity ledger.Identity, survey ledger.Survey) ([]ledger.Sighting, error) {
	logs, err := w.config.Catalog.Logs(w.ctx)
	if err != nil {
		return nil, err
	}
	survey.Reader, survey.Catalog = w.ledger, w.config.Catalog
	for _, log := range logs {
		if txID := w.loadCursor(identity, log).HeadTx; txID != "" {
			survey.Surveyed = append(survey.Surveyed, txID)
		}
	}
	return survey.Run(w.ctx)
}

// storedCursor is the form of an anchoring.Cursor in the state. Its key is the log's origin.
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
		// %v drops the error's class on purpose: a failure to store cursors must not end anchoring.
		return fault.Errorf("store the anchoring cursors: %v", err)
	}
	return nil
}

// loadCursor returns a zero cursor if the stored one cannot be read, since the state is only a
// cache.
func (w *Worker) loadCursor(identity ledger.Identity, log format.LogID) (stored storedCursor) {
	if w.config.State == nil {
		return storedCursor{}
	}
	values, err := w.config.State.Get(cursorScope(identity), []byte(log.Origin()))
	if err != nil || json.Unmarshal(values[0], &stored) != nil {
		return storedCursor{}
	}
	return stored
}

// restoreCursor returns the parts of a log's stored cursor that the ledger and the archive confirm.
func (w *Worker) restoreCursor(identity ledger.Identity, log format.LogID, trusted trust.Keys, depth int64) (anchoring.Cursor, error) {
	cursor, stored := anchoring.Cursor{Log: log}, w.loadCursor(identity, log)
	head, unusable := trusted.UpToHandover().Open(stored.Head)
	if unusable != nil || head.Log != log {
		return cursor, nil //nolint:nilerr // The ledger is searched instead.
	}
	held, err := w.ledger.Transaction(w.ctx, stored.HeadTx)
	if !slices.ContainsFunc(held, func(item ledger.Filed) bool {
		note, _ := ledger.SplitRider(item.Text)
		return note == head.Note && item.Confirmations >= depth
	}) {
		return cursor, err
	}
	if err := ledger.CheckHead(w.ctx, w.config.Catalog, head.Head); err != nil {
		return cursor, err
	}
	cursor.Head = new(ledger.Sighting{SignedHead: head, Item: held[0]}.Anchor(identity))
	last, err := w.firstItem(stored.FiledTx)
	if last != nil && last.Confirmations >= depth {
		// Cap Filed at the anchored size: later entries may differ if the archive was restored.
		cursor.Filed, cursor.FiledTx = min(stored.Filed, head.Size), stored.FiledTx
	}
	return cursor, err
}

func (w *Worker) lookUp(task *anchoring.Lookup) error {
	found, count, err := ledger.Find(w.ctx, w.ledger, task.Items)
	if count == len(task.Items) {
		task.TxID = found.TxID
	}
	return err
}

func (w *Worker) poll(task *anchoring.Poll) error {
	changed := false
	for _, txID := range task.TxIDs {
		item, err := w.firstItem(txID)
		if err != nil {
			return err
		}
		task.Found = append(task.Found, item)
		waiting := item != nil && item.Confirmations < task.Depth
		changed = changed || !waiting
		if waiting && !task.All {
			break
		}
	}
	if !changed || task.LastConfirmed.Ledger.Kind == ledger.Local {
		return nil
	}
	return w.checkUnchanged(task.LastConfirmed)
}
