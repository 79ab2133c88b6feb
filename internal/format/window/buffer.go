package window

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"sync"

	"github.com/epochseal/epochseal/internal/format/record"
)

// Buffer holds the records of one open window in order of arrival, including duplicates. It grows
// one chunk at a time, and never moves its records. The zero value is ready to use.
type Buffer struct {
	head, tail *chunk
	records    int
	bytes      int64
	latest     record.Instant // of the last record
	// unordered is set once a record is not later than the one before it.
	unordered bool
}

// chunk holds whole records. Their lines, each with its "\n", fill it from the front, so that they can become part of a payload
// as they are. Their slots fill it from the back. A slot is the record's spans, if any, and then a header.
type chunk struct {
	data  []byte
	lines int // data[:lines] holds the lines
	slots int // data[slots:] holds the slots
	next  *chunk
}

// A header is two words. The first has the time's seconds and, in 16 bits, where the line starts. The second has
// the nanoseconds, the line's length in 24 bits, and the number of spans in 8.
const (
	headerBytes = 16
	maxSpans    = 255
)

// The size of a chunk is a power of two between these limits. A longer line gets its own chunk.
const (
	minChunkBits = 8
	maxChunkBits = 16
	doubleUpTo   = 1 << 10
)

var chunkPools [maxChunkBits + 1]sync.Pool

func newChunk(size int) *chunk {
	if size <= 1<<maxChunkBits {
		class := max(bits.Len(uint(size-1)), minChunkBits)
		if c, ok := chunkPools[class].Get().(*chunk); ok {
			return c
		}
		size = 1 << class
	}
	return &chunk{data: make([]byte, size), slots: size}
}

// release returns c to its pool, and returns the next chunk.
func (c *chunk) release() *chunk {
	next := c.next
	if len(c.data) <= 1<<maxChunkBits {
		c.lines, c.slots, c.next = 0, len(c.data), nil
		chunkPools[bits.Len(uint(len(c.data)-1))].Put(c)
	}
	return next
}

// read returns the record whose slot ends at end. Its line has the "\n". The first slot ends with the
// chunk, and each further one where the one before it starts.
func (c *chunk) read(end int) (t record.Instant, line []byte, spans record.Spans) {
	header := c.data[end-headerBytes : end]
	first, second := binary.LittleEndian.Uint64(header), binary.LittleEndian.Uint64(header[8:])
	t = record.Instant{Sec: int64(first) >> 16, Nsec: int32(second >> 32)}
	return t, c.data[uint16(first):][:uint32(second)>>8], c.data[end-headerBytes-int(uint8(second))*record.SpanBytes : end-headerBytes]
}

func slotBytes(spans record.Spans) int { return headerBytes + len(spans) }

// Add copies the records of batch whose indexes are in picks.
func (b *Buffer) Add(batch *record.Batch, picks []int32) {
	for i, pick := range picks {
		r := &batch.Records[pick]
		b.add(r.Time, batch.Data[r.Start:r.End], batch.SpansOf(r), len(picks)-i)
	}
}

// AddLine copies one canonical record, with its "\n", as All yields it.
func (b *Buffer) AddLine(t record.Instant, line []byte) { b.add(t, line, nil, 1) }

// add appends a line. coming is the number of lines that the caller is about to add, including this
// one, and helps to size a new chunk.
func (b *Buffer) add(t record.Instant, line []byte, spans record.Spans, coming int) {
	if len(spans) > maxSpans*record.SpanBytes {
		spans = nil
	}
	need := len(line) + slotBytes(spans)
	if b.tail == nil || b.tail.slots-b.tail.lines < need {
		// A small buffer doubles. Later, growing by a quarter or so keeps the unused part of the last chunk small.
		wanted := max(int64(need)*int64(coming)*3/4, min(2*b.bytes, doubleUpTo), b.bytes/4)
		b.link(newChunk(max(need, int(min(wanted, 1<<maxChunkBits)))))
	}
	c := b.tail
	header := c.data[c.slots-headerBytes : c.slots]
	binary.LittleEndian.PutUint64(header, uint64(t.Sec)<<16|uint64(c.lines))
	binary.LittleEndian.PutUint64(header[8:], uint64(t.Nsec)<<32|uint64(len(line))<<8|uint64(len(spans)/record.SpanBytes))
	c.slots -= slotBytes(spans)
	copy(c.data[c.slots:], spans)
	c.lines += copy(c.data[c.lines:], line)

	b.unordered = b.unordered || b.records > 0 && t.Compare(b.latest) <= 0
	b.latest = t
	b.records++
	b.bytes += int64(len(line))
}

func (b *Buffer) link(c *chunk) {
	if b.tail == nil {
		b.head = c
	} else {
		b.tail.next = c
	}
	b.tail = c
}

// Len returns the number of records.
func (b *Buffer) Len() int { return b.records }

// Bytes returns the size of the records' lines.
func (b *Buffer) Bytes() int64 { return b.bytes }

// All yields each record's time and line, with its "\n", in order of arrival. The lines stay
// valid until Release or Prune.
func (b *Buffer) All() iter.Seq2[record.Instant, []byte] {
	return func(yield func(record.Instant, []byte) bool) {
		for c := b.head; c != nil; c = c.next {
			for end := len(c.data); end > c.slots; {
				t, line, spans := c.read(end)
				if !yield(t, line) {
					return
				}
				end -= slotBytes(spans)
			}
		}
	}
}

// Release empties b, and returns its memory to the pools.
func (b *Buffer) Release() {
	for c := b.head; c != nil; {
		c = c.release()
	}
	*b = Buffer{}
}

// retain keeps only the records at places, which must be in order of arrival. It frees each chunk
// as soon as it is copied, so that a large buffer is never held twice.
func (b *Buffer) retain(places []place) {
	var kept Buffer
	for c, number := b.head, uint32(0); c != nil; c, number = c.release(), number+1 {
		for ; len(places) > 0 && places[0].chunk == number; places = places[1:] {
			t, line, spans := c.read(int(places[0].slotEnd))
			kept.add(t, line, spans, len(places))
		}
	}
	*b = kept
}
