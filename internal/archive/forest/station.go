package forest

import (
	"cmp"
	"context"
	"maps"
	"math/bits"
	"slices"
	"sort"

	"github.com/epochseal/epochseal/internal/format/fixedpoint"
	"github.com/epochseal/epochseal/internal/format/index"
)

// station is one station's trees, one for each field.
type station struct {
	id     index.ID
	series []index.Series
	// peaks are subtrees, in order, that together hold all its records. When they are stored, the last is a unit,
	// and the others are as high as can be without it. So a new window adds a unit, and seldom more.
	peaks []*subtree
	// changed has the units that an update computes anew, by position.
	changed map[int64]*subtree
}

func (f *Forest) newStation(id index.ID) *station {
	s := &station{id: id, changed: map[int64]*subtree{}}
	for i, field := range f.fields {
		if s.series = append(s.series, index.NewSeries(f.secret, id, field)); f.isZK[i] {
			s.series[i].Circuit = fixedpoint.Commit
		}
	}
	return s
}

// uncover replaces the changed units among the peaks, which it splits as far as that takes. Each changed unit
// keeps those of its earlier parts that no new revision replaces.
func (f *Forest) uncover(ctx context.Context, s *station) error {
	units := slices.SortedFunc(maps.Values(s.changed), func(a, b *subtree) int { return cmp.Compare(a.Position, b.Position) })
	var peaks []*subtree
	waiting := s.peaks
	for _, unit := range units {
		for len(waiting) > 0 && waiting[0].First() < unit.End() {
			switch peak := waiting[0]; {
			case peak.End() <= unit.First():
				peaks, waiting = append(peaks, peak), waiting[1:]
			case peak.Place == unit.Place:
				unit.parts, waiting = slices.Concat(peak.parts, unit.parts), waiting[1:]
			default:
				children, err := f.children(ctx, peak)
				if err != nil {
					return err
				}
				waiting = slices.Concat(children, waiting[1:])
			}
		}
		// Later revisions come later, so of each run of equal parts the last one stays.
		slices.Reverse(unit.parts)
		slices.SortStableFunc(unit.parts, part.compare)
		unit.parts = slices.CompactFunc(unit.parts, func(p, q part) bool { return p.compare(q) == 0 })
		peaks = append(peaks, unit)
	}
	s.peaks = append(peaks, waiting...)
	return nil
}

// fold returns a field's node at p, over subtrees that hold all of its records.
func (s *station) fold(field int, p index.Place, below []*subtree) index.Node {
	nodes := make([]index.Node, len(below))
	for i, t := range below {
		nodes[i] = t.node(field)
	}
	return s.series[field].Fold(p, nodes)
}

// fieldRoots returns the leaves of the directory of the station's fields.
func (f *Forest) fieldRoots(s *station) (leaves []index.Leaf) {
	for field, id := range f.fields {
		leaves = append(leaves, index.Leaf{ID: id, Value: s.fold(field, index.Top, s.peaks).Hash})
	}
	return leaves
}

// storeStation adds the station's new subtrees to b, and returns its listing.
func (f *Forest) storeStation(b *builder, s *station) listing {
	l, rest, last := listing{isStation: true, id: s.id}, s.peaks, s.peaks[len(s.peaks)-1]
	s.peaks = nil
	for len(rest) > 0 {
		// The next peak joins all that part ways with the last unit at the same height.
		n := 1
		for n < len(rest)-1 && meeting(rest[n], last) == meeting(rest[0], last) {
			n++
		}
		peak := f.join(b, s, rest[:n])
		s.peaks, l.refs, rest = append(s.peaks, peak), append(l.refs, f.storeSubtree(b, peak)), rest[n:]
	}
	root, _ := index.Directory(f.fieldRoots(s), index.ID{})
	l.hash = index.LeafHash(s.id, root)
	return l
}

// meeting returns the lowest place that contains two subtrees, of which a comes first.
func meeting(a, b *subtree) index.Place {
	height := bits.Len64(uint64(a.First() ^ (b.End() - 1)))
	return index.Place{Height: height, Position: a.First() >> height}
}

// join returns the lowest subtree that contains the given ones, and adds those below it to b.
func (f *Forest) join(b *builder, s *station, below []*subtree) *subtree {
	if len(below) == 1 {
		return below[0]
	}
	joined := &subtree{Place: meeting(below[0], below[len(below)-1])}
	_, later := joined.Children()
	split := sort.Search(len(below), func(i int) bool { return below[i].First() >= later.First() })
	halves := []*subtree{f.join(b, s, below[:split]), f.join(b, s, below[split:])}
	joined.children = []ref{f.storeSubtree(b, halves[0]), f.storeSubtree(b, halves[1])}
	for field := range f.fields {
		joined.nodes = appendNode(joined.nodes, new(s.fold(field, joined.Place, halves)))
	}
	return joined
}
