// Package messages defines what epochseal's actors, NATS subscribers and auditors
// exchange. Its types are plain data whose JSON form is specified in docs/format.md.
package messages

import "time"

// Checkpoint commits to one revision of one window. In RFC 8785 form it is an entry of the
// checkpoint log.
type Checkpoint struct {
	// Aggregates has one member for each field that the profile aggregates.
	Aggregates map[string]Aggregate `json:"aggregates"`
	// Conflicts counts the records that share their instant with the record before them.
	Conflicts int64 `json:"conflicts"`
	// Kind is "window".
	Kind string `json:"kind"`
	// MerkleRoot is the RFC 6962 root over the payload's records, in hex.
	MerkleRoot string `json:"merkleRoot"`
	// OffsetStart and OffsetEnd are the lowest and highest source offset, inclusive, of the
	// window's records read when it was sealed, duplicates included.
	OffsetEnd     int64  `json:"offsetEnd"`
	OffsetStart   int64  `json:"offsetStart"`
	Partition     int32  `json:"partition"`
	PayloadBytes  int64  `json:"payloadBytes"`
	PayloadSHA256 string `json:"payloadSha256"`
	RecordCount   int64  `json:"recordCount"`
	// Revision counts from 0. Each revision holds all records of the one before.
	Revision int64  `json:"revision"`
	Station  string `json:"station"`
	Topic    string `json:"topic"`
	// The window holds WindowStart and ends just before WindowEnd. Both are in UTC.
	WindowEnd   time.Time `json:"windowEnd"`
	WindowStart time.Time `json:"windowStart"`
}

// Aggregate sums up one field over a window. The values are exact decimals without an
// exponent, except that Mean is rounded half-even to six places. They are empty if Count is 0.
type Aggregate struct {
	Count int64  `json:"count"`
	Max   string `json:"max,omitempty"`
	Mean  string `json:"mean,omitempty"`
	Min   string `json:"min,omitempty"`
	Sum   string `json:"sum,omitempty"`
}
