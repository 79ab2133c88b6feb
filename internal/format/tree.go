package format

import (
	"crypto/sha256"
	"slices"

	"github.com/transparency-dev/merkle/compact"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/base/multisha"
)

// Tree is all that is needed of a checkpoint log to append to it: its size, and the roots
// of its full subtrees, largest first. The zero Tree is the empty log.
type Tree struct {
	Size     int64
	Frontier []Hash
}

var ranges = compact.RangeFactory{Hash: func(left, right []byte) []byte {
	parent := tlog.NodeHash(Hash(left), Hash(right))
	return parent[:]
}}

// Extend returns t with entries appended.
func (t Tree) Extend(entries []Entry) Tree {
	var hasher multisha.Hasher
	level, texts := make([]Hash, len(entries)), make([][]byte, len(entries))
	for i := range entries {
		texts[i] = entries[i].Raw
	}
	hasher.Sum(level, []byte{0}, texts)
	for i := range entries {
		if entries[i].StubOf != nil {
			level[i] = entries[i].Leaf()
		}
	}
	// Each turn takes one level's new nodes, so that they are hashed together. The old frontier has a node on
	// each level whose bit is set in the size, and that is the left sibling of the level's first new node.
	old, grown := t.Frontier, Tree{Size: t.Size + int64(len(entries))}
	for size := t.Size; size > 0 || len(level) > 0; size /= 2 {
		if size%2 == 1 {
			level, old = slices.Insert(level, 0, old[len(old)-1]), old[:len(old)-1]
		}
		if len(level)%2 == 1 {
			grown.Frontier = append(grown.Frontier, level[len(level)-1])
		}
		hasher.SumPairs(level, 1, level)
		level = level[:len(level)/2]
	}
	slices.Reverse(grown.Frontier)
	return grown
}

// Nodes returns t with leaves appended. It calls visit with each node that they complete, in tlog's storage order.
func (t Tree) Nodes(leaves []Hash, visit func(Hash)) Tree {
	r := t.compactRange()
	for _, leaf := range leaves {
		appendLeaf(r, leaf, func(_ compact.NodeID, hash []byte) { visit(Hash(hash)) })
	}
	return treeOf(r)
}

// Root returns the RFC 6962 root.
func (t Tree) Root() Hash {
	if t.Size == 0 {
		return sha256.Sum256(nil)
	}
	root, _ := t.compactRange().GetRootHash(nil) // Fails only for a range that does not start at 0.
	return Hash(root)
}

// compactRange panics if the frontier does not fit the size, which ParseHeader rules out.
func (t Tree) compactRange() *compact.Range {
	hashes := make([][]byte, len(t.Frontier))
	for i := range t.Frontier {
		hashes[i] = t.Frontier[i][:]
	}
	r, err := ranges.NewRange(0, uint64(t.Size), hashes)
	if err != nil {
		panic(err)
	}
	return r
}

func appendLeaf(r *compact.Range, leaf Hash, visit compact.VisitFn) {
	_ = r.Append(leaf[:], visit) // Fails only for a range that NewRange would have refused.
}

func treeOf(r *compact.Range) Tree {
	t := Tree{Size: int64(r.End())}
	for _, hash := range r.Hashes() {
		t.Frontier = append(t.Frontier, Hash(hash))
	}
	return t
}
