package forest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"io/fs"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
)

// A payload above streamedBytes is read as it is needed. Tests lower it.
var streamedBytes int64 = 512 << 10

const (
	// Smaller ones are loaded beforehand, in the order of their packs, with one request for those that are less than
	// skippedBytes apart.
	skippedBytes = 128 << 10
	requestBytes = 4 << 20
)

// loaded has the payloads of some units in memory.
type loaded struct {
	payloads map[*part][]byte
	// The buffers are used again by the next load.
	arena, request []byte
}

func loadedBytes(unit *subtree) (total int64) {
	for _, p := range unit.parts {
		if p.length <= streamedBytes {
			total += p.length
		}
	}
	return total
}

// load replaces what l holds by the small payloads of units.
func (f *Forest) load(ctx context.Context, l *loaded, units []*subtree) error {
	var parts []*part
	var total int64
	for _, unit := range units {
		total += loadedBytes(unit)
		for i := range unit.parts {
			if unit.parts[i].length <= streamedBytes && !unit.parts[i].removed() {
				parts = append(parts, &unit.parts[i])
			}
		}
	}
	slices.SortFunc(parts, func(p, q *part) int {
		if p.pack != q.pack && *p.pack != *q.pack {
			return bytes.Compare(p.pack[:], q.pack[:])
		}
		return cmp.Compare(p.offset, q.offset)
	})
	l.payloads, l.arena = make(map[*part][]byte, len(parts)), slices.Grow(l.arena[:0], int(total))
	for len(parts) > 0 {
		first, n, end := parts[0], 1, parts[0].offset+parts[0].length
		for ; n < len(parts) && *parts[n].pack == *first.pack && parts[n].offset-end < skippedBytes && end-first.offset < requestBytes; n++ {
			end = max(end, parts[n].offset+parts[n].length)
		}
		l.request = slices.Grow(l.request[:0], int(end-first.offset))
		data, err := archive.ReadRange(ctx, f.catalog.Archive, f.packPath(first), first.offset, l.request[:end-first.offset])
		if errors.Is(err, fs.ErrNotExist) || err == nil && int64(len(data)) < end-first.offset {
			return f.notAsSealed(first)
		} else if err != nil {
			return err
		}
		for _, p := range parts[:n] {
			start := len(l.arena)
			l.arena = append(l.arena, data[p.offset-first.offset:][:p.length]...)
			l.payloads[p] = l.arena[start:]
		}
		parts = parts[n:]
	}
	return nil
}

func (f *Forest) packPath(p *part) string {
	return format.PackName(f.catalog.Pipeline, format.Hash(*p.pack))
}

func (f *Forest) notAsSealed(p *part) error {
	return archive.Damaged(f.packPath(p), "lacks the payload that was sealed at byte %d, which the index needs; restore that pack%s", p.offset,
		fault.CommandOnly(", or remove it and run `epochseal replay --rebuild`"))
}

// scan calls visit with each of the station's records in a unit, in order, but for those in removed slots.
func (f *Forest) scan(ctx context.Context, l *loaded, station index.ID, unit *subtree, visit func(*index.Record)) error {
	removed := f.removedSlots(unit)
	for parts := unit.parts; len(parts) > 0; {
		n := 1
		for n < len(parts) && parts[n].start == parts[0].start {
			n++
		}
		if slices.ContainsFunc(parts[:n], func(p part) bool { return p.removed() }) {
			parts = parts[n:]
			continue
		}
		// A window may reach beyond the unit.
		from := max(parts[0].start, index.SlotStart(unit.First()).Millis())
		to := min(f.profile.WindowEnd(parts[0].start), index.SlotStart(unit.End()).Millis())
		err := f.scanWindow(ctx, l, station, parts[:n], func(r *index.Record) {
			_, gone := slices.BinarySearch(removed, index.SlotOf(r.Time))
			if at := r.Time.Millis(); from <= at && at < to && !gone {
				visit(r)
			}
		})
		if err != nil {
			return err
		}
		parts = parts[n:]
	}
	return nil
}

func (f *Forest) scanWindow(ctx context.Context, l *loaded, station index.ID, parts []part, visit func(*index.Record)) error {
	readers, streamed := make([]io.Reader, len(parts)), map[*part]hash.Hash{}
	for i := range parts {
		p := &parts[i]
		if data, found := l.payloads[p]; found {
			if sum := sha256.Sum256(data); !bytes.HasPrefix(sum[:], p.sum[:]) {
				return f.notAsSealed(p)
			}
			readers[i] = bytes.NewReader(data)
			continue
		}
		stream, err := f.catalog.Archive.Open(ctx, f.packPath(p), p.offset, p.length)
		if errors.Is(err, fs.ErrNotExist) {
			return f.notAsSealed(p)
		} else if err != nil {
			return err
		}
		defer stream.Close()
		streamed[p] = sha256.New()
		readers[i] = io.TeeReader(stream, streamed[p])
	}
	err := f.reader.Read(station, readers, visit)
	for p, sum := range streamed {
		if (err == nil || fault.ClassOf(err) == fault.Evidence) && !bytes.HasPrefix(sum.Sum(nil), p.sum[:]) {
			return f.notAsSealed(p)
		}
	}
	return err
}

// slots holds the sealed nodes of a unit's slots that have records, for each field.
type slots struct {
	nodes   [][]index.Node
	tallies []index.Tally
}

// compute replaces what the slots hold by those of a unit.
func (u *slots) compute(ctx context.Context, f *Forest, l *loaded, s *station, unit *subtree) error {
	if u.nodes == nil {
		u.nodes, u.tallies = make([][]index.Node, len(s.series)), make([]index.Tally, len(s.series))
	}
	for field := range u.nodes {
		u.nodes[field], u.tallies[field] = u.nodes[field][:0], index.Tally{}
	}
	var current int64
	removed := f.removedSlots(unit)
	// moveTo seals the current slot, and the removed ones between it and the given one.
	moveTo := func(slot int64) {
		for u.seal(s, current); len(removed) > 0 && removed[0] < slot; removed = removed[1:] {
			for field := range u.tallies {
				u.tallies[field].Removed = 1
			}
			u.seal(s, removed[0])
		}
		current = slot
	}
	err := f.scan(ctx, l, s.id, unit, func(r *index.Record) {
		if slot := index.SlotOf(r.Time); slot != current {
			moveTo(slot)
		}
		for field := range u.tallies {
			u.tallies[field].AddRecord(r.Time, r.Values[field])
		}
	})
	moveTo(unit.End())
	return err
}

func (u *slots) seal(s *station, slot int64) {
	for field := range u.tallies {
		if tally := &u.tallies[field]; !tally.Empty() {
			u.nodes[field] = append(u.nodes[field], index.Node{Place: index.Place{Position: slot}, Figures: tally.Figures})
			s.series[field].Seal(&u.nodes[field][len(u.nodes[field])-1], format.Hash{}, format.Hash{})
			*tally = index.Tally{}
		}
	}
}
