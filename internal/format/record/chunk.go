package record

import (
	"sort"
	"time"
)

// Chunk is a run of consecutive records. It stays valid across later reads, until Release.
type Chunk struct {
	Messages []Message
	// Next is the offset after the chunk, past any aborted records and control markers.
	Next int64
	// End is the source's end offset as last seen, or 0 if it is not known.
	End int64
	// CaughtUp, if set, is a recent time at which the source had no records past Next. Sealing
	// learns the wall-clock time only from this field. An endless source sets it about once a
	// second while it has no backlog, on an empty chunk if necessary. Other sources never set it.
	CaughtUp time.Time
	// Kafka is set if the messages come from Kafka. Their values may then have the Schema Registry
	// prefix, and their keys and timestamps are meaningful.
	Kafka bool
	// Release, if set, is called once, from any goroutine, when the chunk is no longer used.
	Release func()
}

// Between returns the part of c from one offset up to but excluding another. It is valid until c is released.
func (c *Chunk) Between(from, to int64) *Chunk {
	find := func(offset int64) int {
		return sort.Search(len(c.Messages), func(i int) bool { return c.Messages[i].Offset >= offset })
	}
	part := *c
	if part.Messages, part.Release = c.Messages[find(from):find(to)], nil; to < c.Next {
		part.Next = to
	}
	return &part
}

// Message is what a source has at one offset. Without a mapping, it is one record.
type Message struct {
	Offset    int64
	Value     []byte // JSON; nil is a tombstone
	Key       []byte
	Timestamp Millis
	Headers   Headers
	// Origin is set if Value was converted from the bytes that were read.
	Origin *Origin
	Line   int64 // in the file, from 1
}

// Origin holds a record's original bytes in its file. A reject keeps these, not Message.Value.
type Origin struct {
	Bytes    []byte    // the row or line; only its start if Oversize is set
	Reject   Reason    // set if the reader could not convert Bytes to a record
	Oversize *Oversize // set if the row or line was longer than MaxBytes
}
