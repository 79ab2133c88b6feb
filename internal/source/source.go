// Package source defines how a partition actor reads its input, which is a Kafka partition or a
// file. Offsets are those of the source. A file counts its data records from 0.
//
// The packages below it are where records come from. They implement Source for Kafka and for
// files, and detect the settings by which records are read. They know nothing of the archive
// or the ledger, and import only base, format and messages.
package source

import (
	"context"
	"fmt"

	"github.com/epochseal/epochseal/internal/format/record"
)

// Source is one partition, which can be read again from any offset that it still holds.
type Source interface {
	// Begin returns the position at which a new log starts.
	Begin(ctx context.Context) (Position, error)
	// Open starts reading at from. It returns a *GapError if that position is gone.
	Open(ctx context.Context, from Position) (Reader, error)
}

// Position is a place in a source.
type Position struct {
	Offset  int64
	TopicID string // empty for files, and for brokers that have no topic ids
}

// Reader yields a source's records in offset order. One goroutine uses it.
type Reader interface {
	// Read waits for the next chunk. It returns io.EOF at the end of a file or bounded run,
	// and a *GapError if records vanish before they are read.
	Read(ctx context.Context) (*record.Chunk, error)
	Close() error
}

// ChunkBytes is the target size of a chunk. It is large enough to make the cost per chunk
// negligible, and small enough to stay in the CPU cache.
const ChunkBytes = 1 << 20

// GapError says that a source no longer holds the position that is needed.
type GapError struct {
	Need Position
	// Have is the earliest position that the source holds, and End its end offset.
	Have Position
	End  int64
	// Oversize is set if the source has the offsets from Need up to Have, but in a batch that is too
	// large to read.
	Oversize bool
}

// Restarted reports whether the topic was recreated or truncated. Otherwise only the offsets
// from Need up to Have are lost.
func (e *GapError) Restarted() bool {
	return e.Need.TopicID != e.Have.TopicID || e.End < e.Need.Offset
}

func (e *GapError) Error() string {
	switch {
	case e.Oversize:
		return fmt.Sprintf("the batch at offsets %d to %d is too large to read once it is decompressed", e.Need.Offset, e.Have.Offset-1)
	case e.Need.TopicID != e.Have.TopicID:
		return fmt.Sprintf("the topic was recreated (its id was %s and is %s): offset %d is needed, and the new topic starts at %d and ends at %d",
			e.Need.TopicID, e.Have.TopicID, e.Need.Offset, e.Have.Offset, e.End)
	case e.Restarted():
		return fmt.Sprintf("the partition was truncated: offset %d is needed, and it ends at %d", e.Need.Offset, e.End)
	default:
		return fmt.Sprintf("retention has removed offsets %d to %d, which are not yet accounted for", e.Need.Offset, e.Have.Offset-1)
	}
}
