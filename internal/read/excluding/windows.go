package excluding

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/read/corrected"
)

// windows has the payload of the latest revision of each part of some windows.
type windows map[record.Key][]part

type part struct {
	log     format.LogID
	payload format.Payload
}

// add takes the revisions log by log, and those of a log in the order of sealing. An expired one has no record to exclude.
func (found windows) add(w archive.Window) {
	if w.Expired() {
		return
	}
	parts := found[w.Window.Key]
	if last := len(parts) - 1; last >= 0 && parts[last].log == w.Log {
		parts = parts[:last]
	}
	found[w.Window.Key] = append(parts, part{w.Log, w.Payload})
}

func findWindows(ctx context.Context, c archive.Catalog, f archive.Filter, wanted func(*format.Window) bool) (windows, error) {
	found := windows{}
	for w, err := range c.Windows(ctx, f) {
		if err != nil {
			return nil, err
		}
		if wanted(w.Window) {
			found.add(w)
		}
	}
	return found, nil
}

// read calls visit with each distinct record of the windows, in order, until it returns false. The records' values
// are those of fields, as they were sealed.
func (p *Plan) read(ctx context.Context, found windows, fields []string, visit func(station string, r *index.Record) bool) error {
	reader, err := index.NewReader(p.profile, fields, nil)
	if err != nil {
		return err
	}
	payloads, more := pack.NewReader(p.catalog.Archive), true
	for _, key := range slices.SortedFunc(maps.Keys(found), record.Key.Compare) {
		var parts []format.Payload
		for _, part := range found[key] {
			parts = append(parts, part.payload)
		}
		err := corrected.ReadRecords(ctx, payloads, reader, index.ID{}, parts, func(r *index.Record) { more = more && visit(key.Station, r) })
		if err != nil || !more {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// span is the time from the first to the last of some instants. The zero value has none.
type span struct {
	first, last time.Time
	any         bool
}

func (s *span) include(t time.Time) {
	if !s.any || t.Before(s.first) {
		s.first = t
	}
	if !s.any || t.After(s.last) {
		s.last = t
	}
	s.any = true
}

// filter selects the windows that overlap the span.
func (s span) filter() archive.Filter {
	return archive.Filter{From: &s.first, To: new(s.last.Add(time.Nanosecond))}
}
