package ledger

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// maxRecentItems bounds the items past the newest hint that are held in memory.
const maxRecentItems = 1 << 15

// hinted is a pipeline's heads on one ledger, and the hints about them in its archive.
type hinted struct {
	Scan
	catalog archive.Catalog
	ledger  Identity
	count   int64
	newest  *hint.Anchors // nil unless it is signed, and the ledger has the transaction that it ends in
}

// readHints fails only if the ledger or the archive cannot be read.
func readHints(ctx context.Context, reader Reader, c archive.Catalog, keys trust.Keys) (h hinted, err error) {
	h = hinted{Scan: Scan{Reader: reader, Pipeline: c.Pipeline, Keys: keys}, catalog: c}
	if h.ledger, err = reader.Identity(ctx); err != nil {
		return h, err
	}
	if h.count, err = c.AnchorHints(ctx, h.ledger.ID); err != nil || h.count == 0 {
		return h, err
	}
	newest, err := c.AnchorHint(ctx, h.ledger.ID, h.count-1, keys)
	if fault.ClassOf(err) == fault.Evidence {
		return h, nil
	} else if err != nil {
		return h, err
	}
	items, err := reader.Transaction(ctx, newest.LastTx)
	if len(items) > 0 && items[0].Confirmations > 0 && items[0].Block == newest.LastBlock {
		h.newest = newest
	}
	return h, err
}

// recent returns the items past the newest hint and so many more before them, oldest first. It reports false if the
// former are too many.
func (h hinted) recent(ctx context.Context, more int) (items []Filed, fewEnough bool, _ error) {
	reached := false
	for item, err := range h.Reader.Newest(ctx, HeadKey(h.Pipeline)) {
		if err != nil || len(items) == maxRecentItems {
			return nil, false, err
		}
		if reached = reached || h.newest != nil && item.TxID == h.newest.LastTx; reached {
			if more--; more < 0 {
				break
			}
		}
		items = append(items, item)
	}
	slices.Reverse(items)
	return items, reached || h.newest == nil, nil
}

// fetch returns the head at a place, or nil unless a block holds it there and a trusted key signed it.
func (h hinted) fetch(ctx context.Context, place hint.Place) (found *Sighting, _ error) {
	items, err := h.Reader.Transaction(ctx, place.TxID)
	if err != nil {
		return nil, err
	}
	h.Reader = Listed{Heads: slices.DeleteFunc(items, func(item Filed) bool { return !slices.Contains(item.Keys, HeadKey(h.Pipeline)) })}
	h.Skip = func(seen Sighting) bool { return found != nil || !seen.Confirmed() || placeOf(seen) != place }
	err = h.Heads(ctx, func(seen Sighting) { found = &seen })
	return found, err
}

func placeOf(s Sighting) hint.Place {
	return hint.Place{Origin: s.Log.Origin(), Size: s.Size, Settled: s.Settled, TxID: s.Item.TxID}
}

// Listed is a reader for a Scan from the oldest item, to which it shows only Heads.
type Listed struct {
	Reader
	Heads []Filed
}

// Items yields l.Heads, whatever the key.
func (l Listed) Items(context.Context, string) iter.Seq2[Filed, error] {
	return func(yield func(Filed, error) bool) {
		slices.Values(l.Heads)(func(item Filed) bool { return yield(item, nil) })
	}
}

// Sample returns the newest items under a pipeline's key for heads, at least hint.StretchItems of them, after each
// log's greatest head before those. It takes the hints' word for which these are, and returns nothing if it cannot, or
// if the ledger has few others.
func Sample(ctx context.Context, reader Reader, c archive.Catalog, keys trust.Keys) ([]Filed, error) {
	h, err := readHints(ctx, reader, c, keys)
	if err != nil || h.newest == nil || h.newest.Items <= 2*hint.StretchItems {
		return nil, ctx.Err() // The caller reads all heads, and so meets any failure of the ledger itself.
	}
	recent, fewEnough, err := h.recent(ctx, hint.StretchItems)
	if !fewEnough {
		return nil, err
	}
	var earlier []Filed // The oldest transaction among the recent ones may be there only in part.
	for _, place := range h.newest.Greatest {
		if place.TxID != recent[0].TxID && slices.ContainsFunc(recent, func(item Filed) bool { return item.TxID == place.TxID }) {
			continue
		}
		seen, err := h.fetch(ctx, place)
		if seen == nil {
			return nil, err
		}
		earlier = append(earlier, seen.Item)
	}
	slices.SortStableFunc(earlier, func(a, b Filed) int { return cmp.Compare(a.Block, b.Block) })
	return append(earlier, recent...), nil
}

// NewHints calls store with each hint that is due, and its name. If the newest in the archive cannot be used, they
// start a new series.
func NewHints(ctx context.Context, reader Reader, c archive.Catalog, keys trust.Keys, store func(name string, a *hint.Anchors) error) error {
	h, err := readHints(ctx, reader, c, keys)
	if err != nil {
		return err
	}
	recent, fewEnough, err := h.recent(ctx, 0)
	if err != nil || fewEnough && len(recent) <= hint.StretchItems {
		return err
	}
	d := drafter{next: hint.Anchors{Pipeline: h.Pipeline, Number: h.count, Series: h.count}, greatest: map[string]hint.Place{}}
	if h.newest != nil {
		d.next.Series, d.next.Items = h.newest.Series, h.newest.Items
		for _, place := range h.newest.Greatest {
			d.greatest[place.Origin] = place
		}
	}
	covered := d.next.Items // the items that are still to be passed over
	if fewEnough {
		h.Reader, covered = Listed{Heads: recent}, 0
	}
	var passing bool
	var stored error
	h.Until = func(item Filed) bool {
		if passing, covered = covered > 0, covered-1; passing {
			return false
		}
		if item.Confirmations == 0 {
			return true
		}
		if full := d.take(item); full != nil {
			stored = store(hint.AnchorsName(h.Pipeline, h.ledger.ID, full.Number), full)
		}
		return stored != nil
	}
	h.Skip = func(seen Sighting) bool { return passing || !d.rises(seen) }
	return cmp.Or(h.Heads(ctx, d.add), stored)
}

// drafter fills one hint after another.
type drafter struct {
	next     hint.Anchors
	items    int // in next
	greatest map[string]hint.Place
}

// take counts an item. If the hint is full and the item begins a transaction, it returns the hint without the item.
func (d *drafter) take(item Filed) (full *hint.Anchors) {
	// A stretch grows with the number of logs, each of which takes room in every hint.
	if d.items >= max(hint.StretchItems, 4*len(d.greatest)) && item.TxID != d.next.LastTx {
		full = new(d.next)
		for _, origin := range slices.Sorted(maps.Keys(d.greatest)) {
			full.Greatest = append(full.Greatest, d.greatest[origin])
		}
		d.next.Number, d.next.Rising, d.items = d.next.Number+1, nil, 0
	}
	d.items, d.next.Items, d.next.LastTx, d.next.LastBlock = d.items+1, d.next.Items+1, item.TxID, item.Block
	return full
}

func (d *drafter) rises(seen Sighting) bool {
	greatest := d.greatest[seen.Log.Origin()]
	return seen.Compare(format.Head{Size: greatest.Size, Settled: greatest.Settled}) > 0
}

func (d *drafter) add(seen Sighting) {
	place := placeOf(seen)
	if place.Size > d.greatest[place.Origin].Size {
		d.next.Rising = append(d.next.Rising, place)
	}
	d.greatest[place.Origin] = place
}
