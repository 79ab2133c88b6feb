package ledger

import (
	"context"
	"maps"
	"slices"
	"sort"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/format"
)

// Anchor is a head in a transaction. Its JSON form is what readers show as "anchor".
type Anchor struct {
	Head format.SignedHead `json:"-"`
	// Ledger is the kind of ledger, Local or MultiChain.
	Ledger string `json:"ledger"`
	TxID   string `json:"txId"`
	// Block is a height on a chain, and the transaction's number on the local ledger.
	Block     int64     `json:"block"`
	BlockTime time.Time `json:"blockTime"`
	// HeadSize is the number of entries that the head covers.
	HeadSize int64 `json:"headSize"`
}

// AnchorOf returns the anchor that an item of the same transaction gives head.
func AnchorOf(head format.SignedHead, ledger Identity, item Filed) Anchor {
	return Anchor{head, ledger.Kind, item.TxID, item.Block, time.Unix(item.BlockTime, 0).UTC(), head.Size}
}

// Heads holds the confirmed heads that trusted keys signed for one pipeline. It knows what
// the ledger says, and leaves it to package verify to compare that with an archive.
// It is safe for concurrent use.
type Heads struct {
	// Ledger is where the heads were read.
	Ledger Identity

	reader   Reader
	pipeline string
	keys     note.Verifiers

	refreshing sync.Mutex
	lastTx     string // the newest confirmed transaction read

	mu        sync.RWMutex
	logs      map[format.LogID][]Anchor // in rising order, each at its first appearance
	strangers int
}

// ReadHeads reads a pipeline's heads from a ledger.
func ReadHeads(ctx context.Context, reader Reader, pipeline string, keys note.Verifiers) (*Heads, error) {
	identity, err := reader.Identity(ctx)
	if err != nil {
		return nil, err
	}
	h := &Heads{Ledger: identity, reader: reader, pipeline: pipeline, keys: keys, logs: map[format.LogID][]Anchor{}}
	for item, err := range reader.Items(ctx, HeadKey(pipeline)) {
		if err != nil {
			return nil, err
		}
		h.add(item)
	}
	return h, nil
}

// Refresh adds the heads that were confirmed since the last reading. If the ledger has lost
// the last of those, it starts over.
func (h *Heads) Refresh(ctx context.Context) error {
	h.refreshing.Lock()
	defer h.refreshing.Unlock()
	var fresh []Filed
	intact := false
	for item, err := range h.reader.Newest(ctx, HeadKey(h.pipeline)) {
		if err != nil {
			return err
		}
		if intact = item.TxID == h.lastTx && item.Confirmations > 0; intact {
			break
		}
		fresh = append(fresh, item)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !intact {
		h.lastTx, h.strangers = "", 0
		clear(h.logs)
	}
	for _, item := range slices.Backward(fresh) {
		h.add(item)
	}
	return nil
}

// add needs the lock, unless h is not yet shared.
func (h *Heads) add(item Filed) {
	if item.Confirmations < 1 {
		return
	}
	h.lastTx = item.TxID
	head, err := format.OpenHead(item.Text, h.keys)
	if err != nil || head.Log.Pipeline != h.pipeline {
		h.strangers++
		return
	}
	if known := h.logs[head.Log]; len(known) == 0 || head.Compare(known[len(known)-1].Head.Head) > 0 {
		h.logs[head.Log] = append(known, AnchorOf(head, h.Ledger, item))
	}
}

// Logs lists, in order, the logs that have a confirmed head.
func (h *Heads) Logs() []format.LogID {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.SortedFunc(maps.Keys(h.logs), format.LogID.Compare)
}

// Newest returns the log's greatest confirmed head, or nil.
func (h *Heads) Newest(log format.LogID) *Anchor {
	h.mu.RLock()
	defer h.mu.RUnlock()
	known := h.logs[log]
	if len(known) == 0 {
		return nil
	}
	return new(known[len(known)-1])
}

// Covering returns the first confirmed head that covers the log's entry at index, or nil
// if that entry is not yet anchored.
func (h *Heads) Covering(log format.LogID, index int64) *Anchor {
	h.mu.RLock()
	defer h.mu.RUnlock()
	known := h.logs[log]
	i := sort.Search(len(known), func(i int) bool { return known[i].HeadSize > index })
	if i == len(known) {
		return nil
	}
	return new(known[i])
}

// Strangers counts the confirmed items under the pipeline's head key that are not heads
// of it signed by a trusted key.
func (h *Heads) Strangers() int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.strangers
}
