package window

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/epochseal/epochseal/internal/format/record"
)

// maxIdlePlaces limits the memory that a pooled worker keeps after a huge window.
const maxIdlePlaces = 1 << 17

// ordering lists the distinct records of a Buffer in the order of its payload.
type ordering struct {
	chunks [][]byte
	places []place
}

// place locates an entry of a Buffer.
type place struct {
	nanos         int64 // since the first record's second; no window is long enough to overflow this
	chunk, offset uint32
}

func (o *ordering) reset() {
	clear(o.chunks)
	o.chunks, o.places = o.chunks[:0], o.places[:0]
	if cap(o.places) > maxIdlePlaces {
		o.places = nil
	}
}

// sort fills an empty ordering from b.
func (o *ordering) sort(b *Buffer) {
	if b.records == 0 {
		return
	}
	first, _ := readEntry(b.head.data)
	places, ascending, last := slices.Grow(o.places, b.records), true, int64(-1)
	for c := b.head; c != nil; c = c.next {
		for offset := 0; offset < len(c.data); {
			t, line := readEntry(c.data[offset:])
			nanos := (t.Sec-first.Sec)*1e9 + int64(t.Nsec)
			places = append(places, place{nanos, uint32(len(o.chunks)), uint32(offset)})
			ascending, last = ascending && nanos > last, nanos
			offset += headerBytes + len(line)
		}
		o.chunks = append(o.chunks, c.data)
	}
	if !ascending {
		slices.SortFunc(places, o.compare)
		places = slices.CompactFunc(places, func(p, q place) bool { return o.compare(p, q) == 0 })
	}
	o.places = places
}

func (o *ordering) compare(p, q place) int {
	if p.nanos != q.nanos {
		return cmp.Compare(p.nanos, q.nanos)
	}
	_, first := o.line(p)
	_, second := o.line(q)
	return bytes.Compare(first, second)
}

// line returns the record at p, without its "\n".
func (o *ordering) line(p place) (record.Instant, []byte) {
	t, line := readEntry(o.chunks[p.chunk][p.offset:])
	return t, line[:len(line)-1]
}

func byArrival(p, q place) int {
	return cmp.Or(cmp.Compare(p.chunk, q.chunk), cmp.Compare(p.offset, q.offset))
}
