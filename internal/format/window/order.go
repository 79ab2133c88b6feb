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
	chunks []*chunk
	places []place
}

// place locates a record of a Buffer.
type place struct {
	nanos          int64 // since the first record's second; no window is long enough to overflow this
	chunk, slotEnd uint32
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
	first, _, _ := b.head.read(len(b.head.data))
	places := slices.Grow(o.places, b.records)
	for c := b.head; c != nil; c = c.next {
		for end := len(c.data); end > c.slots; {
			t, _, spans := c.read(end)
			places = append(places, place{(t.Sec-first.Sec)*1e9 + int64(t.Nsec), uint32(len(o.chunks)), uint32(end)})
			end -= slotBytes(spans)
		}
		o.chunks = append(o.chunks, c)
	}
	if b.unordered {
		slices.SortFunc(places, o.compare)
		places = slices.CompactFunc(places, func(p, q place) bool { return o.compare(p, q) == 0 })
	}
	o.places = places
}

func (o *ordering) compare(p, q place) int {
	if p.nanos != q.nanos {
		return cmp.Compare(p.nanos, q.nanos)
	}
	_, first, _ := o.line(p)
	_, second, _ := o.line(q)
	return bytes.Compare(first, second)
}

// line returns the record at p, without its "\n".
func (o *ordering) line(p place) (record.Instant, []byte, record.Spans) {
	t, line, spans := o.chunks[p.chunk].read(int(p.slotEnd))
	return t, line[:len(line)-1], spans
}

func byArrival(p, q place) int {
	return cmp.Or(cmp.Compare(p.chunk, q.chunk), cmp.Compare(q.slotEnd, p.slotEnd))
}
