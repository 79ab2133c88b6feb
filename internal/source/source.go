// Package source defines how a partition actor reads its journal, be it a Kafka partition
// or a file. Offsets here are the source's own; a file counts its data records from 0.
package source

import (
	"context"
	"fmt"
	"time"

	"github.com/epochseal/epochseal/internal/record"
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
	Read(ctx context.Context) (*Chunk, error)
	Close() error
}

// ChunkBytes is about how much a chunk should hold when that much is waiting: enough to
// make the cost per chunk vanish, and little enough to stay in the processor's cache.
const ChunkBytes = 1 << 20

// Chunk is a run of consecutive records. It stays valid across later reads, until Release.
type Chunk struct {
	Messages []Message
	// Next is the offset after the chunk, past any aborted records and control markers.
	Next int64
	// End is the source's end offset as last seen, or 0 if it is not known.
	End int64
	// CaughtUp, if set, is a recent moment at which the source held nothing past Next.
	// It is the only way in which the clock reaches sealing. An endless source sets it about
	// once a second while it has no backlog, on an empty chunk if need be; others never do.
	CaughtUp time.Time
	// Kafka tells that values may carry the Schema Registry prefix, and that keys and
	// timestamps are meaningful.
	Kafka bool
	// Release, if set, is called once, from any goroutine, when the chunk is no longer used.
	Release func()
}

// Message is one source record.
type Message struct {
	Offset    int64
	Value     []byte // JSON; nil is a tombstone
	Key       []byte
	Timestamp record.Millis
	// Origin is set when Value is not simply the bytes that were read.
	Origin *Origin
	Line   int64 // in the file, from 1
}

// Origin is what a file held, which is what a reject keeps.
type Origin struct {
	Bytes    []byte           // the row or line; only its start if Oversize is set
	Reject   record.Reason    // set if the reader could not make a record of it
	Oversize *record.Oversize // set if it was longer than record.MaxBytes
}

// GapError says that a source no longer holds the position that is needed.
type GapError struct {
	Need Position
	// Have is the earliest position that the source holds, and End its end offset.
	Have Position
	End  int64
}

// Restarted reports whether the source's offsets began anew, as opposed to retention
// having passed the needed one.
func (e *GapError) Restarted() bool {
	return e.Need.TopicID != e.Have.TopicID || e.End < e.Need.Offset
}

func (e *GapError) Error() string {
	switch {
	case e.Need.TopicID != e.Have.TopicID:
		return fmt.Sprintf("the topic was recreated (its id was %s and is %s): offset %d is needed, and the new topic starts at %d and ends at %d",
			e.Need.TopicID, e.Have.TopicID, e.Need.Offset, e.Have.Offset, e.End)
	case e.Restarted():
		return fmt.Sprintf("the partition was truncated: offset %d is needed, and it ends at %d", e.Need.Offset, e.End)
	default:
		return fmt.Sprintf("retention has removed offsets %d to %d, which are not yet accounted for", e.Need.Offset, e.Have.Offset-1)
	}
}
