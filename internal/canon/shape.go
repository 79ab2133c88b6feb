package canon

import "slices"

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
	overheadBytes = 64
)

// shapes is a trie of the shapes that have been seen.
type shapes struct {
	root           step
	bytes, refused int
	scalars        []scalar // of the record that was last matched
}

// step is the text before a scalar, or after the last one.
type step struct {
	text     string
	next     []step
	template *template // set on a last step
}

// template is the canonical form of the records of one shape. Its numbers index their scalars.
type template struct {
	pieces        []piece
	end           string
	station, time int
	aggregate     []int // none where the field is absent or no scalar
	dropped       []int
}

// piece is text, and the scalar that follows it.
type piece struct {
	text   string
	scalar int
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
	for len(steps) > 0 {
		next := &steps[0]
		steps = steps[1:]
		start := at + len(next.text)
		if start > len(raw) || string(raw[at:start]) != next.text {
			continue
		}
		if start == len(raw) && next.template != nil {
			s.scalars = scalars
			return next.template
		}
		if start == len(raw) || next.template != nil {
			continue
		}
		// Where no scalar follows, this step may be the start of a longer one.
		if end, plain := scanScalar(raw, start); end > 0 {
			scalars, at, steps = append(scalars, scalar{start, end, plain}), end, next.next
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
		if s.refused++; s.refused == forgetAfter {
			*s = shapes{}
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
	from.next = append(from.next, step{text: string(text)})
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
		p := piece{string(text), n.scalar}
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
	t.end = string(end)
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
