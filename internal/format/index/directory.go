package index

import (
	"crypto/sha256"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
)

// A directory is a sparse Merkle tree, in which the bits of an id lead to its value. A subtree with one
// value has the hash of that leaf, and one with none has all zeros. The index's root is that of a directory of
// stations, in which each value is the root of a directory of the station's fields.

// ID is the hash of a station's or a field's name.
type ID = format.HexHash

// IDOf returns the id of a name.
func IDOf(name string) ID { return sha256.Sum256(append([]byte{tagName}, name...)) }

// MaxDepth is the number of bits in an id.
const MaxDepth = 8 * len(ID{})

// Side returns the bit of id that is used at a depth, from 0 at the root.
func Side(id ID, depth int) int { return int(id[depth/8] >> (7 - depth%8) & 1) }

// LeafHash returns the hash of a directory's leaf.
func LeafHash(id ID, value format.Hash) format.Hash { return hashPair(tagDirectoryLeaf, id, value) }

// BranchHash returns the hash of a directory's subtree with at least two leaves.
func BranchHash(sides [2]format.Hash) format.Hash {
	return hashPair(tagDirectoryBranch, sides[0], sides[1])
}

func hashPair(tag byte, a, b [32]byte) format.Hash {
	return sha256.Sum256(append(append(append(make([]byte, 0, 65), tag), a[:]...), b[:]...))
}

// DirectoryRoot returns the root under which id has value, given the hashes beside its way from the root down.
// There must be no more of them than MaxDepth.
func DirectoryRoot(id ID, value format.Hash, beside []format.Hash) format.Hash {
	hash := LeafHash(id, value)
	for depth, other := range slices.Backward(beside) {
		sides := [2]format.Hash{other, other}
		sides[Side(id, depth)] = hash
		hash = BranchHash(sides)
	}
	return hash
}

// Leaf is a value in a directory.
type Leaf struct {
	ID    ID
	Value format.Hash
}

// Directory returns the root over leaves with distinct ids, and the hashes beside the way to the one with the given id.
func Directory(leaves []Leaf, id ID) (root format.Hash, beside []format.Hash) {
	return subdirectory(leaves, id, 0)
}

func subdirectory(leaves []Leaf, id ID, depth int) (format.Hash, []format.Hash) {
	switch len(leaves) {
	case 0:
		return format.Hash{}, nil
	case 1:
		return LeafHash(leaves[0].ID, leaves[0].Value), nil
	}
	var halves [2][]Leaf
	for _, leaf := range leaves {
		halves[Side(leaf.ID, depth)] = append(halves[Side(leaf.ID, depth)], leaf)
	}
	var sides [2]format.Hash
	var below [2][]format.Hash
	for side, half := range halves {
		sides[side], below[side] = subdirectory(half, id, depth+1)
	}
	own := Side(id, depth)
	return BranchHash(sides), append([]format.Hash{sides[1-own]}, below[own]...)
}
