package canon

import (
	"encoding/binary"
	"slices"
)

// A stream's records differ in their scalars, and hardly ever in the text between them: keys,
// brackets, commas and spaces. That text is a record's shape. Whatever the general path made
// of one record, it would make of another of that shape, save for the scalars.

// Bounds on what is learned, for streams in which shapes do not repeat.
const (
	maxShapeBytes = 16 << 10 // of a record
	maxBranches   = 32       // from one step
	maxKnownBytes = 4 << 20
	// forgetAfter is how many shapes find no room before all are forgotten, to follow a stream that has changed.
	forgetAfter = 1 << 16
	// overheadBytes is roughly what a step or a piece takes beside its text.
	overheadBytes = 96
)

// shapes is a trie of the shapes that have been seen.
type shapes struct {
	root           step
	bytes, refused int
	crowded        bool     // whether they have ever outgrown their bounds
	scalars        []scalar // of the record that was last matched
}

// step is the text before a scalar, or after the last one.
type step struct {
	text     string
	next     []step
	template *template // set on a last step
	// words and masks hold the start of text, which compares faster in this form.
	words, masks [2]uint64
}

func newStep(text []byte) step {
	s := step{text: string(text)}
	for i, b := range text[:min(len(text), shortBytes)] {
		s.words[i/8] |= uint64(b) << (i % 8 * 8)
		s.masks[i/8] |= 0xFF << (i % 8 * 8)
	}
	return s
}

// begins reports whether rest begins with the text of s.
func (s *step) begins(rest []byte) bool {
	if len(s.text) > shortBytes || len(rest) < shortBytes {
		return len(rest) >= len(s.text) && string(rest[:len(s.text)]) == s.text
	}
	return binary.LittleEndian.Uint64(rest)&s.masks[0] == s.words[0] && binary.LittleEndian.Uint64(rest[8:])&s.masks[1] == s.words[1]
}

// template is the canonical form of the records of one shape. Its numbers index their scalars.
type template struct {
	pieces        []piece // of which only the last has no scalar
	station, time int
	aggregate     []int // none where the field is absent or no scalar
	dropped       []int
}

// piece is text, and the scalar that follows it.
type piece struct {
	text   string
	short  [shortBytes]byte // the start of text
	scalar int
}

// shortBytes is how much text is compared or copied as two words.
const shortBytes = 16

func newPiece(text []byte, scalar int) piece {
	p := piece{text: string(text), scalar: scalar}
	copy(p.short[:], text)
	return p
}

// What stands in a template in place of a scalar's index.
const (
	none = -1 - iota
	theKey
	theTime
)

// match returns the template for raw and locates its scalars, or returns nil.
func (s *shapes) match(raw []byte) *template {
	scalars, at, steps := s.scalars[:0], 0, s.root.next
	for i := 0; i < len(steps); i++ {
		next := &steps[i]
		if !next.begins(raw[at:]) {
			continue
		}
		start := at + len(next.text)
		if start == len(raw) && next.template != nil {
			s.scalars = scalars
			return next.template
		}
		if start == len(raw) || next.template != nil {
			continue
		}
		// Where no scalar follows, this step may be the start of a longer one.
		if end, plain := scanScalar(raw, start); end > 0 {
			scalars = append(scalars, scalar{start, end, plain})
			at, steps, i = end, next.next, -1
		}
	}
	return nil
}

// add makes room for the shape of raw, which has the given scalars. It returns the last step
// if that needs a template.
func (s *shapes) add(raw []byte, scalars []scalar) *step {
	if len(raw) > maxShapeBytes {
		return nil
	}
	current, at := &s.root, 0
	for i := 0; i <= len(scalars) && current != nil; i++ {
		next := scalar{start: len(raw)}
		if i < len(scalars) {
			next = scalars[i]
		}
		current, at = s.branch(current, raw[at:next.start]), next.end
	}
	if current == nil {
		if s.refused++; s.refused == forgetAfter || !s.crowded {
			*s = shapes{crowded: true}
		}
		return nil
	}
	if current.template != nil {
		return nil
	}
	s.bytes += len(raw) + len(scalars)*overheadBytes
	return current
}

func (s *shapes) branch(from *step, text []byte) *step {
	if i := slices.IndexFunc(from.next, func(known step) bool { return known.text == string(text) }); i >= 0 {
		return &from.next[i]
	}
	if len(from.next) == maxBranches || s.bytes > maxKnownBytes {
		return nil
	}
	s.bytes += len(text) + overheadBytes
	from.next = append(from.next, newStep(text))
	return &from.next[len(from.next)-1]
}

// learn remembers the shape of raw, which the general path has just accepted.
func (c *Canonicalizer) learn(raw []byte, env *envelope) {
	last := c.shapes.add(raw, c.tree.scalars)
	if last == nil {
		return
	}
	station, time := c.tree.find(c.stationPath), c.tree.find(c.timePath)
	t := &template{station: station.scalar, time: time.scalar}
	kept := make([]bool, len(c.tree.scalars))
	end, _ := c.tree.root.appendWith(nil, func(n *node, text []byte) ([]byte, bool) {
		p := newPiece(text, n.scalar)
		switch {
		case n == time:
			p.scalar = theTime
		case n == station && env.useKey:
			p.scalar = theKey
		default:
			kept[n.scalar] = true
		}
		t.pieces = append(t.pieces, p)
		return text[:0], true
	})
	t.pieces = append(t.pieces, newPiece(end, none))
	for i := range kept {
		if !kept[i] && (i != t.time || env.useTimestamp) {
			t.dropped = append(t.dropped, i)
		}
	}
	for _, path := range c.aggregate {
		index := none
		if n := c.tree.find(path); n != nil {
			index = n.scalar
		}
		t.aggregate = append(t.aggregate, index)
	}
	last.template = t
}
