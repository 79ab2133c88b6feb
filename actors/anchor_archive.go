package actors

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/write/anchoring"
)

// maxLoadSegments keeps a Load short where each segment holds only a few entries.
const maxLoadSegments = 256

func (w *anchorWorker) scan(task *anchoring.Scan) error {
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
	for id, known := range task.Known {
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
			task.Tips = append(task.Tips, anchoring.Tip{Head: header.Head, Segments: count})
		}
	}
	return nil
}

// indexedItems are checkpoint items and their entries' indexes.
type indexedItems struct {
	items   []ledger.Item
	indexes []int64
}

func (w *anchorWorker) load(task *anchoring.Load) error {
	if task.Locate {
		frontier, err := w.frontier(task)
		if err != nil {
			return err
		}
		task.Doubt = frontier
		if sure := frontier - anchoring.Lead(task.Limits); sure > task.From {
			task.Batches = []anchoring.Batch{{End: sure}}
			return nil
		}
	}
	loaded, end, err := w.entries.items(w.ctx, task.Tip, task.From, task.To)
	if err != nil {
		return err
	}
	for items, indexes := loaded.items, loaded.indexes; len(items) > 0; {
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

// nextBatch takes count items: those that one transaction holds already, or else those
// for a new one.
func (w *anchorWorker) nextBatch(task *anchoring.Load, items []ledger.Item, indexes []int64) (batch anchoring.Batch, count int, err error) {
	for size := 0; count < min(len(items), task.Limits.Items); count++ {
		if size += items[count].Size(); count > 0 && size > task.Limits.Bytes {
			break
		}
		if indexes[count] >= task.Doubt {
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

// frontier finds by bisection an index before which an item is on the ledger and from
// which the next is not. It tries From first, since a cursor is usually right.
func (w *anchorWorker) frontier(task *anchoring.Load) (int64, error) {
	low, high := task.From, task.Head.Size
	for probe := low; low < high; probe = low + (high-low)/2 {
		item, index, err := w.entries.firstItem(w.ctx, task.Tip, probe, high)
		var found ledger.Filed
		if err == nil && index < high {
			found, err = ledger.FindOne(w.ctx, w.ledger, item)
		}
		if err != nil {
			return 0, err
		}
		if found.TxID == "" {
			high = probe
		} else {
			low = index + 1
		}
	}
	return low, nil
}

// entryReader reads logs by index. It keeps one segment, and its place in each log.
type entryReader struct {
	catalog archive.Catalog
	segment *format.Segment
	last    map[format.LogID]int64 // the number of the segment read last
}

// from returns the entries of a segment from index on.
func (r *entryReader) from(ctx context.Context, tip anchoring.Tip, index int64) ([]format.Entry, error) {
	id := tip.Head.Log
	if s := r.segment; s == nil || s.Head.Log != id || index < s.First || index >= s.Head.Size {
		r.segment = nil
		number, err := r.numberOf(ctx, tip, index)
		if err != nil {
			return nil, err
		}
		if s, err = r.catalog.Log(id).Segment(ctx, number); err != nil {
			return nil, err
		}
		if index < s.First || index >= s.Head.Size {
			return nil, fmt.Errorf("log %s has no entry %d: %w", id, index, fs.ErrNotExist)
		}
		r.segment, r.last[id] = s, number
	}
	return r.segment.Entries[index-r.segment.First:], nil
}

// numberOf tries the segments where reading in order would be before it searches.
func (r *entryReader) numberOf(ctx context.Context, tip anchoring.Tip, index int64) (int64, error) {
	log, last := r.catalog.Log(tip.Head.Log), r.last[tip.Head.Log]
	for _, number := range [...]int64{last + 1, last} {
		if number >= tip.Segments {
			continue
		}
		if header, err := log.Header(ctx, number); err != nil || header.First <= index && index < header.Head.Size {
			return number, err
		}
	}
	return log.SegmentOf(ctx, index, tip.Segments)
}

// items returns the checkpoint items of the entries from index up to end, which is at most limit.
func (r *entryReader) items(ctx context.Context, tip anchoring.Tip, index, limit int64) (loaded indexedItems, end int64, err error) {
	loaded = indexedItems{make([]ledger.Item, 0, limit-index), make([]int64, 0, limit-index)}
	for segments := 0; index < limit && segments < maxLoadSegments; segments++ {
		entries, err := r.from(ctx, tip, index)
		if err != nil {
			return indexedItems{}, 0, err
		}
		for i := 0; i < len(entries) && index < limit; i, index = i+1, index+1 {
			if entries[i].Window != nil {
				loaded.items, loaded.indexes = append(loaded.items, ledger.CheckpointItem(tip.Head.Log, &entries[i])), append(loaded.indexes, index)
			}
		}
	}
	if index == tip.Head.Size {
		r.segment = nil
	}
	return loaded, index, nil
}

// firstItem returns the first checkpoint item from index on, and its index, which is limit if there is none.
func (r *entryReader) firstItem(ctx context.Context, tip anchoring.Tip, index, limit int64) (ledger.Item, int64, error) {
	for ; index < limit; index++ {
		entries, err := r.from(ctx, tip, index)
		if err != nil {
			return ledger.Item{}, 0, err
		}
		if entries[0].Window != nil {
			return ledger.CheckpointItem(tip.Head.Log, &entries[0]), index, nil
		}
	}
	return ledger.Item{}, limit, nil
}
