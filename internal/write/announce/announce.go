// Package announce turns checkpoint logs into events. Its place in each log is a cursor in
// NATS, which moves only after the events before it are stored. So whoever announces next,
// after whatever failure, repeats a few events and loses none.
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

// stepEntries bounds the work between two saves of a cursor, and so the repeats after a crash.
// Reading a segment counts as segmentCost entries.
const (
	stepEntries = 4 * bus.MaxBatch
	segmentCost = 64
)

// Update is what there is to announce of a log.
type Update struct {
	// Segments is how many are known to be durable.
	Segments int64
	// Anchor is the greatest confirmed head, or nil.
	Anchor *ledger.Anchor
}

// Merge returns the later of each part.
func (n Update) Merge(other Update) Update {
	n.Segments = max(n.Segments, other.Segments)
	if n.Anchor == nil || other.Anchor != nil && other.Anchor.HeadSize > n.Anchor.HeadSize {
		n.Anchor = other.Anchor
	}
	return n
}

// Announcer publishes one pipeline's events. Its methods must not run at the same time.
type Announcer struct {
	Catalog archive.Catalog
	Bus     *bus.Bus
	Logger  *slog.Logger

	durable map[format.LogID]int64
	// vetted is the head under each cursor key that is known to be in the archive.
	vetted map[string]string
	// segment is the last that was read, since a large one takes several steps.
	segment *format.Segment
}

// Scan finds in the archive what nobody told of.
func (a *Announcer) Scan(ctx context.Context) (map[format.LogID]Update, error) {
	logs, err := a.Catalog.Logs(ctx)
	if err != nil {
		return nil, err
	}
	news := map[format.LogID]Update{}
	for _, id := range logs {
		log, known := a.Catalog.Log(id), a.durable[id]
		count, err := log.Count(ctx, known)
		if err == nil && count > known {
			// A probe can see a file whose name is not on disk yet, which a listing rules out.
			_, err = log.Numbers(ctx, count-1)
		}
		if err != nil {
			return nil, err
		}
		news[id] = Update{Segments: count}
	}
	return news, nil
}

// Step publishes a bounded part of the news, and reports whether there may be more.
func (a *Announcer) Step(ctx context.Context, id format.LogID, news Update) (more bool, err error) {
	if a.durable == nil {
		a.durable, a.vetted = map[format.LogID]int64{}, map[string]string{}
	}
	a.durable[id] = max(a.durable[id], news.Segments)
	sealed, more, err := a.advance(ctx, id, "sealed", math.MaxInt64, nil)
	if err != nil || news.Anchor == nil {
		return more, err
	}
	// An entry is announced as anchored only after it was announced as sealed.
	_, moreAnchored, err := a.advance(ctx, id, "anchored", min(sealed, news.Anchor.HeadSize), news.Anchor)
	return more || moreAnchored, err
}

// advance moves the named cursor by one step, but not past the entry at end.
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
	for left := int64(stepEntries); left > 0 && number < a.durable[id] && cursor.Next < end; left -= segmentCost {
		segment, err := a.read(ctx, id, number)
		if errors.Is(err, fs.ErrNotExist) && a.endsAt(ctx, id, number) {
			// Another node's word was wrong.
			a.durable[id] = number
			break
		}
		if err != nil {
			return 0, false, err
		}
		from := min(max(cursor.Next, segment.First), segment.Head.Size)
		to := max(from, min(segment.Head.Size, end, from+left))
		batch, err := events(segment, segment.Entries[from-segment.First:to-segment.First], anchor)
		if err == nil {
			err = a.Bus.Publish(ctx, batch)
		}
		if err != nil {
			return 0, false, err
		}
		cursor, left = bus.Cursor{Segment: number, Head: segment.Head.Note, Next: to}, left-(to-from)
		if to == segment.Head.Size {
			number++
		}
	}
	if a.vetted[key] = cursor.Head; cursor != start {
		err = a.Bus.SaveCursor(ctx, key, cursor)
	}
	return cursor.Next, number < a.durable[id] && cursor.Next < end, err
}

func (a *Announcer) endsAt(ctx context.Context, id format.LogID, number int64) bool {
	later, err := a.Catalog.Log(id).Numbers(ctx, number)
	return err == nil && len(later) == 0
}

// load returns the cursor under key, or the start if it was made for a log of other content.
func (a *Announcer) load(ctx context.Context, id format.LogID, key string) (bus.Cursor, error) {
	cursor, err := a.Bus.LoadCursor(ctx, key)
	if err != nil || cursor.Head == "" || a.vetted[key] == cursor.Head {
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
		a.segment, err = a.Catalog.Log(id).Segment(ctx, number)
	}
	return a.segment, err
}
