package record

import (
	"encoding/binary"
	"math"
)

// Batch is a run of consecutive source records in canonical form.
type Batch struct {
	Data    []byte   // the canonical records, each followed by "\n"
	Records []Record // in offset order; those of one message share its offset
	Windows []Key    // the distinct windows of Records, in order of first appearance
	Rejects []Reject // in offset order
	Next    int64    // the offset after the batch, which may lie past a hole

	// Spans holds those of the records that have any, each SpansBytes long.
	Spans      Spans
	SpansBytes int
}

// Spans says where in a canonical record the value of each aggregated field is, so that sealing need
// not parse the record again. An empty span stands for a field that is absent, an array or an object.
type Spans []byte

// SpanBytes is the size of one span.
const SpanBytes = 4

// MaxSpannedBytes is the length of the longest record that can have spans.
const MaxSpannedBytes = math.MaxUint16

// With appends the span from start up to end.
func (s Spans) With(start, end int) Spans {
	return binary.LittleEndian.AppendUint32(s, uint32(start|end<<16))
}

// Value returns the text in span i of line.
func (s Spans) Value(i int, line []byte) []byte {
	span := binary.LittleEndian.Uint32(s[i*SpanBytes:])
	return line[span&0xFFFF : span>>16]
}

// SpansOf returns the spans of one of b's records, which are nil if it has none.
func (b *Batch) SpansOf(r *Record) Spans {
	if r.SpansEnd == 0 {
		return nil
	}
	return b.Spans[int(r.SpansEnd)-b.SpansBytes : r.SpansEnd]
}

// Record locates one canonical record in its Batch.
type Record struct {
	Offset     int64
	Time       Instant
	Start, End uint32 // Data[Start:End] is the record with its "\n"
	Window     int32  // index into Windows
	SpansEnd   uint32 // in Spans, or 0 if the record has none
}

// Reset empties b and keeps its memory.
func (b *Batch) Reset() {
	clear(b.Windows)
	clear(b.Rejects)
	*b = Batch{Data: b.Data[:0], Records: b.Records[:0], Windows: b.Windows[:0], Rejects: b.Rejects[:0], Spans: b.Spans[:0]}
}
