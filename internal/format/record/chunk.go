package record

import "time"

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
	Timestamp Millis
	// Origin is set when Value is not simply the bytes that were read.
	Origin *Origin
	Line   int64 // in the file, from 1
}

// Origin is what a file held, which is what a reject keeps.
type Origin struct {
	Bytes    []byte    // the row or line; only its start if Oversize is set
	Reject   Reason    // set if the reader could not make a record of it
	Oversize *Oversize // set if it was longer than MaxBytes
}
