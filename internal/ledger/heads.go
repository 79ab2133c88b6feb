package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"
	"sync"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Heads holds the confirmed heads that trusted keys signed for one pipeline. It does not compare them
// with an archive; package verify does. It is safe for concurrent use.
type Heads struct {
	// Ledger is where the heads were read.
	Ledger Identity

	scan Scan

	refreshing sync.Mutex
	lastTx     string // the newest confirmed transaction read

	mu   sync.RWMutex
	logs map[format.LogID][]Anchor // in rising order, each at its first appearance
	// register is the greatest head of the register that Refresh has read, or zero.
	register format.Head
}

// ReadHeads reads a pipeline's heads from a ledger.
func ReadHeads(ctx context.Context, reader Reader, pipeline string, keys trust.Keys) (*Heads, error) {
	identity, err := reader.Identity(ctx)
	if err != nil {
		return nil, err
	}
	h := newHeads(identity, Scan{Reader: reader, Pipeline: pipeline, Keys: keys})
	if err := h.Refresh(ctx); err != nil {
		return nil, err
	}
	return h, nil
}

func newHeads(ledger Identity, scan Scan) *Heads {
	scan.NewestFirst = true
	return &Heads{Ledger: ledger, scan: scan, logs: map[format.LogID][]Anchor{}}
}

// Refresh adds the heads that were confirmed since the last reading. If the ledger no longer has
// the newest transaction of that reading, Refresh reads all heads again.
func (h *Heads) Refresh(ctx context.Context) error {
	h.refreshing.Lock()
	defer h.refreshing.Unlock()
	var fresh []Anchor
	scan, newestTx, intact := h.scan, "", false
	scan.Skip = func(seen Sighting) bool { return !seen.Confirmed() }
	scan.Until = func(item Filed) bool {
		if item.Confirmations > 0 {
			newestTx, intact = cmp.Or(newestTx, item.TxID), item.TxID == h.lastTx
		}
		return intact
	}
	var register format.Head
	scan.Register = func(seen RegisterSighting) {
		if s := seen.Sighting(); s.Confirmed() && s.Size > register.Size && seen.signedByCurrent(scan.Keys) {
			register = s.Head
		}
	}
	if err := scan.Heads(ctx, func(seen Sighting) { fresh = append(fresh, seen.Anchor(h.Ledger)) }); err != nil {
		return err
	}
	h.lastTx = newestTx
	h.mu.Lock()
	defer h.mu.Unlock()
	if !intact {
		clear(h.logs)
	}
	if !intact || register.Size > h.register.Size {
		h.register = register
	}
	for _, anchor := range slices.Backward(fresh) {
		h.add(anchor)
	}
	return nil
}

// add takes the ledger's next confirmed head, unless an earlier one goes as far.
func (h *Heads) add(anchor Anchor) {
	if known := h.logs[anchor.Head.Log]; len(known) == 0 || anchor.Head.Compare(known[len(known)-1].Head.Head) > 0 {
		h.logs[anchor.Head.Log] = append(known, anchor)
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

// CheckRegister fails with class fault.Evidence unless the archive holds the register up to its greatest confirmed head.
func (h *Heads) CheckRegister(ctx context.Context, r archive.Register) error {
	h.mu.RLock()
	head := h.register
	h.mu.RUnlock()
	if head.Size == 0 {
		return nil
	}
	return checkRegisterHead(ctx, r, head)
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
