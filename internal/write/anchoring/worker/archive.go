package worker

import (
	"fmt"
	"io/fs"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/write/anchoring"
)

// maxLoadSegments keeps a Load short where each segment holds only a few entries.
const maxLoadSegments = 256

func (w *Worker) scan(task *anchoring.Scan) error {
	if task.All {
		logs, err := w.config.Catalog.Logs(w.ctx)
		if err != nil {
			return err
		}
		for _, id := range logs {
			if _, known := task.Known[id]; !known {
				task.Known[id] = 0
			}
		}
	}
	registerID := register.ID(w.config.Catalog.Pipeline)
	if known, asked := task.Known[registerID]; asked || task.All {
		if err := w.scanRegister(task, known); err != nil {
			return err
		}
	}
	for id, known := range task.Known {
		if id == registerID {
			continue
		}
		log := w.config.Catalog.Log(id)
		count, err := log.Count(w.ctx, known)
		if err != nil {
			return err
		}
		if count > known {
			header, err := log.Header(w.ctx, count-1)
			if err != nil {
				return err
			}
			if check := w.config.CheckHead; check != nil {
				if err := check(header.Head); err != nil {
					task.Refused = err
					continue
				}
			}
			task.Tips = append(task.Tips, anchoring.Tip{Head: header.Head, Segments: count})
		}
	}
	return nil
}

func (w *Worker) load(task *anchoring.Load) error {
	if task.Locate {
		publishedEnd, err := w.findPublishedEnd(task)
		if err != nil {
			return err
		}
		task.MaybePublishedBelow = publishedEnd
		if confirmed := publishedEnd - anchoring.MaxUnconfirmed(task.Limits); confirmed > task.From {
			task.Batches = []anchoring.Batch{{End: confirmed}}
			return nil
		}
	}
	items, indexes, end, err := w.readItems(task.Tip, task.From, task.To)
	if err != nil {
		return err
	}
	for len(items) > 0 {
		batch, count, err := w.nextBatch(task, items, indexes)
		if err != nil {
			return err
		}
		batch.End = indexes[count-1] + 1
		task.Batches, items, indexes = append(task.Batches, batch), items[count:], indexes[count:]
	}
	task.Batches = append(task.Batches, anchoring.Batch{End: end})
	return nil
}

// nextBatch makes a batch of the first count items. These are either all in one transaction on the
// ledger already, or all unpublished and within the limits of one transaction.
func (w *Worker) nextBatch(task *anchoring.Load, items []ledger.Item, indexes []int64) (batch anchoring.Batch, count int, err error) {
	for size := 0; count < min(len(items), task.Limits.Items); count++ {
		if size += items[count].Size(); count > 0 && size > task.Limits.Bytes {
			break
		}
		if indexes[count] >= task.MaybePublishedBelow {
			continue
		}
		found, held, err := ledger.Find(w.ctx, w.ledger, items[count:])
		switch {
		case err != nil:
			return batch, 0, err
		case held == 0:
		case count > 0:
			return anchoring.Batch{Items: items[:count]}, count, nil
		case found.Confirmations >= w.config.Policy.Depth(task.Limits):
			return anchoring.Batch{TxID: found.TxID}, held, nil
		default:
			return anchoring.Batch{TxID: found.TxID, Items: items[:held]}, held, nil
		}
	}
	return anchoring.Batch{Items: items[:count]}, count, nil
}

// findPublishedEnd bisects for an index where the previous item is on the ledger and the next one
// is not. It probes From first, because the cursor is usually right.
func (w *Worker) findPublishedEnd(task *anchoring.Load) (int64, error) {
	low, high := task.From, task.Head.Size
	for probe := low; low < high; probe = low + (high-low)/2 {
		found, end, err := w.findFirstItem(task.Tip, probe, high)
		if err != nil {
			return 0, err
		}
		if found.TxID == "" {
			high = probe
		} else {
			low = end
		}
	}
	return low, nil
}

// findFirstItem searches the ledger for the item of the first checkpoint in [index, limit), and
// returns the index after that checkpoint. If there is no such checkpoint, found is zero.
func (w *Worker) findFirstItem(tip anchoring.Tip, index, limit int64) (found ledger.Filed, end int64, err error) {
	var items []ledger.Item
	for end = index; end < limit && len(items) == 0 && err == nil; {
		items, _, end, err = w.readItems(tip, end, end+1)
	}
	if len(items) > 0 {
		found, err = ledger.FindOne(w.ctx, w.ledger, items[0])
	}
	return found, end, err
}

// readItems returns the checkpoint items of the entries in [index, end), and the index of each.
// end is limit, unless reading stopped after maxLoadSegments.
func (w *Worker) readItems(tip anchoring.Tip, index, limit int64) (items []ledger.Item, indexes []int64, end int64, err error) {
	items, indexes = make([]ledger.Item, 0, limit-index), make([]int64, 0, limit-index)
	for segments := 0; index < limit && segments < maxLoadSegments; segments++ {
		entries, err := w.entriesFrom(tip, index)
		if err != nil {
			return nil, nil, 0, err
		}
		for i := 0; i < len(entries) && index < limit; i, index = i+1, index+1 {
			if entries[i].Window != nil {
				items, indexes = append(items, ledger.CheckpointItem(tip.Head.Log, &entries[i])), append(indexes, index)
			}
		}
	}
	if index == tip.Head.Size {
		w.segment = nil
	}
	return items, indexes, index, nil
}

// entriesFrom returns the entry at index and the later entries of its segment.
func (w *Worker) entriesFrom(tip anchoring.Tip, index int64) ([]format.Entry, error) {
	id := tip.Head.Log
	if s := w.segment; s == nil || s.Head.Log != id || index < s.First || index >= s.Head.Size {
		w.segment = nil
		number, err := w.segmentOf(tip, index)
		if err != nil {
			return nil, err
		}
		if s, err = w.config.Recent.Segment(w.ctx, w.config.Catalog.Log(id), number); err != nil {
			return nil, err
		}
		if index < s.First || index >= s.Head.Size {
			return nil, fmt.Errorf("log %s has no entry %d: %w", id, index, fs.ErrNotExist)
		}
		w.segment, w.lastRead[id] = s, number
	}
	return w.segment.Entries[index-w.segment.First:], nil
}

// segmentOf returns the number of the segment that holds index. Logs are mostly read in order, so
// it tries the next segment and the last one read before it searches.
func (w *Worker) segmentOf(tip anchoring.Tip, index int64) (int64, error) {
	log, last := w.config.Catalog.Log(tip.Head.Log), w.lastRead[tip.Head.Log]
	for _, number := range [...]int64{last + 1, last} {
		if number >= tip.Segments {
			continue
		}
		if header, err := log.Header(w.ctx, number); err != nil || header.First <= index && index < header.Head.Size {
			return number, err
		}
	}
	return log.SegmentOf(w.ctx, index, tip.Segments)
}
