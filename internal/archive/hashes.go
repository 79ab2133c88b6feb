package archive

import (
	"context"
	"fmt"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/format"
)

const cachedNodeSets = 8

// Hashes serves a log's tree to the proof functions of package tlog. A node is computed
// from the one segment that completes it, so a proof reads a few segments however long
// the log is. It is safe for concurrent use.
type Hashes struct {
	ctx   context.Context // The methods of tlog.HashReader take no context.
	log   Log
	count int64
	sets  *lru.Cache[int64, *nodeSet]

	mu    sync.Mutex // guards hints
	hints *Hints
}

// nodeSet holds the nodes that one segment completes, in tlog's storage order.
type nodeSet struct {
	first  int64
	hashes []format.Hash
}

// Hashes returns the tree over the log's first count segments.
func (l Log) Hashes(ctx context.Context, count int64) *Hashes {
	sets, _ := lru.New[int64, *nodeSet](cachedNodeSets) // Fails only for a size below 1.
	return &Hashes{ctx: ctx, log: l, count: count, sets: sets, hints: l.Hints()}
}

// ReadHashes implements tlog.HashReader.
func (h *Hashes) ReadHashes(indexes []int64) ([]format.Hash, error) {
	hashes := make([]format.Hash, len(indexes))
	for i, index := range indexes {
		set, err := h.setOf(index)
		if err != nil {
			return nil, err
		}
		hashes[i] = set.hashes[index-set.first]
	}
	return hashes, nil
}

func (s *nodeSet) holds(index int64) bool {
	return index >= s.first && index < s.first+int64(len(s.hashes))
}

func (h *Hashes) setOf(index int64) (*nodeSet, error) {
	for _, set := range h.sets.Values() {
		if set.holds(index) {
			return set, nil
		}
	}
	level, n := tlog.SplitStoredHashIndex(index)
	h.mu.Lock()
	number, err := h.hints.segmentOf(h.ctx, (n+1)<<level-1, h.count)
	h.mu.Unlock()
	if err != nil {
		return nil, err
	}
	data, err := readObject(h.ctx, h.log.Archive, h.log.ID.SegmentName(number), format.MaxSegmentBytes)
	if err != nil {
		return nil, err
	}
	header, nodes, err := format.ParseNodes(data)
	if err := h.log.check(number, &header, err); err != nil {
		return nil, err
	}
	set := &nodeSet{tlog.StoredHashCount(header.First), nodes}
	if !set.holds(index) {
		return nil, h.log.check(number, nil, fmt.Errorf("it does not start where segment %d ends", number-1))
	}
	h.sets.Add(number, set)
	return set, nil
}

// Overlay returns a reader that asks stored only for the hashes that known lacks.
func Overlay(known func(index int64) (format.Hash, bool), stored tlog.HashReader) tlog.HashReaderFunc {
	return func(indexes []int64) ([]format.Hash, error) {
		hashes := make([]format.Hash, len(indexes))
		for i, index := range indexes {
			var ok bool
			if hashes[i], ok = known(index); ok {
				continue
			}
			read, err := stored.ReadHashes(indexes[i : i+1])
			if err != nil {
				return nil, err
			}
			hashes[i] = read[0]
		}
		return hashes, nil
	}
}
