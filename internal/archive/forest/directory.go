package forest

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
)

// listing is a stored node of the directory of stations: a branch, or a station.
type listing struct {
	hash format.Hash
	// refs are the two sides of a branch, or a station's peaks.
	refs      []ref
	isStation bool
	id        index.ID
}

func (b *builder) addListing(l listing) ref {
	data := b.body
	data = append(data, l.hash[:]...)
	if l.isStation {
		data = append(appendInt(data, 1), l.id[:]...)
	} else {
		data = appendInt(data, 0)
	}
	for _, r := range l.refs {
		data = b.appendRef(data, r)
	}
	return b.add(data)
}

// listing reads the node at r. That of the zero ref is a branch with nothing on either side.
func (f *Forest) listing(ctx context.Context, r ref, depth int) (l listing, _ error) {
	if r == (ref{}) {
		return listing{refs: make([]ref, 2)}, nil
	}
	d, err := f.files.read(ctx, r)
	if err != nil {
		return l, err
	}
	if l.hash, l.isStation = d.hash(), d.int() == 1; l.isStation {
		l.id = index.ID(d.hash())
	}
	for len(d.data) > 0 {
		l.refs = append(l.refs, d.ref())
	}
	if d.broken || !l.isStation && (len(l.refs) != 2 || depth >= index.MaxDepth) {
		return l, f.files.damaged(r.file)
	}
	return l, nil
}

// bySide splits stations, which are in order of id and alike in the bits above depth.
func bySide(stations []*station, depth int) [2][]*station {
	split := sort.Search(len(stations), func(i int) bool { return index.Side(stations[i].id, depth) == 1 })
	return [2][]*station{stations[:split], stations[split:]}
}

// loadStations gives each of the stations that the directory at r has its peaks.
func (f *Forest) loadStations(ctx context.Context, r ref, depth int, stations []*station) error {
	if r == (ref{}) || len(stations) == 0 {
		return nil
	}
	l, err := f.listing(ctx, r, depth)
	if err != nil {
		return err
	}
	if l.isStation {
		if i := slices.IndexFunc(stations, func(s *station) bool { return s.id == l.id }); i >= 0 {
			stations[i].peaks, err = f.subtrees(ctx, l.refs, index.Top)
		}
		return err
	}
	halves := bySide(stations, depth)
	return cmp.Or(f.loadStations(ctx, l.refs[0], depth+1, halves[0]), f.loadStations(ctx, l.refs[1], depth+1, halves[1]))
}

// storeStations adds to b the directory at r with these stations in it, and returns that and its hash.
func (f *Forest) storeStations(ctx context.Context, b *builder, r ref, depth int, stations []*station) (ref, format.Hash, error) {
	l, err := f.listing(ctx, r, depth)
	switch {
	case err != nil || len(stations) == 0:
		return r, l.hash, err
	case len(stations) == 1 && (r == ref{} || l.isStation && l.id == stations[0].id):
		l = f.storeStation(b, stations[0])
		return b.addListing(l), l.hash, nil
	case l.isStation:
		l.refs = make([]ref, 2)
		l.refs[index.Side(l.id, depth)] = r
	}
	branch, hashes := listing{refs: l.refs}, [2]format.Hash{}
	for side, half := range bySide(stations, depth) {
		if branch.refs[side], hashes[side], err = f.storeStations(ctx, b, l.refs[side], depth+1, half); err != nil {
			return r, l.hash, err
		}
	}
	branch.hash = index.BranchHash(hashes)
	return b.addListing(branch), branch.hash, nil
}

// find returns a station's peaks, which are nil if the directory at r lacks it, and the hashes beside the way to it.
func (f *Forest) find(ctx context.Context, r ref, id index.ID) (peaks []*subtree, beside []format.Hash, _ error) {
	for depth := 0; r != (ref{}); depth++ {
		l, err := f.listing(ctx, r, depth)
		switch {
		case err != nil || l.isStation && l.id != id:
			return nil, nil, err
		case l.isStation:
			peaks, err = f.subtrees(ctx, l.refs, index.Top)
			return peaks, beside, err
		}
		side := index.Side(id, depth)
		other, err := f.listing(ctx, l.refs[1-side], depth+1)
		if err != nil {
			return nil, nil, err
		}
		r, beside = l.refs[side], append(beside, other.hash)
	}
	return nil, nil, nil
}
