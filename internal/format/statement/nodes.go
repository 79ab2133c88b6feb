package statement

import (
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Node is a node of the index. A plain statement opens its plain commitment, and a zero-knowledge one shows only hashes.
// An empty one is {} in both.
type Node struct {
	Counts
	// Values is nil exactly if Count is 0.
	*Values `json:",embed"`
	Salt    *index.Salt `json:"salt,omitzero"`
	// Plain is set in place of all of the above, in a zero-knowledge statement.
	Plain Hash `json:"plain,omitzero"`
	// Circuit is set if the field is indexed for zero knowledge, and Children unless the node is a slot.
	Circuit  Hash `json:"circuit,omitzero"`
	Children Hash `json:"children,omitzero"`
}

// Counts are the figures that every statement shows.
type Counts struct {
	Records   int64 `json:"records,omitzero"`
	Count     int64 `json:"count,omitzero"`
	Conflicts int64 `json:"conflicts,omitzero"`
	Excluded  int64 `json:"excluded,omitzero"`
	Removed   int64 `json:"removed,omitzero"`
}

func countsOf(f *index.Figures) Counts {
	return Counts{f.Records, f.Count, f.Conflicts, f.Excluded, f.Removed}
}

func (c Counts) figures() index.Figures {
	return index.Figures{Records: c.Records, Count: c.Count, Conflicts: c.Conflicts, Excluded: c.Excluded, Removed: c.Removed}
}

// Values are the figures about the values that count.
type Values struct {
	Sum        aggregate.Number `json:"sum"`
	Min        aggregate.Number `json:"min"`
	Max        aggregate.Number `json:"max"`
	First      time.Time        `json:"first"`
	Last       time.Time        `json:"last"`
	LongestGap index.Gap        `json:"longestGap"`
}

func (n *Node) figures() index.Figures {
	f := n.Counts.figures()
	if v := n.Values; v != nil {
		f.Sum, f.Min, f.Max, f.First, f.Last, f.LongestGap = v.Sum, v.Min, v.Max, record.InstantOf(v.First), record.InstantOf(v.Last), v.LongestGap
	}
	return f
}

// hash returns the hash that the node has at p, unless it cannot be there.
func (n *Node) hash(p index.Place, hidden bool) (_ format.Hash, fits bool) {
	if *n == (Node{}) {
		return format.Hash{}, true
	}
	commitment := index.Commitment{Plain: format.Hash(n.Plain), Circuit: format.Hash(n.Circuit)}
	if hidden {
		fits = *n == Node{Plain: n.Plain, Circuit: n.Circuit, Children: n.Children} && n.Plain != Hash{} && n.Circuit != Hash{}
	} else {
		commitment.Plain, fits = n.commit(p)
	}
	return index.NodeHash(p, commitment.Hash(), format.Hash(n.Children)), fits && (n.Children != Hash{}) == (p.Height > 0)
}

// commit returns the plain commitment that the node opens.
func (n *Node) commit(p index.Place) (_ format.Hash, fits bool) {
	f := n.figures()
	inUTC := n.Values == nil || n.First.Location() == time.UTC && n.Last.Location() == time.UTC
	if f.Empty() || !f.Fit(p) || !inUTC || (n.Values != nil) != (n.Count > 0) || n.Salt == nil || n.Plain != (Hash{}) {
		return format.Hash{}, false
	}
	return index.Commit(p, *n.Salt, &f), true
}

// walk goes through the part of a tree that a statement shows, in the order of its nodes and path. Makers and
// checkers share it.
type walk struct {
	cover []index.Place // the places that are still to come
	// covered and beside return the hash at a place of the cover, and at one outside the period.
	covered, beside func(index.Place) format.Hash
	// above returns the commitment of a node that lies above the cover and is not empty.
	above func(index.Place) format.Hash
}

func (w *walk) hash(p index.Place) format.Hash {
	switch {
	case len(w.cover) == 0 || !p.Contains(w.cover[0]):
		return w.beside(p)
	case p == w.cover[0]:
		w.cover = w.cover[1:]
		return w.covered(p)
	}
	left, right := p.Children()
	earlier := w.hash(left)
	later := w.hash(right)
	if earlier == (format.Hash{}) && later == (format.Hash{}) {
		return format.Hash{}
	}
	return index.NodeHash(p, w.above(p), index.ChildrenHash(p, earlier, later))
}

// Tree is the tree that a statement is made from.
type Tree interface {
	Node(index.Place) index.Node
	Salt(*index.Node) index.Salt
	Commit(*index.Node) index.Commitment
}

// Open sets the statement's nodes and paths from the tree of its station and field, and returns the figures
// of its period. The period must have passed Check.
func (s *Statement) Open(tree Tree, fieldPath, stationPath []format.Hash) (total index.Figures) {
	s.Nodes, s.Path, s.FieldPath, s.StationPath = nil, nil, convertHashes[Hash](fieldPath), convertHashes[Hash](stationPath)
	shown := func(hash format.Hash) format.Hash {
		s.Path = append(s.Path, Hash(hash))
		return hash
	}
	w := walk{cover: s.cover()}
	w.beside = func(p index.Place) format.Hash { return shown(tree.Node(p).Hash) }
	w.above = func(p index.Place) format.Hash { return shown(tree.Commit(new(tree.Node(p))).Hash()) }
	w.covered = func(p index.Place) format.Hash {
		n := tree.Node(p)
		total.Add(&n.Figures)
		s.Nodes = append(s.Nodes, open(tree, &n))
		return n.Hash
	}
	w.hash(index.Top)
	return total
}

func open(tree Tree, n *index.Node) Node {
	f := &n.Figures
	if f.Empty() {
		return Node{}
	}
	opened := Node{Counts: countsOf(f), Salt: new(tree.Salt(n)), Circuit: Hash(tree.Commit(n).Circuit)}
	if f.Count > 0 {
		opened.Values = &Values{f.Sum, f.Min, f.Max, f.First.Time(), f.Last.Time(), f.LongestGap}
	}
	if n.Height > 0 {
		left, right := n.Children()
		opened.Children = Hash(index.ChildrenHash(n.Place, tree.Node(left).Hash, tree.Node(right).Hash))
	}
	return opened
}

// root returns the index's root under which the statement's nodes are those of its station, field and period.
func (s *Statement) root(cover []index.Place) (format.Hash, error) {
	if len(s.Nodes) != len(cover) {
		return format.Hash{}, altered("its period takes %s, and it has %d", text.Count(len(cover), "node"), len(s.Nodes))
	}
	nodes, path, sound := s.Nodes, s.Path, max(len(s.FieldPath), len(s.StationPath)) <= index.MaxDepth
	next := func(index.Place) (hash format.Hash) {
		if sound = sound && len(path) > 0; sound {
			hash, path = format.Hash(path[0]), path[1:]
		}
		return hash
	}
	w := walk{cover: cover, beside: next, above: next}
	w.covered = func(p index.Place) format.Hash {
		hash, fits := nodes[0].hash(p, s.ZK != nil)
		nodes, sound = nodes[1:], sound && fits
		return hash
	}
	root := w.hash(index.Top)
	if !sound || len(path) > 0 {
		return root, altered("a node does not fit its place in the period, or a path has the wrong length")
	}
	root = index.DirectoryRoot(index.IDOf(s.Field), root, convertHashes[format.Hash](s.FieldPath))
	return index.DirectoryRoot(index.IDOf(s.Station), root, convertHashes[format.Hash](s.StationPath)), nil
}

// SameNodes reports whether a plain statement over the same period has the very nodes that s has.
func (s *Statement) SameNodes(plain *Statement) bool {
	cover := s.cover()
	for i, p := range cover {
		own, _ := s.Nodes[i].hash(p, s.ZK != nil) // Check has found that they fit.
		if other, _ := plain.Nodes[i].hash(p, false); own != other {
			return false
		}
	}
	return true
}

// RemovedSlots returns how many of the period's slots s shows as removed.
func (s *Statement) RemovedSlots() (slots int64) {
	if s.ZK != nil {
		return s.ZK.Removed
	}
	for i := range s.Nodes {
		slots += s.Nodes[i].Removed
	}
	return slots
}
