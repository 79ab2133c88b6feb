package bus

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/internal/format"
)

// Key names what reader keeps for a log. Dots would split a topic into tokens.
func Key(reader string, log format.LogID) string {
	return reader + "." + strings.ReplaceAll(log.String(), ".", "=")
}

// Cursor is how far a reader has come in a log. The zero Cursor is its start.
type Cursor struct {
	Version int `json:"version"`
	// Segment is the last that was worked on, Head its signed note, and Next the first entry
	// that is not done.
	Segment int64  `json:"segment"`
	Head    string `json:"head"`
	Next    int64  `json:"next"`
	// Anchored is the size of the greatest head on the ledger that an auditor has judged.
	Anchored int64 `json:"anchored,omitzero"`
}

const cursorVersion = 1

// LoadCursor returns the cursor under key. One that is absent or unreadable is the zero
// Cursor, since doing the work again is always safe.
func (b *Bus) LoadCursor(ctx context.Context, key string) (cursor Cursor, err error) {
	err = b.cursors.use(ctx, b, func(bucket jetstream.KeyValue) error {
		entry, err := bucket.Get(ctx, key)
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		}
		if err == nil && (json.Unmarshal(entry.Value(), &cursor) != nil || cursor.Version != cursorVersion || min(cursor.Segment, cursor.Next) < 0) {
			cursor = Cursor{}
		}
		return err
	})
	return cursor, err
}

// SaveCursor stores cursor under key.
func (b *Bus) SaveCursor(ctx context.Context, key string, cursor Cursor) error {
	cursor.Version = cursorVersion
	return b.cursors.use(ctx, b, func(bucket jetstream.KeyValue) error {
		_, err := bucket.Put(ctx, key, format.Canonical(cursor))
		return err
	})
}
