package forest

import (
	"bytes"
	"cmp"
	"context"

	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
)

// subtree is a stored place in all of a station's trees: a unit, or a place that has records in both halves.
type subtree struct {
	index.Place
	// nodes is the encoded node of each field.
	nodes []byte
	// A unit has parts. Any other has the highest stored subtree of each half.
	parts    []part
	children []ref
	// stored is zero until it is.
	stored ref
}

// part is the latest revision of a window in one log.
type part struct {
	start record.Millis
	log   *name
	// Its payload is in a pack, and its hash begins with sum.
	pack           *name
	offset, length int64
	sum            [16]byte
}

func (p part) compare(q part) int {
	if p.start != q.start {
		return cmp.Compare(p.start, q.start)
	}
	return bytes.Compare(p.log[:], q.log[:])
}

func appendNode(dst []byte, n *index.Node) []byte {
	figures := n.Figures.Append(make([]byte, 0, 128), n.Place)
	return append(appendInt(append(dst, n.Hash[:]...), int64(len(figures))), figures...)
}

// node decodes the node of one field. Forest.subtrees has checked that it can.
func (s *subtree) node(field int) index.Node {
	n, _ := s.decodeNode(field)
	return n
}

func (s *subtree) decodeNode(field int) (n index.Node, ok bool) {
	d, figures := decoder{data: s.nodes}, []byte(nil)
	for range field + 1 {
		n.Hash, figures = d.hash(), d.bytes(d.int())
	}
	n.Place = s.Place
	n.Figures, ok = index.ParseFigures(figures, s.Place)
	return n, ok && !d.broken
}

// firstWindow returns the start of the window in which s begins.
func (f *Forest) firstWindow(s *subtree) record.Millis {
	return f.profile.WindowStart(index.SlotStart(s.First()).Millis())
}

func (f *Forest) storeSubtree(b *builder, s *subtree) ref {
	if s.stored != (ref{}) {
		return s.stored
	}
	data := append(appendInt(appendInt(appendInt(b.body, int64(s.Height)), s.Position), int64(len(s.nodes))), s.nodes...)
	for _, child := range s.children {
		data = b.appendRef(data, child)
	}
	for _, p := range s.parts {
		data = b.appendName(appendInt(data, int64(p.start-f.firstWindow(s))/f.profile.WindowMillis), *p.log)
		data = append(b.appendRef(data, ref{*p.pack, p.offset, p.length}), p.sum[:]...)
	}
	s.stored = b.add(data)
	return s.stored
}

// subtrees reads the subtrees at refs, which must be in order and lie within a place.
func (f *Forest) subtrees(ctx context.Context, refs []ref, within index.Place) (all []*subtree, _ error) {
	for i, r := range refs {
		d, err := f.files.read(ctx, r)
		if err != nil {
			return nil, err
		}
		s := &subtree{Place: index.Place{Height: int(min(d.int(), int64(index.Top.Height))), Position: min(d.int(), index.Top.End())}, stored: r}
		s.nodes = d.bytes(d.int())
		if s.Height > f.unitHeight {
			s.children = []ref{d.ref(), d.ref()}
		}
		for s.Height == f.unitHeight && len(d.data) > 0 {
			p := part{start: f.firstWindow(s) + record.Millis(d.int()*f.profile.WindowMillis), log: new(d.name()), pack: new(d.name()), offset: d.int(), length: d.int()}
			copy(p.sum[:], d.bytes(int64(len(p.sum))))
			s.parts = append(s.parts, p)
		}
		if _, whole := s.decodeNode(len(f.fields) - 1); !whole || d.broken || s.Height < f.unitHeight || !within.Contains(s.Place) || s.Place == within || i > 0 && all[i-1].End() > s.First() {
			return nil, f.files.damaged(r.file)
		}
		all = append(all, s)
	}
	return all, nil
}

// children reads the two subtrees below s, which is no unit.
func (f *Forest) children(ctx context.Context, s *subtree) ([]*subtree, error) {
	return f.subtrees(ctx, s.children, s.Place)
}
