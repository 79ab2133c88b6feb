package record

// Batch is a run of consecutive source records in canonical form.
type Batch struct {
	Data    []byte   // the canonical records, each followed by "\n"
	Records []Record // in offset order; those of one message share its offset
	Windows []Key    // the distinct windows of Records, in order of first appearance
	Rejects []Reject // in offset order
	Next    int64    // the offset after the batch, which may lie past a hole
}

// Record locates one canonical record in its Batch.
type Record struct {
	Offset     int64
	Time       Instant
	Start, End uint32 // Data[Start:End] is the record with its "\n"
	Window     int32  // index into Windows
}

// Reset empties b and keeps its memory.
func (b *Batch) Reset() {
	clear(b.Windows)
	clear(b.Rejects)
	*b = Batch{Data: b.Data[:0], Records: b.Records[:0], Windows: b.Windows[:0], Rejects: b.Rejects[:0]}
}
