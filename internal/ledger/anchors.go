package ledger

import (
	"context"
	"errors"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/format/trust"
)

const (
	// itemsPerRequest is about how many items can be read in a row for the cost of fetching one head or hint.
	itemsPerRequest = 16
	keptHints       = 32
	keptAnchors     = 1024
)

var errHintFails = errors.New("a hint does not hold")

// Anchors answers what Heads does, for a command that has few questions. It reads only the heads that are newer than the
// archive's hints, and fetches any other from where a hint places it. If a hint fails, or the questions become many,
// it reads all heads after all. One goroutine at a time uses it.
type Anchors struct {
	hinted
	heads    *Heads // those past the newest hint, or all if that is nil
	hints    *lru.Cache[int64, *hint.Anchors]
	fetched  *lru.Cache[hint.Place, *Anchor]
	requests int64
}

// Lookup is Anchors.Covering, or a stand-in for it.
type Lookup func(ctx context.Context, log format.LogID, index int64) (*Anchor, error)

// Lookup returns h.Covering as a Lookup, or nil if h is nil.
func (h *Heads) Lookup() Lookup {
	if h == nil {
		return nil
	}
	return func(_ context.Context, log format.LogID, index int64) (*Anchor, error) {
		return h.Covering(log, index), nil
	}
}

// FindAnchors prepares to look up a pipeline's anchors.
func FindAnchors(ctx context.Context, reader Reader, c archive.Catalog, keys trust.Keys) (*Anchors, error) {
	h, err := readHints(ctx, reader, c, keys)
	a := &Anchors{hinted: h}
	if err != nil || h.newest == nil {
		return a, a.readAll(ctx)
	}
	a.hints, _ = lru.New[int64, *hint.Anchors](keptHints) // Fails only for a size below 1.
	a.fetched, _ = lru.New[hint.Place, *Anchor](keptAnchors)
	a.heads = newHeads(h.ledger, h.Scan)
	a.heads.lastTx = h.newest.LastTx
	return a, a.heads.Refresh(ctx)
}

func (a *Anchors) readAll(ctx context.Context) error {
	heads, err := ReadHeads(ctx, a.Reader, a.Pipeline, a.Keys)
	if err == nil {
		a.newest, a.heads = nil, heads
	}
	return err
}

func greatestOf(h *hint.Anchors, origin string) hint.Place {
	if i := slices.IndexFunc(h.Greatest, func(p hint.Place) bool { return p.Origin == origin }); i >= 0 {
		return h.Greatest[i]
	}
	return hint.Place{}
}

// Covering returns the first confirmed head that covers the log's entry at index, or nil if it is not yet anchored.
func (a *Anchors) Covering(ctx context.Context, log format.LogID, index int64) (*Anchor, error) {
	if origin := log.Origin(); a.newest != nil && greatestOf(a.newest, origin).Size > index {
		if anchor, err := a.firstAbove(ctx, origin, index); err == nil {
			return anchor, nil
		}
		if err := a.readAll(ctx); err != nil {
			return nil, err
		}
	}
	return a.heads.Covering(log, index), nil
}

// firstAbove bisects the hints for the first in which a log has more than so many entries.
func (a *Anchors) firstAbove(ctx context.Context, origin string, size int64) (*Anchor, error) {
	found := a.newest
	for low := a.newest.Series; low < found.Number; {
		middle := low + (found.Number-low)/2
		h, known := a.hints.Get(middle)
		if !known {
			var err error
			if h, err = a.catalog.AnchorHint(ctx, a.ledger.ID, middle, a.Keys); err != nil || h.Series != a.newest.Series {
				return nil, errHintFails
			}
			a.hints.Add(middle, h)
			a.requests++
		}
		if greatestOf(h, origin).Size > size {
			found = h
		} else {
			low = middle + 1
		}
	}
	i := slices.IndexFunc(found.Rising, func(p hint.Place) bool { return p.Size > size && p.Origin == origin })
	if i < 0 {
		return nil, errHintFails
	}
	return a.anchorAt(ctx, found.Rising[i])
}

func (a *Anchors) anchorAt(ctx context.Context, place hint.Place) (*Anchor, error) {
	if a.requests*itemsPerRequest > a.newest.Items {
		return nil, errors.New("reading all heads is cheaper")
	}
	if anchor, known := a.fetched.Get(place); known {
		return anchor, nil
	}
	a.requests++
	seen, err := a.fetch(ctx, place)
	if seen == nil {
		return nil, errors.Join(errHintFails, err)
	}
	anchor := new(seen.Anchor(a.ledger))
	a.fetched.Add(place, anchor)
	return anchor, nil
}

// Greatest returns the greatest confirmed head of each log that has one.
func (a *Anchors) Greatest(ctx context.Context) (map[format.LogID]*Anchor, error) {
	greatest := map[format.LogID]*Anchor{}
	for _, log := range a.heads.Logs() {
		greatest[log] = a.heads.Newest(log)
	}
	if a.newest == nil {
		return greatest, nil
	}
	for _, place := range a.newest.Greatest {
		anchor, err := a.anchorAt(ctx, place)
		if err != nil {
			if err := a.readAll(ctx); err != nil {
				return nil, err
			}
			return a.Greatest(ctx)
		}
		if later := greatest[anchor.Head.Log]; later == nil || later.Head.Compare(anchor.Head.Head) <= 0 {
			greatest[anchor.Head.Log] = anchor
		}
	}
	return greatest, nil
}
