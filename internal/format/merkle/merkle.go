// Package merkle computes the RFC 6962 trees over the records of windows. It hashes one level at a
// time, so that multisha gets many messages at once. Leaves are streamed: memory grows with the
// logarithm of their number.
package merkle

import (
	"crypto/sha256"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/base/multisha"
)

// Hash is a leaf's or node's hash.
type Hash = tlog.Hash

// The prefixes of RFC 6962, section 2.1.
var leafPrefix = []byte{0}

const nodePrefix = 1

// runLeaves is the number of leaves in a run, which is reduced to one root in a single pass. It is
// a power of two, so that a full run is a full subtree.
const runLeaves = 2048

// Builder computes a root from a stream of leaves. The zero value is ready.
type Builder struct {
	hasher   multisha.Hasher
	run      []Hash // the leaves after the last full run
	runs     uint64
	frontier []Hash // the roots of the full subtrees over those runs, largest first
}

// Add appends leaves, and does not retain them. It is faster with many leaves in one call.
func (b *Builder) Add(leaves ...[]byte) {
	for len(leaves) > 0 {
		have := len(b.run)
		n := min(len(leaves), runLeaves-have)
		b.run = slices.Grow(b.run, n)[:have+n]
		b.hasher.Sum(b.run[have:], leafPrefix, leaves[:n])
		leaves = leaves[n:]
		if len(b.run) == runLeaves {
			b.closeRun()
		}
	}
}

func (b *Builder) closeRun() {
	root := b.reduceRun()
	for n := b.runs; n%2 == 1; n /= 2 {
		last := len(b.frontier) - 1
		root, b.frontier = tlog.NodeHash(b.frontier[last], root), b.frontier[:last]
	}
	b.frontier = append(b.frontier, root)
	b.runs++
}

// reduceRun empties the run and returns its root. It pairs nodes from the left, and moves an odd
// last node up unchanged. That gives the same tree as the RFC's split at a power of two.
func (b *Builder) reduceRun() Hash {
	level := b.run
	for len(level) > 1 {
		b.hasher.SumPairs(level, nodePrefix, level)
		if len(level)%2 == 1 {
			level[len(level)/2] = level[len(level)-1]
		}
		level = level[:(len(level)+1)/2]
	}
	b.run = b.run[:0]
	return level[0]
}

// Root returns the root of the leaves that were added, and resets b.
func (b *Builder) Root() Hash {
	defer b.Reset()
	if len(b.run) > 0 {
		b.frontier = append(b.frontier, b.reduceRun())
	}
	if len(b.frontier) == 0 {
		return sha256.Sum256(nil)
	}
	last := len(b.frontier) - 1
	root := b.frontier[last]
	for _, left := range slices.Backward(b.frontier[:last]) {
		root = tlog.NodeHash(left, root)
	}
	return root
}

// Reset forgets all leaves.
func (b *Builder) Reset() { b.run, b.runs, b.frontier = b.run[:0], 0, b.frontier[:0] }
