package format

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/format/record"
)

// Bounds on a segment's first line. It is longer than UsualHeaderBytes only if its head has many
// signatures.
const (
	UsualHeaderBytes = 16 << 10
	MaxHeaderBytes   = UsualHeaderBytes + maxNoteBytes
)

// Header is the first line of a segment. Only Head is signed; the rest follows from the
// entries, or serves the writer's recovery.
type Header struct {
	Number int64
	Head   SignedHead
	// First is the index of the segment's first entry, and Frontier the roots of the full
	// subtrees before it, largest first. With them a segment is checked against its head alone.
	First    int64
	Frontier []Hash
	// Pack holds the entries' payloads back to back. It is empty if they have none.
	Pack string
	// Span bounds the segment's windows, so that a search can skip the segment. It is nil if there are
	// none.
	Span *Span
	Progress
	// AfterRemoval is set for a segment of version 2. That may hold stubs, and its pack's name need not follow from its entries.
	AfterRemoval bool
}

const afterRemovalVersion = 2

// Progress is how far the writer had come in its source.
type Progress struct {
	ReadTo    int64  `json:"readTo"`    // the offset after the last record read
	TopicID   string `json:"topicId"`   // empty for files
	Importing bool   `json:"importing"` // whether the newest import is unfinished
}

// Span is the inclusive range of the stations, and of the starts, of some windows.
type Span struct {
	FirstStation, LastStation string
	FirstStart, LastStart     record.Millis
}

func spanOf(entries []Entry) *Span {
	var s *Span
	for i := range entries {
		w := entries[i].Window
		if w == nil {
			continue
		}
		if s == nil {
			s = &Span{w.Station, w.Station, w.Start, w.Start}
		}
		*s = Span{min(s.FirstStation, w.Station), max(s.LastStation, w.Station), min(s.FirstStart, w.Start), max(s.LastStart, w.Start)}
	}
	return s
}

type headerLine struct {
	Version  int       `json:"version"`
	Number   int64     `json:"segment"`
	Head     string    `json:"head"`
	First    int64     `json:"first"`
	Frontier []string  `json:"frontier"`
	Pack     string    `json:"pack,omitempty"`
	Span     *spanJSON `json:"span,omitzero"`
	Progress
}

type spanJSON struct {
	Stations [2]string    `json:"stations"`
	Starts   [2]time.Time `json:"starts"`
}

func (h *Header) encode() []byte {
	line := headerLine{Version: Version, Number: h.Number, Head: h.Head.Note, First: h.First, Pack: h.Pack, Progress: h.Progress}
	if h.AfterRemoval {
		line.Version = afterRemovalVersion
	}
	for _, hash := range h.Frontier {
		line.Frontier = append(line.Frontier, hex.EncodeToString(hash[:]))
	}
	if s := h.Span; s != nil {
		line.Span = &spanJSON{[2]string{s.FirstStation, s.LastStation}, [2]time.Time{s.FirstStart.Time(), s.LastStart.Time()}}
	}
	return Canonical(line)
}

// ParseHeader reads the header from the start of a segment. It cannot check the header against the
// entries, as ParseSegment does.
func ParseHeader(start []byte) (Header, error) {
	text, _, found := bytes.Cut(start[:min(len(start), MaxHeaderBytes)], []byte("\n"))
	var versioned struct {
		Version int `json:"version"`
	}
	if !found || json.Unmarshal(text, &versioned) != nil || versioned.Version < 1 {
		return Header{}, errors.New("its first line is not a segment header")
	}
	if versioned.Version > afterRemovalVersion {
		return Header{}, fmt.Errorf("version %d: %w", versioned.Version, ErrVersion)
	}
	var line headerLine
	if err := json.Unmarshal(text, &line); err != nil {
		return Header{}, fmt.Errorf("malformed header: %w", err)
	}
	head, err := ParseHead(line.Head)
	if err != nil {
		return Header{}, err
	}
	h := Header{Number: line.Number, Head: head, First: line.First, Pack: line.Pack, Progress: line.Progress, AfterRemoval: line.Version == afterRemovalVersion}
	valid := inRange(h.Number, h.First, head.Size-h.First, h.ReadTo, h.ReadTo-head.Settled) && len(line.Frontier) == bits.OnesCount64(uint64(h.First))
	for _, text := range line.Frontier {
		var hash Hash
		valid = valid && decodeHash(&hash, []byte(text))
		h.Frontier = append(h.Frontier, hash)
	}
	if s := line.Span; s != nil {
		h.Span = &Span{s.Stations[0], s.Stations[1], record.MillisOf(s.Starts[0]), record.MillisOf(s.Starts[1])}
		valid = valid && s.Starts[0].Location() == time.UTC && s.Starts[1].Location() == time.UTC
	}
	if !valid || !bytes.Equal(h.encode(), text) {
		return Header{}, errors.New("malformed header: a value is out of range or not in canonical form")
	}
	return h, nil
}
