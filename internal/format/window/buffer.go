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
}

// chunk holds whole entries. An entry is a header, followed by a line with its "\n".
type chunk struct {
	data []byte
	next *chunk
}

// An entry's header is the line's length, and the nanoseconds and seconds of its time.
const headerBytes = 4 + 4 + 8

// The size of a chunk is a power of two between these limits. A longer line gets its own chunk.
const (
	minChunkBits = 8
	maxChunkBits = 16
)

var chunkPools [maxChunkBits + 1]sync.Pool

func newChunk(size int) *chunk {
	if size > 1<<maxChunkBits {
		return &chunk{data: make([]byte, 0, size)}
	}
	class := max(bits.Len(uint(size-1)), minChunkBits)
	if c, ok := chunkPools[class].Get().(*chunk); ok {
		return c
	}
	return &chunk{data: make([]byte, 0, 1<<class)}
}

// release returns c to its pool, and returns the next chunk.
func (c *chunk) release() *chunk {
	next := c.next
	if cap(c.data) <= 1<<maxChunkBits {
		c.data, c.next = c.data[:0], nil
		chunkPools[bits.Len(uint(cap(c.data)-1))].Put(c)
	}
	return next
}

// readEntry returns the entry at the start of data. Its line has the "\n".
func readEntry(data []byte) (t record.Instant, line []byte) {
	header := data[:headerBytes]
	t = record.Instant{Sec: int64(binary.LittleEndian.Uint64(header[8:])), Nsec: int32(binary.LittleEndian.Uint32(header[4:]))}
	return t, data[headerBytes:][:binary.LittleEndian.Uint32(header)]
}

// Add copies the records of batch whose indexes are in picks.
func (b *Buffer) Add(batch *record.Batch, picks []int32) {
	for i, pick := range picks {
		r := &batch.Records[pick]
		b.add(r.Time, batch.Data[r.Start:r.End], len(picks)-i)
	}
}

// AddLine copies one canonical record, with its "\n", as All yields it.
func (b *Buffer) AddLine(t record.Instant, line []byte) { b.add(t, line, 1) }

// add appends a line. coming is the number of lines that the caller is about to add, including this
// one, and helps to size a new chunk.
func (b *Buffer) add(t record.Instant, line []byte, coming int) {
	need := headerBytes + len(line)
	if b.tail == nil || cap(b.tail.data)-len(b.tail.data) < need {
		// Growing by a quarter or so keeps the unused part of the last chunk small.
		wanted := max(int64(need)*int64(coming)/2, b.bytes/4)
		b.link(newChunk(max(need, int(min(wanted, 1<<maxChunkBits)))))
	}
	start := len(b.tail.data)
	b.tail.data = b.tail.data[:start+need]
	entry := b.tail.data[start:]
	binary.LittleEndian.PutUint64(entry[8:], uint64(t.Sec))
	binary.LittleEndian.PutUint32(entry[4:], uint32(t.Nsec))
	binary.LittleEndian.PutUint32(entry, uint32(len(line)))
	copy(entry[headerBytes:], line)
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
			for rest := c.data; len(rest) > 0; {
				t, line := readEntry(rest)
				if !yield(t, line) {
					return
				}
				rest = rest[headerBytes+len(line):]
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
			t, line := readEntry(c.data[places[0].offset:])
			kept.add(t, line, len(places))
		}
	}
	*b = kept
}
