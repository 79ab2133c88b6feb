package merkle

import (
	"fmt"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// Prover computes the inclusion path of one leaf in a stream of leaves. It needs neither the leaf's
// index nor the tree's size in advance. The zero value is ready to use.
type Prover struct {
	size   int64
	index  int64
	chosen bool
	// full holds, for each bit that is set in size, the root of the full subtree of that height.
	full [64]Hash
	path []Hash // from the chosen leaf up to the root of its full subtree
}

// Add appends a leaf, and does not retain it.
func (p *Prover) Add(leaf []byte) {
	hash, height := tlog.RecordHash(leaf), 0
	for ; p.size>>height&1 == 1; height++ {
		if p.chosen {
			switch p.index >> height {
			case p.size >> height:
				p.path = append(p.path, p.full[height])
			case p.size>>height - 1:
				p.path = append(p.path, hash)
			}
		}
		hash = tlog.NodeHash(p.full[height], hash)
	}
	p.full[height] = hash
	p.size++
}

// AddChosen appends the leaf whose path is wanted. It replaces any earlier choice.
func (p *Prover) AddChosen(leaf []byte) {
	p.index, p.chosen, p.path = p.size, true, nil
	p.Add(leaf)
}

// Proof is an inclusion proof for a leaf. tlog.CheckRecord checks it.
type Proof struct {
	Index, Size int64
	Path        tlog.RecordProof // from the leaf upward
	Root        Hash
}

// Proof returns the chosen leaf's inclusion proof in the tree of the leaves added so far.
func (p *Prover) Proof() (Proof, error) {
	if !p.chosen {
		return Proof{}, fmt.Errorf("none of the %d leaves was chosen", p.size)
	}
	proof := Proof{Index: p.index, Size: p.size, Path: append(tlog.RecordProof{}, p.path...)}
	lowest, own := bits.TrailingZeros64(uint64(p.size)), len(p.path)
	proof.Root = p.full[lowest]
	for height := lowest + 1; p.size>>height > 0; height++ {
		if p.size>>height&1 == 0 {
			continue
		}
		if height == own {
			proof.Path = append(proof.Path, proof.Root)
		} else if height > own {
			proof.Path = append(proof.Path, p.full[height])
		}
		proof.Root = tlog.NodeHash(p.full[height], proof.Root)
	}
	return proof, nil
}
