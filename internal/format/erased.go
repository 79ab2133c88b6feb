package format

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"
)

// KindErased is the kind of a stub, which is what an erasure leaves of an entry. A stub is no leaf itself.
// It stands for one, so the log's tree and heads stay as they were signed.
const KindErased Kind = "erased"

type stubLine struct {
	Kind         Kind    `json:"kind"`
	Leaf         HexHash `json:"leaf"`
	PayloadBytes int64   `json:"payloadBytes,omitzero"`
}

var stubPrefix = []byte(`{"kind":"erased",`)

// Erased reports whether e is a stub.
func (e *Entry) Erased() bool { return e.StubOf != nil }

// Leaf returns the entry's hash in the log's tree.
func (e *Entry) Leaf() Hash {
	if e.StubOf != nil {
		return *e.StubOf
	}
	return tlog.RecordHash(e.Raw)
}

// Stub returns what an erasure leaves of e.
func (e *Entry) Stub() Entry {
	leaf, payload := e.Leaf(), e.Payload
	payload.SHA256 = Hash{}
	return Entry{Raw: Canonical(stubLine{KindErased, HexHash(leaf), payload.Bytes}), Kind: KindErased, Index: e.Index, Payload: payload, StubOf: &leaf}
}

// parseLine reads a line of a segment with the given header, without its "\n".
func parseLine(header *Header, line []byte) (Entry, error) {
	if !header.isStub(line) {
		return ParseEntry(line)
	}
	var stub stubLine
	if json.Unmarshal(line, &stub) != nil || !inRange(stub.PayloadBytes) || !bytes.Equal(Canonical(stub), line) {
		return Entry{}, errors.New("the stub of an erased entry is malformed")
	}
	return Entry{Raw: line, Kind: KindErased, Payload: Payload{Bytes: stub.PayloadBytes}, StubOf: new(Hash(stub.Leaf))}, nil
}

func (h *Header) isStub(line []byte) bool { return h.AfterRemoval && bytes.HasPrefix(line, stubPrefix) }

// WithStubs returns the segment to store once some of its entries have been replaced by their stubs.
func (s *Segment) WithStubs() *Segment {
	erased := *s
	erased.AfterRemoval, erased.Span = true, spanOf(s.Entries)
	return &erased
}
