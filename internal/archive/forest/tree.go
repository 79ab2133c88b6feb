package forest

import (
	"context"
	"slices"
	"sort"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Tree is one station's tree for one field, as of one summary.
type Tree struct {
	index.Series
	// FieldPath and StationPath are the hashes beside its way through the two directories, from their roots down.
	FieldPath, StationPath []format.Hash

	forest  *Forest
	station *station
	field   int
	read    map[*subtree][]*subtree // the children that were read
	// slots are those of the unit that was last computed.
	unit   *subtree
	slots  slots
	loaded loaded
}

// Tree returns a station's tree for one of the indexed fields, or nil if the station has no record.
func (f *Forest) Tree(ctx context.Context, root register.IndexRoot, station, field string) (*Tree, error) {
	t := &Tree{forest: f, station: f.newStation(index.IDOf(station)), field: slices.Index(f.fields, index.IDOf(field)), read: map[*subtree][]*subtree{}}
	stored, err := f.files.open(ctx, root.File)
	if err == nil {
		t.station.peaks, t.StationPath, err = f.find(ctx, stored.root, t.station.id)
	}
	if err != nil || len(t.station.peaks) == 0 {
		return nil, err
	}
	t.Series = t.station.series[t.field]
	_, t.FieldPath = index.Directory(f.fieldRoots(t.station), f.fields[t.field])
	return t, nil
}

// Node returns the node at p. It is fastest for places in order of time.
func (t *Tree) Node(ctx context.Context, p index.Place) (index.Node, error) {
	var nodes []index.Node
	err := t.descend(ctx, t.station.peaks, p.First(), p.End(), func(s *subtree) bool {
		nodes = append(nodes, s.node(t.field))
		return true
	}, func(unit *subtree) error {
		if t.unit != unit {
			t.unit = nil
			if err := t.forest.load(ctx, &t.loaded, []*subtree{unit}); err != nil {
				return err
			}
			if err := t.slots.compute(ctx, t.forest, &t.loaded, t.station, unit); err != nil {
				return err
			}
			t.unit = unit
		}
		all := t.slots.nodes[t.field]
		from := func(slot int64) int {
			return sort.Search(len(all), func(i int) bool { return all[i].Position >= slot })
		}
		nodes = all[from(p.First()):from(p.End())]
		return nil
	})
	return t.Fold(p, nodes), err
}

// Values calls visit with the time and the value of each record in the slots from first up to but excluding
// end, in order. Before it reads a run of slots, it offers their figures to skip.
func (t *Tree) Values(ctx context.Context, first, end int64, skip func(*index.Figures) bool, visit func(record.Instant, index.Value)) error {
	return t.descend(ctx, t.station.peaks, first, end, func(s *subtree) bool { return skip(new(s.node(t.field).Figures)) }, func(unit *subtree) error {
		if err := t.forest.load(ctx, &t.loaded, []*subtree{unit}); err != nil {
			return err
		}
		return t.forest.scan(ctx, &t.loaded, t.station.id, unit, func(r *index.Record) {
			if slot := index.SlotOf(r.Time); first <= slot && slot < end {
				visit(r.Time, r.Values[t.field])
			}
		})
	})
}

// descend goes through the subtrees that overlap a run of slots, in order. It offers each that lies within the run to
// take, goes below all others, and calls open with the units that it so reaches.
func (t *Tree) descend(ctx context.Context, subtrees []*subtree, first, end int64, take func(*subtree) bool, open func(unit *subtree) error) (err error) {
	for i := 0; i < len(subtrees) && err == nil; i++ {
		switch s := subtrees[i]; {
		case s.End() <= first || end <= s.First():
		case first <= s.First() && s.End() <= end && take(s):
		case s.children == nil:
			err = open(s)
		default:
			if t.read[s] == nil {
				if t.read[s], err = t.forest.children(ctx, s); err != nil {
					return err
				}
			}
			err = t.descend(ctx, t.read[s], first, end, take, open)
		}
	}
	return err
}
