package messages

import "time"

// Version is the version of events and verdicts. Members may be added within a version.
const Version = 1

// Event announces one entry of a checkpoint log. Events arrive at least once, so readers
// drop repeats by Kind, Origin and Index. Anyone who may publish on NATS can write one:
// an event is a hint, and the evidence is in the archive.
type Event struct {
	Version int  `json:"version"`
	Kind    Kind `json:"kind"`
	// Origin names the log, and Index the entry in it.
	Origin string `json:"origin"`
	Index  int64  `json:"index"`
	// Segment is the number of the segment that holds the entry, and Head the signed note
	// of that segment.
	Segment int64  `json:"segment"`
	Head    string `json:"head"`
	// PayloadPath and PayloadOffset locate the entry's payload in the archive.
	PayloadPath   string `json:"payloadPath"`
	PayloadOffset int64  `json:"payloadOffset"`

	// Checkpoint is set in sealed and anchored events.
	Checkpoint *Checkpoint `json:"checkpoint,omitzero"`
	// Rejects is set in rejected events.
	Rejects *Rejects `json:"rejects,omitzero"`
	// Anchor is set in anchored events.
	Anchor *Anchor `json:"anchor,omitzero"`
}

// Rejects commits to source records that fit no window. In RFC 8785 form it is an entry of
// the checkpoint log.
type Rejects struct {
	// Kind is "rejects".
	Kind string `json:"kind"`
	// OffsetStart and OffsetEnd are the source offsets of the first and last record.
	OffsetEnd     int64  `json:"offsetEnd"`
	OffsetStart   int64  `json:"offsetStart"`
	PayloadBytes  int64  `json:"payloadBytes"`
	PayloadSHA256 string `json:"payloadSha256"`
	// Reasons counts the records under each reject code.
	Reasons     map[string]int64 `json:"reasons"`
	RecordCount int64            `json:"recordCount"`
}

// Anchor is a confirmed transaction that holds a head.
type Anchor struct {
	// Ledger is "multichain", or "local" for the ledger that gives no independent trust.
	Ledger    string    `json:"ledger"`
	TxID      string    `json:"txId"`
	Block     int64     `json:"block"`
	BlockTime time.Time `json:"blockTime"`
	// HeadSize is the number of entries that the head covers.
	HeadSize int64 `json:"headSize"`
}

// Tip is the newest block that a ledger had when a check began. The check says nothing of later blocks.
type Tip struct {
	// Height and Time are those of the block. On the local ledger, each transaction is a block.
	Height int64     `json:"height"`
	Time   time.Time `json:"time"`
	// Peers is the number of nodes to which the MultiChain node was connected. It is nil for the
	// local ledger.
	Peers *int64 `json:"peers,omitzero"`
}
