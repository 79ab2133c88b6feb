package multichain

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/ledger"
)

// Most searches from the newest item end early, so their pages start small.
const (
	pageItems      = 500
	firstPageItems = 16
)

// place identifies an item, since those of one transaction share its id.
type place struct {
	TxID string `json:"txid"`
	Vout int    `json:"vout"`
}

type streamItem struct {
	place
	Publishers    []string       `json:"publishers"`
	Keys          []string       `json:"keys"`
	Data          jsontext.Value `json:"data"`
	Offchain      bool           `json:"offchain"`
	Valid         *bool          `json:"valid"`
	Confirmations int64          `json:"confirmations"`
	Block         int64          `json:"blockheight"`
	BlockTime     int64          `json:"blocktime"`
}

// conflicted reports whether the item's transaction is in the node's wallet but can never enter a
// block.
func (s *streamItem) conflicted() bool { return s.Confirmations < 0 || s.Valid != nil && !*s.Valid }

// filed converts an item. Its text is empty unless it is text that the chain itself holds.
func (c *Client) filed(ctx context.Context, s *streamItem) (ledger.Filed, error) {
	item := ledger.Filed{Item: ledger.Item{Keys: s.Keys}, TxID: s.TxID, Confirmations: s.Confirmations, Block: s.Block, BlockTime: s.BlockTime}
	if len(s.Publishers) > 0 {
		item.Publisher = s.Publishers[0]
	}
	var data struct {
		Text string `json:"text"`
		// Format is set instead if the data is too large to be shown in a list.
		Format string `json:"format"`
	}
	isObject := json.Unmarshal(s.Data, &data, lenient) == nil
	var err error
	if isObject && !s.Offchain {
		if data.Format == "text" {
			err = c.call(ctx, &data, "gettxoutdata", s.TxID, s.Vout)
		}
		item.Text = data.Text
	}
	return item, err
}

// page lists up to count items from start, which counts from the end if it is negative.
func (c *Client) page(ctx context.Context, key string, count, start int) (items []streamItem, err error) {
	if key == "" {
		err = c.call(ctx, &items, "liststreamitems", ledger.Stream, true, count, start)
	} else {
		err = c.call(ctx, &items, "liststreamkeyitems", ledger.Stream, key, true, count, start)
	}
	switch {
	case hasCode(err, codeNoStream):
		return nil, nil
	case hasCode(err, codeNotSubscribed):
		return nil, c.notSubscribed()
	}
	return items, err
}

// emit yields an item, and reports whether to go on.
func (c *Client) emit(ctx context.Context, s *streamItem, yield func(ledger.Filed, error) bool) bool {
	if s.conflicted() {
		return true
	}
	item, err := c.filed(ctx, s)
	return yield(item, err) && err == nil
}

// Items implements ledger.Reader.
func (c *Client) Items(ctx context.Context, key string) iter.Seq2[ledger.Filed, error] {
	return func(yield func(ledger.Filed, error) bool) {
		for start, count := 0, pageItems; ; {
			page, err := c.page(ctx, key, count, start)
			if errors.Is(err, errReplyTooLarge) && count > 1 {
				count /= 2
				continue
			}
			if err != nil {
				yield(ledger.Filed{}, err)
				return
			}
			for i := range page {
				if !c.emit(ctx, &page[i], yield) {
					return
				}
			}
			if len(page) < count {
				return
			}
			start += count
		}
	}
}

// Newest implements ledger.Reader. It counts pages from the end, so they shift as items arrive. The
// node also shifts a page that would start before the first item. Both shifts only repeat items, so
// Newest drops repeats, and stops at the first item.
func (c *Client) Newest(ctx context.Context, key string) iter.Seq2[ledger.Filed, error] {
	return func(yield func(ledger.Filed, error) bool) {
		seen := map[place]bool{}
		for passed, count, most := 0, firstPageItems, pageItems; ; count = min(4*count, most) {
			page, err := c.page(ctx, key, count, -passed-count)
			if errors.Is(err, errReplyTooLarge) && count > 1 {
				most = count / 2
				continue
			}
			if err != nil {
				yield(ledger.Filed{}, err)
				return
			}
			before := len(seen)
			for i := range slices.Backward(page) {
				if !seen[page[i].place] && !c.emit(ctx, &page[i], yield) {
					return
				}
				seen[page[i].place] = true
			}
			if len(page) < count || len(seen) < before+count && c.reachedFirst(ctx, key, seen, yield) {
				return
			}
			passed += count
		}
	}
}

// reachedFirst reports whether the oldest item under key is among seen. An error ends the search too.
func (c *Client) reachedFirst(ctx context.Context, key string, seen map[place]bool, yield func(ledger.Filed, error) bool) bool {
	first, err := c.page(ctx, key, 1, 0)
	if err != nil {
		yield(ledger.Filed{}, err)
	}
	return len(first) == 0 || seen[first[0].place]
}

// Spaced implements ledger.Reader. The node shifts a run that would start before the first item, so the last one repeats.
func (c *Client) Spaced(ctx context.Context, key string) (runs [][]ledger.Filed, _ error) {
	var previous place
	for back := 512; back <= 1<<30; back *= 2 {
		page, err := c.page(ctx, key, maxItems, -back)
		if err != nil || len(page) == 0 || page[0].place == previous {
			return runs, err
		}
		var run []ledger.Filed
		for i := 0; i < len(page) && err == nil; i++ {
			c.emit(ctx, &page[i], func(item ledger.Filed, failed error) bool {
				run, err = append(run, item), failed
				return true
			})
		}
		if err != nil {
			return nil, err
		}
		runs, previous = append(runs, run), page[0].place
	}
	return runs, nil
}

// Transaction implements ledger.Reader.
func (c *Client) Transaction(ctx context.Context, txID string) ([]ledger.Filed, error) {
	if !txIDForm.MatchString(txID) {
		return nil, nil
	}
	var listed []streamItem
	if err := c.call(ctx, &listed, "liststreamtxitems", ledger.Stream, txID, true); err != nil && !hasCode(err, codeNoStream) {
		return nil, err
	}
	if len(listed) == 0 || listed[0].conflicted() {
		return nil, c.checkReadable(ctx)
	}
	items := make([]ledger.Filed, len(listed))
	for i := range listed {
		var err error
		if items[i], err = c.filed(ctx, &listed[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}
