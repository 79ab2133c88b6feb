package format

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/format/record"
)

// MaxRejectLineBytes bounds a line of a rejects payload: a record in which every byte is escaped.
const MaxRejectLineBytes = 6*record.MaxBytes + 256

// rejectLine holds the original bytes as text if they are UTF-8, and as base64 otherwise.
type rejectLine struct {
	Offset int64         `json:"offset"`
	Reason record.Reason `json:"reason"`
	Text   *string       `json:"text,omitzero"`
	Base64 []byte        `json:"base64,omitzero"`
	Length int64         `json:"length,omitzero"`
	SHA256 string        `json:"sha256,omitempty"`
}

// EncodeReject returns r as a line of a rejects payload, without the "\n".
func EncodeReject(r record.Reject) []byte {
	line := rejectLine{Offset: r.Offset, Reason: r.Reason, Base64: r.Data}
	if r.Data != nil && utf8.Valid(r.Data) {
		line.Text, line.Base64 = new(string(r.Data)), nil
	}
	if r.Oversize != nil {
		line.Length, line.SHA256 = r.Oversize.Length, hex.EncodeToString(r.Oversize.SHA256[:])
	}
	return Canonical(line)
}

// ParseReject is the inverse of EncodeReject.
func ParseReject(text []byte) (record.Reject, error) {
	var line rejectLine
	if err := json.Unmarshal(text, &line); err != nil {
		return record.Reject{}, fmt.Errorf("malformed reject: %w", err)
	}
	r := record.Reject{Offset: line.Offset, Reason: line.Reason, Data: line.Base64}
	if line.Text != nil {
		r.Data = append([]byte{}, *line.Text...)
	}
	var sum Hash
	if decodeHash(&sum, []byte(line.SHA256)) {
		r.Oversize = &record.Oversize{Length: line.Length, SHA256: sum}
	}
	if r.Reason == "" || !inRange(r.Offset) || !bytes.Equal(EncodeReject(r), text) {
		return record.Reject{}, errors.New("malformed reject: it is not in canonical form")
	}
	return r, nil
}

// SealRejects returns the entry and payload for rejects, which are in offset order.
func SealRejects(rejects []record.Reject) (Entry, []byte) {
	summary := Rejects{
		OffsetStart: rejects[0].Offset, OffsetEnd: rejects[len(rejects)-1].Offset,
		RecordCount: int64(len(rejects)), Reasons: map[record.Reason]int64{},
	}
	var payload []byte
	for _, r := range rejects {
		payload = append(append(payload, EncodeReject(r)...), '\n')
		summary.Reasons[r.Reason]++
	}
	return summary.Entry(Payload{Bytes: int64(len(payload)), SHA256: sha256.Sum256(payload)}), payload
}
