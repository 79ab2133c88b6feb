package bus

import (
	"context"
	"errors"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/internal/format"
)

// Key returns the key of reader's cursor or lease for a log. Dots in the topic are replaced,
// since NATS would take them as separators.
func Key(reader string, log format.LogID) string {
	return reader + "." + strings.ReplaceAll(log.String(), ".", "=")
}

// Cursor is a reader's position in a log. The zero Cursor is the start of the log.
type Cursor struct {
	Version int `json:"version"`
	// Next is the first entry that is not yet processed. Head is the largest signed head read so far.
	Next int64  `json:"next"`
	Head string `json:"head"`
	// Segment is the number of the segment in which an announcer read Head.
	Segment int64 `json:"segment,omitzero"`
	// Anchored is the size of the largest head on the ledger that an auditor has checked.
	Anchored int64 `json:"anchored,omitzero"`
	// Failed lists, in order, entries that an auditor found not to pass. If the list is full, others
	// lie at or past MoreFailedFrom.
	Failed         []int64 `json:"failed,omitempty"`
	MoreFailedFrom int64   `json:"moreFailedFrom,omitzero"`
}

// Equal reports whether both cursors say the same.
func (c Cursor) Equal(other Cursor) bool { return reflect.DeepEqual(c, other) }

const cursorVersion = 1

// LoadCursor returns the cursor stored under key. It returns the zero Cursor if the stored one is
// absent or unreadable, since doing the work again is always safe.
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
