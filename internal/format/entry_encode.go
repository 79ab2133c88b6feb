package format

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/messages"
)

// envelope is the JSON form of every entry but a checkpoint.
type envelope[Body any] struct {
	Kind          Kind   `json:"kind"`
	PayloadBytes  int64  `json:"payloadBytes,omitzero"`
	PayloadSHA256 string `json:"payloadSha256,omitempty"`
	Body          Body   `json:",embed"`
}

// Canonical returns the RFC 8785 text of v. It panics if v has no JSON form, so it is only
// for this program's own types with validated strings.
func Canonical(v any) []byte {
	text, err := json.Marshal(v)
	if err == nil {
		err = (*jsontext.Value)(&text).Canonicalize()
	}
	if err != nil {
		panic(fmt.Sprintf("format: %T has no canonical form: %v", v, err))
	}
	return text
}

func wrap[Body any](kind Kind, body Body, payload Payload) []byte {
	e := envelope[Body]{Kind: kind, PayloadBytes: payload.Bytes, Body: body}
	if payload.Bytes > 0 {
		e.PayloadSHA256 = hex.EncodeToString(payload.SHA256[:])
	}
	return Canonical(e)
}

// Entry encodes p.
func (p ProfileEntry) Entry() Entry {
	return Entry{Raw: wrap(KindProfile, p, Payload{}), Kind: KindProfile, Profile: &p}
}

// Entry encodes g.
func (g Gap) Entry() Entry { return Entry{Raw: wrap(KindGap, g, Payload{}), Kind: KindGap, Gap: &g} }

// Entry encodes i.
func (i Import) Entry() Entry {
	return Entry{Raw: wrap(KindImport, i, Payload{}), Kind: KindImport, Import: &i}
}

// Entry encodes r as the commitment to payload.
func (r Rejects) Entry(payload Payload) Entry {
	return Entry{Raw: wrap(KindRejects, r, payload), Kind: KindRejects, Payload: payload, Rejects: &r}
}

// Entry encodes w as the commitment to payload. The entry has its own copy of w.
func (w Window) Entry(payload Payload) Entry {
	var room [2048]byte
	raw := bytes.Clone(w.appendTo(room[:0], payload))
	w.keepAggregatesIn(raw)
	return Entry{Raw: raw, Kind: KindWindow, Payload: payload, Window: &w}
}

// keepAggregatesIn makes w share the text of its entry.
func (w *Window) keepAggregatesIn(raw []byte) {
	w.Aggregates = slices.Clip(raw[len(`{"aggregates":`):][:len(w.Aggregates)])
}

// appendTo is the fast path for Canonical(messages.Checkpoint).
func (w *Window) appendTo(b []byte, payload Payload) []byte {
	b = append(append(b, `{"aggregates":`...), w.Aggregates...)
	b = strconv.AppendInt(append(b, `,"conflicts":`...), w.Conflicts, 10)
	b = hex.AppendEncode(append(b, `,"kind":"window","merkleRoot":"`...), w.Root[:])
	b = strconv.AppendInt(append(b, `","offsetEnd":`...), w.OffsetEnd, 10)
	b = strconv.AppendInt(append(b, `,"offsetStart":`...), w.OffsetStart, 10)
	b = strconv.AppendInt(append(b, `,"partition":`...), int64(w.Partition), 10)
	b = strconv.AppendInt(append(b, `,"payloadBytes":`...), payload.Bytes, 10)
	b = hex.AppendEncode(append(b, `,"payloadSha256":"`...), payload.SHA256[:])
	b = strconv.AppendInt(append(b, `","recordCount":`...), w.Records, 10)
	b = strconv.AppendInt(append(b, `,"revision":`...), w.Revision, 10)
	b = appendString(append(b, `,"station":`...), w.Station)
	b = appendString(append(b, `,"topic":`...), w.Topic)
	b = appendTime(append(b, `,"windowEnd":"`...), w.End)
	b = appendTime(append(b, `","windowStart":"`...), w.Start)
	return append(b, `"}`...)
}

func appendString(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // Fails only for invalid UTF-8, which no station or topic is.
	return b
}

func appendTime(b []byte, t record.Millis) []byte { return t.Time().AppendFormat(b, time.RFC3339Nano) }

// Checkpoint returns a window entry in the form that users see.
func (e *Entry) Checkpoint() (messages.Checkpoint, error) {
	var checkpoint messages.Checkpoint
	if e.Kind != KindWindow {
		return checkpoint, fmt.Errorf("entry %d is not a checkpoint", e.Index)
	}
	err := json.Unmarshal(e.Raw, &checkpoint)
	return checkpoint, err
}

// StationText returns bytes that every checkpoint of station contains.
func StationText(station string) []byte { return appendString([]byte(`"station":`), station) }

// MaxCheckpointBytes bounds the length of a checkpoint under p.
func MaxCheckpointBytes(p *profile.Profile) int {
	const (
		fixed   = 2048 // with the longest topic, and a station in which every byte is escaped
		decimal = 700  // a sum of the largest doubles and the smallest, written out
	)
	size := fixed
	for _, field := range p.Aggregate {
		size += 6*len(field) + 4*decimal
	}
	return size
}
