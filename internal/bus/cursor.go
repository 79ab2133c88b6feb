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
	// Next is the first entry that is not done, and Head the greatest signed note that was read.
	Next int64  `json:"next"`
	Head string `json:"head"`
	// Segment is where an announcer read Head.
	Segment int64 `json:"segment,omitzero"`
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

// CursorLogs lists the logs for which reader has a cursor.
func (b *Bus) CursorLogs(ctx context.Context, reader string) (logs []format.LogID, err error) {
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	err = b.cursors.use(ctx, b, func(bucket jetstream.KeyValue) error {
		keys, err := bucket.ListKeysFiltered(ctx, reader+".*")
		if err != nil {
			return err
		}
		for key := range keys.Keys() {
			name := strings.ReplaceAll(strings.TrimPrefix(key, reader+"."), "=", ".")
			if log, err := format.ParseOrigin("epochseal/" + b.pipeline + "/" + name); err == nil {
				logs = append(logs, log)
			}
		}
		return ctx.Err()
	})
	return logs, err
}
