package ledger

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Stream is the MultiChain stream that holds the items of all pipelines.
const Stream = "epochseal"

// MaxKeyBytes is MultiChain's bound on a key. The longest pipeline name, station and
// window start make a key of 225 bytes, so none is ever cut or hashed.
const MaxKeyBytes = 256

// HeadKey files the heads of all logs of a pipeline.
func HeadKey(pipeline string) string { return pipeline + "/head" }

// StationKey files every checkpoint of a station.
func StationKey(pipeline, station string) string {
	return string(appendStationKey(nil, pipeline, station))
}

// WindowKey files every revision of a window.
func WindowKey(pipeline string, window record.Key) string {
	return string(appendWindowKey(nil, pipeline, window))
}

func appendStationKey(b []byte, pipeline, station string) []byte {
	return append(append(append(b, pipeline...), "/station/"...), station...)
}

func appendWindowKey(b []byte, pipeline string, window record.Key) []byte {
	b = append(append(append(b, pipeline...), "/window/"...), window.Station...)
	return window.Start.Time().AppendFormat(append(b, '/'), time.RFC3339Nano)
}

// HeadItem returns the item that anchors head. trust.Keys.Open reads its text.
func HeadItem(head format.SignedHead) Item {
	return Item{Keys: []string{HeadKey(head.Log.Pipeline)}, Text: head.Note}
}

// CheckpointItem returns the item for a window entry from a segment of log. It is the fast path for
// format.Canonical(checkpointJSON), and relies on origins and pack names needing no escapes.
func CheckpointItem(log format.LogID, entry *format.Entry) Item {
	b := appendStationKey(make([]byte, 0, 2048), log.Pipeline, entry.Window.Station)
	windowKey := len(b)
	b = appendWindowKey(b, log.Pipeline, entry.Window.Key)
	text := len(b)
	b = strconv.AppendInt(append(AppendClaim(b, log, entry), placeKey...), entry.Payload.Offset, 10)
	b = append(append(b, `,"payloadPath":"`...), entry.Payload.Path...)
	all := string(append(b, `"}`...))
	return Item{Keys: []string{all[:windowKey], all[windowKey:text]}, Text: all[text:]}
}

// placeKey begins the part of a checkpoint item's text that says where the payload is.
const placeKey = `,"payloadOffset":`

// AppendClaim appends the start of the text of entry's item: its checkpoint, index and origin. That leaves out
// the payload's place, which is not evidence and changes whenever a neighbor does.
func AppendClaim(b []byte, log format.LogID, entry *format.Entry) []byte {
	b = append(append(b, `{"checkpoint":`...), entry.Raw...)
	b = strconv.AppendInt(append(b, `,"index":`...), entry.Index, 10)
	return append(log.AppendOrigin(append(b, `,"origin":"`...)), '"')
}

// ClaimIn returns the part of an item's text that AppendClaim gives, or all of a text that has no place.
func ClaimIn(text string) string {
	for end := len(text); end >= 0; {
		if end = strings.LastIndexByte(text[:end], ','); end >= 0 && strings.HasPrefix(text[end:], placeKey) {
			return text[:end]
		}
	}
	return text
}

type checkpointJSON struct {
	Checkpoint    jsontext.Value `json:"checkpoint"`
	Index         int64          `json:"index"`
	Origin        string         `json:"origin"`
	PayloadOffset int64          `json:"payloadOffset"`
	PayloadPath   string         `json:"payloadPath"`
}

// Checkpoint is what a checkpoint item claims: that Log holds Entry at Entry.Index. The claim is
// unproven until the entry is found under a signed head. The payload's path and offset are not signed,
// and only the payload's hash can confirm them.
type Checkpoint struct {
	Log format.LogID
	format.Entry
}

// ParseCheckpoint reads the text of a checkpoint item.
func ParseCheckpoint(text string) (Checkpoint, error) {
	var item checkpointJSON
	if err := json.Unmarshal([]byte(text), &item); err != nil {
		return Checkpoint{}, fmt.Errorf("not a checkpoint item: %w", err)
	}
	log, originErr := format.ParseOrigin(item.Origin)
	entry, entryErr := format.ParseEntry(item.Checkpoint)
	if err := errors.Join(originErr, entryErr); err != nil {
		return Checkpoint{}, fmt.Errorf("not a checkpoint item: %w", err)
	}
	if entry.Window == nil || item.Index < 1 || item.PayloadOffset < 0 {
		return Checkpoint{}, errors.New("not a checkpoint item: its kind, index or payload offset is wrong")
	}
	entry.Index, entry.Payload.Path, entry.Payload.Offset = item.Index, item.PayloadPath, item.PayloadOffset
	return Checkpoint{log, entry}, nil
}

// Size returns the bytes of the item's keys and text.
func (i Item) Size() int {
	size := len(i.Text)
	for _, key := range i.Keys {
		size += len(key)
	}
	return size
}

// Equal reports whether both items have the same keys and text.
func (i Item) Equal(other Item) bool { return i.Text == other.Text && slices.Equal(i.Keys, other.Keys) }
