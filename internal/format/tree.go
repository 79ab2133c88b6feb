package format

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Tree is all that is needed of a checkpoint log to append to it: its size, and the roots
// of its full subtrees, largest first. The zero Tree is the empty log.
type Tree struct {
	Size     int64
	Frontier []Hash
}

// Extend returns t with entries appended.
func (t Tree) Extend(entries []Entry) Tree {
	t.Frontier = slices.Clone(t.Frontier)
	for i := range entries {
		t.push(tlog.RecordHash(entries[i].Raw), nil)
	}
	return t
}

// Nodes returns t with the entries in lines appended, each followed by "\n". It reports each
// node that they complete, in tlog's storage order.
func (t Tree) Nodes(lines []byte, visit func(Hash)) Tree {
	t.Frontier = slices.Clone(t.Frontier)
	for line := range bytes.Lines(lines) {
		t.push(tlog.RecordHash(line[:len(line)-1]), visit)
	}
	return t
}

func (t *Tree) push(hash Hash, visit func(Hash)) {
	for n := t.Size; ; n /= 2 {
		if visit != nil {
			visit(hash)
		}
		if n%2 == 0 {
			break
		}
		last := len(t.Frontier) - 1
		hash, t.Frontier = tlog.NodeHash(t.Frontier[last], hash), t.Frontier[:last]
	}
	t.Frontier = append(t.Frontier, hash)
	t.Size++
}

// Root returns the RFC 6962 root.
func (t Tree) Root() Hash {
	if len(t.Frontier) == 0 {
		return sha256.Sum256(nil)
	}
	root := t.Frontier[len(t.Frontier)-1]
	for _, left := range slices.Backward(t.Frontier[:len(t.Frontier)-1]) {
		root = tlog.NodeHash(left, root)
	}
	return root
}
