package canon

import (
	"encoding/binary"
	"slices"
)

// A record's shape is the text between its scalars: keys, brackets, commas and spaces. The records
// of a stream differ in their scalars, but rarely in their shape. The general path treats all
// records of one shape alike, so its output for one is a template for the others.

// These limits bound the memory for shapes, in case a stream's shapes never repeat.
const (
	maxShapeBytes = 16 << 10 // the largest record whose shape is learned
	maxBranches   = 32       // the most successors of one step
	maxKnownBytes = 4 << 20
	// The trie is cleared after forgetAfter shapes did not fit, so that it adapts to a changed
	// stream.
	forgetAfter = 1 << 16
	// overheadBytes estimates the memory of a step or piece, without its text.
	overheadBytes = 96
)

// shapes is a trie of the shapes that have been seen.
type shapes struct {
	root           step
	bytes, refused int
	overflowed     bool     // whether the trie has ever hit a limit; members are then sorted first
	scalars        []scalar // of the record that was last matched
}

// step is a node of the trie. It holds the text before a scalar, or after the last scalar.
type step struct {
	text     string
	next     []step
	template *template // set on a last step
	// words and masks hold the first shortBytes of text, which are faster to compare as two words.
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

// template describes the canonical form of all records of one shape. Its integers are indexes into
// a record's scalars.
type template struct {
	pieces        []piece // only the last piece has no scalar
	station, time int
	aggregate     []int // none if the field is absent or is not a scalar
	dropped       []int
	// spanned is set if fields are aggregated, and each that is present is copied from the record.
	spanned bool
}

// piece is a fixed text of a template, and the index of the scalar that follows it.
type piece struct {
	text   string
	short  [shortBytes]byte // the start of text
	scalar int
}

// shortBytes is the length of two machine words. Shorter text is compared and copied as words.
const shortBytes = 16

func newPiece(text []byte, scalar int) piece {
	p := piece{text: string(text), scalar: scalar}
	copy(p.short[:], text)
	return p
}

// These special values can take the place of a scalar's index in a template.
const (
	none = -1 - iota
	theKey
	theTime
)

// match returns the template for raw, and stores the positions of its scalars in s.scalars. It
// returns nil if the shape is unknown.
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
		// If no scalar follows, try the other steps: this step's text may be a prefix of theirs.
		if end, plain := scanScalar(raw, start); end > 0 {
			scalars = append(scalars, scalar{})
			found := &scalars[len(scalars)-1]
			found.start, found.end, found.plain = start, end, plain
			at, steps, i = end, next.next, -1
		}
	}
	return nil
}

// add inserts the shape of raw, which has the given scalars, into the trie. It returns the shape's
// last step, or nil if the shape does not fit or already has a template.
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
		if s.refused++; s.refused == forgetAfter || !s.overflowed {
			*s = shapes{overflowed: true}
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

// learn stores a template for the shape of raw, which the general path has just accepted.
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
	t.spanned = len(t.aggregate) > 0 && !slices.ContainsFunc(t.aggregate, func(index int) bool { return index != none && !kept[index] })
	last.template = t
}
