package merkle

import (
	"slices"

	"github.com/epochseal/epochseal/internal/base/multisha"
)

// Forest computes the roots of many small trees together, because one small tree has too few nodes
// per level to fill multisha's lanes. The zero value is ready to use.
type Forest struct {
	hasher multisha.Hasher
	level  []Hash // the current level of each tree, one after another
	widths []int  // the number of nodes that each tree has in level
	pairs  []Hash
}

// Roots returns the root of each tree. leaves holds the leaves of all trees in order, and tree i
// has sizes[i] of them. No tree may be empty. The result is valid until the next call.
func (f *Forest) Roots(leaves [][]byte, sizes []int) []Hash {
	f.level = slices.Grow(f.level[:0], len(leaves))[:len(leaves)]
	f.hasher.Sum(f.level, leafPrefix, leaves)
	f.widths = append(f.widths[:0], sizes...)
	for len(f.level) > len(sizes) {
		f.climb()
	}
	return f.level
}

// climb replaces the level of each tree with the one above it.
func (f *Forest) climb() {
	below := f.level
	f.pairs = f.pairs[:0]
	for _, width := range f.widths {
		f.pairs, below = append(f.pairs, below[:width&^1]...), below[width:]
	}
	f.hasher.SumPairs(f.pairs, nodePrefix, f.pairs)

	below, parents := f.level, f.pairs
	f.level = f.level[:0]
	for i, width := range f.widths {
		f.level, parents = append(f.level, parents[:width/2]...), parents[width/2:]
		if width%2 == 1 {
			f.level = append(f.level, below[width-1])
		}
		f.widths[i], below = (width+1)/2, below[width:]
	}
}
