package actors

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
)

// Each window in a batch costs a message and several lookups, however few records it gets. So where thousands of
// stations report in turn, the feed joins chunks until a window gets about recordsPerDelivery records.
const (
	recordsPerDelivery = 4
	maxJoinedChunks    = 4
	// budgetPerChunk is the memory for open windows that a partition must have for each chunk that it joins.
	budgetPerChunk = 64 << 20
)

// chunksPerBatch returns how many chunks the next batch should have, going by the last use of in.
func (f *feed) chunksPerBatch(in *decodedBatch) int {
	wanted := recordsPerDelivery * len(in.batch.Windows) * in.chunks / max(1, len(in.batch.Records))
	return max(1, min(wanted, maxJoinedChunks, int(f.share.Part(f.share.Limit(), 0)/budgetPerChunk)))
}

// chunkJoiner reads several chunks as one.
type chunkJoiner struct {
	reader source.Reader
	isFile bool
	joined int   // how many the last result was made of
	err    error // ended the last result, and is the next
}

// read returns up to most chunks as one, whose messages may be kept in space. It reads a further chunk only if that needs no waiting for records.
func (j *chunkJoiner) read(ctx context.Context, most int, space *[]record.Message) (*record.Chunk, error) {
	var parts []*record.Chunk
	messages := 0
	for ready := true; ready && len(parts) < most && j.err == nil; {
		var part *record.Chunk
		if part, j.err = j.reader.Read(ctx); j.err == nil {
			parts, messages = append(parts, part), messages+len(part.Messages)
			ready = part.CaughtUp.IsZero() && (j.isFile || part.Next < part.End)
		}
	}
	switch j.joined = len(parts); j.joined {
	case 0:
		return nil, j.err
	case 1:
		return parts[0], nil
	}
	whole := *parts[len(parts)-1]
	*space = slices.Grow((*space)[:0], messages)
	for _, part := range parts {
		*space = append(*space, part.Messages...)
	}
	whole.Messages = *space
	whole.Release = func() {
		clear(whole.Messages)
		for _, part := range parts {
			release(part)
		}
	}
	return &whole, nil
}
