// Package announce publishes the entries of checkpoint logs as events. It keeps a cursor for each
// log in NATS, and moves the cursor only after NATS has stored the events before it. After a
// failure, the next announcer may therefore repeat a few events, but it loses none.
package announce

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"math"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
)

// stepEntries limits the entries between two saves of a cursor, and so the events that a crash
// repeats. Reading a segment counts as segmentCost entries.
const (
	stepEntries = 4 * bus.MaxBatch
	segmentCost = 64
)

// Update says how far a log can be announced.
type Update struct {
	// Segments is the number of segments that are known to be durable.
	Segments int64
	// Anchor is the greatest confirmed head, or nil.
	Anchor *ledger.Anchor
}

// Merge returns the higher segment count and the greater anchor of the two updates.
func (u Update) Merge(other Update) Update {
	u.Segments = max(u.Segments, other.Segments)
	if u.Anchor == nil || other.Anchor != nil && other.Anchor.HeadSize > u.Anchor.HeadSize {
		u.Anchor = other.Anchor
	}
	return u
}

// Announcer publishes one pipeline's events. Its methods must not run at the same time.
type Announcer struct {
	Catalog archive.Catalog
	Recent  *archive.Recent // may be nil
	Bus     *bus.Bus
	// CheckHead, if set, returns an error for a head whose new segments must not be announced.
	CheckHead func(format.SignedHead) error
	Logger    *slog.Logger

	durable map[format.LogID]int64
	// checkedHeads maps a cursor's key to a head that is known to be in the archive.
	checkedHeads map[string]string
	// segment caches the last segment read, because a large one takes several steps.
	segment *format.Segment
}

// Scan counts the segments of every log, and so finds commits whose notification was lost.
func (a *Announcer) Scan(ctx context.Context) (map[format.LogID]Update, error) {
	logs, err := a.Catalog.Logs(ctx)
	if err != nil {
		return nil, err
	}
	updates := map[format.LogID]Update{}
	for _, id := range logs {
		log, known := a.Catalog.Log(id), a.durable[id]
		count, err := log.Count(ctx, known)
		if err == nil && count > known {
			// Count may see a segment that is not durable yet. One that can be read is.
			var newest format.Header
			if newest, err = log.Header(ctx, count-1); err == nil && a.CheckHead != nil && a.CheckHead(newest.Head) != nil {
				count = known // The anchor actor reports this head.
			}
		}
		if err != nil {
			return nil, err
		}
		updates[id] = Update{Segments: count}
	}
	return updates, nil
}

// Step publishes a bounded number of a log's events, and reports whether there may be more.
func (a *Announcer) Step(ctx context.Context, id format.LogID, update Update) (more bool, err error) {
	if a.durable == nil {
		a.durable, a.checkedHeads = map[format.LogID]int64{}, map[string]string{}
	}
	a.durable[id] = max(a.durable[id], update.Segments)
	sealed, more, err := a.advance(ctx, id, "sealed", math.MaxInt64, nil)
	if err != nil || update.Anchor == nil {
		return more, err
	}
	// An entry is announced as anchored only after it was announced as sealed.
	_, moreAnchored, err := a.advance(ctx, id, "anchored", min(sealed, update.Anchor.HeadSize), update.Anchor)
	return more || moreAnchored, err
}

// advance publishes up to stepEntries entries from the named cursor, all below the index end, and
// saves the cursor.
func (a *Announcer) advance(ctx context.Context, id format.LogID, name string, end int64, anchor *ledger.Anchor) (next int64, more bool, err error) {
	key := bus.Key(name, id)
	cursor, err := a.load(ctx, id, key)
	if err != nil {
		return 0, false, err
	}
	start, number := cursor, cursor.Segment
	if head, err := format.ParseHead(cursor.Head); err == nil && cursor.Next >= head.Size {
		number++
	}
	var batch []bus.Message
	for left := int64(stepEntries); left > 0 && number < a.durable[id] && cursor.Next < end; left -= segmentCost {
		segment, err := a.read(ctx, id, number)
		if err != nil && len(batch) > 0 {
			break // What came before this segment is announced first. The next step meets the error again.
		}
		if errors.Is(err, fs.ErrNotExist) && a.endsAt(ctx, id, number) {
			// Another node reported a segment that the archive does not have.
			a.durable[id] = number
			break
		}
		if err != nil {
			return 0, false, err
		}
		from := min(max(cursor.Next, segment.First), segment.Head.Size)
		to := max(from, min(segment.Head.Size, end, from+left))
		if batch, err = appendEvents(batch, segment, segment.Entries[from-segment.First:to-segment.First], anchor); err != nil {
			return 0, false, err
		}
		cursor, left = bus.Cursor{Segment: number, Head: segment.Head.Note, Next: to}, left-(to-from)
		if to == segment.Head.Size {
			number++
		}
	}
	if len(batch) > 0 {
		if err := a.Bus.Publish(ctx, batch); err != nil {
			return 0, false, err
		}
	}
	a.checkedHeads[key] = cursor.Head
	if !cursor.Equal(start) {
		err = a.Bus.SaveCursor(ctx, key, cursor)
	}
	return cursor.Next, number < a.durable[id] && cursor.Next < end, err
}

func (a *Announcer) endsAt(ctx context.Context, id format.LogID, number int64) bool {
	later, err := a.Catalog.Log(id).Numbers(ctx, number)
	return err == nil && len(later) == 0
}

// load returns the cursor under key. If the cursor's head is not in the archive, it returns a
// cursor at the start of the log.
func (a *Announcer) load(ctx context.Context, id format.LogID, key string) (bus.Cursor, error) {
	cursor, err := a.Bus.LoadCursor(ctx, key)
	if err != nil || cursor.Head == "" || a.checkedHeads[key] == cursor.Head {
		return cursor, err
	}
	header, err := a.Catalog.Log(id).Header(ctx, cursor.Segment)
	if errors.Is(err, fs.ErrNotExist) || err == nil && header.Head.Note != cursor.Head {
		a.Logger.Warn("the archive lacks what was announced before; announcing the log from its start", "log", id.String())
		return bus.Cursor{}, nil
	}
	return cursor, err
}

func (a *Announcer) read(ctx context.Context, id format.LogID, number int64) (_ *format.Segment, err error) {
	if s := a.segment; s == nil || s.Head.Log != id || s.Number != number {
		a.segment, err = a.Recent.Segment(ctx, a.Catalog.Log(id), number)
	}
	return a.segment, err
}
