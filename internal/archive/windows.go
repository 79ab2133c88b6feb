package archive

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Filter selects windows. The zero Filter selects all.
type Filter struct {
	Station string
	// A window is selected if it overlaps [From, To). Nil is no bound.
	From, To *time.Time
}

// At selects the station's window that holds t.
func At(station string, t time.Time) Filter { return Filter{station, &t, new(t.Add(time.Nanosecond))} }

// Matches reports whether f selects w.
func (f Filter) Matches(w *format.Window) bool {
	return (f.Station == "" || f.Station == w.Station) && f.overlaps(w.Start, w.End)
}

// MatchesErased reports whether f would select an erased window of the given length.
func (f Filter) MatchesErased(station index.ID, start record.Millis, length time.Duration) bool {
	return (f.Station == "" || index.IDOf(f.Station) == station) && f.overlaps(start, start.Add(length))
}

// Erased returns the start of each window, or part of one, that f would select and a removal has erased.
func (f Filter) Erased(removal *register.Segment, length time.Duration) (starts []record.Millis) {
	for _, log := range removal.Removed.Logs {
		var ofLog []record.Millis
		for _, w := range log.Windows {
			if start := record.MillisOf(w.Start); f.MatchesErased(removal.Removed.Station, start, length) {
				ofLog = append(ofLog, start)
			}
		}
		slices.Sort(ofLog)
		starts = append(starts, slices.Compact(ofLog)...) // It lists each revision.
	}
	return starts
}

func (f Filter) overlaps(start, end record.Millis) bool {
	return (f.From == nil || end.Time().After(*f.From)) && (f.To == nil || start.Time().Before(*f.To))
}

// MayMatch reports whether f can select a window of the given length within span.
func (f Filter) MayMatch(span *format.Span, length time.Duration) bool {
	return span != nil && (f.Station == "" || span.FirstStation <= f.Station && f.Station <= span.LastStation) &&
		f.overlaps(span.FirstStart, span.LastStart.Add(length))
}

// Window is one revision of a window, and where it is committed. An expired one has Payload.Removal set.
type Window struct {
	format.Entry
	Log     format.LogID
	Segment int64
}

// Windows yields every revision that f selects, log by log in the order of sealing.
// It reads only the segments that hints name, and where there are none, parses only those that can hold one.
func (c Catalog) Windows(ctx context.Context, f Filter) iter.Seq2[Window, error] {
	return func(yield func(Window, error) bool) {
		logs, err := c.Logs(ctx)
		if err != nil {
			yield(Window{}, err)
		}
		removals := new(RemovalWatch)
		for _, id := range logs {
			for w, err := range c.Log(id).windows(ctx, f, c.Register(), removals) {
				if !yield(w, err) || err != nil {
					return
				}
			}
		}
	}
}

// Windows yields every revision in the log that f selects, in the order of sealing.
func (l Log) Windows(ctx context.Context, f Filter) iter.Seq2[Window, error] {
	return l.windows(ctx, f, Register{Archive: l.Archive, Pipeline: l.ID.Pipeline}, new(RemovalWatch))
}

func (l Log) windows(ctx context.Context, f Filter, r Register, removals *RemovalWatch) iter.Seq2[Window, error] {
	return func(yield func(Window, error) bool) {
		candidates := &segmentSearch{log: l, filter: f, mark: func(ctx context.Context, s *format.Segment) error { return removals.Mark(ctx, r, s) }}
		search := entrySearch{
			log: l, read: candidates.candidates, mark: candidates.mark,
			wanted: func(e *format.Entry) bool { return e.Window != nil && f.Matches(e.Window) },
			yield:  func(n int64, e *format.Entry) bool { return yield(Window{e.Detach(), l.ID, n}, nil) },
		}
		end, err := l.Length(ctx)
		if err == nil {
			err = search.scan(ctx, 0, min(end, 1)) // Only entry 0 tells how long a window is.
		}
		switch {
		case err != nil || search.stopped:
		case f == Filter{} || candidates.length == 0:
			err = search.scan(ctx, 1, end)
		default:
			err = search.run(ctx, 1, l.Hints().Windows(ctx, f, candidates.length, end))
		}
		if err != nil {
			yield(Window{}, err)
		}
	}
}

// segmentSearch reads a log's segments in order, and skips those that cannot match.
type segmentSearch struct {
	log    Log
	filter Filter
	length time.Duration                                // of a window; known after segment 0
	mark   func(context.Context, *format.Segment) error // makes the entries what the removals leave of them
}

func (s *segmentSearch) candidates(ctx context.Context, n int64) ([]format.Entry, error) {
	filtered := s.filter != Filter{} && s.length > 0
	if filtered {
		header, err := s.log.Header(ctx, n)
		if err != nil || !s.filter.MayMatch(header.Span, s.length) {
			return nil, err
		}
	}
	data, err := readObject(ctx, s.log.Archive, s.log.ID.SegmentName(n), format.MaxSegmentBytes)
	if err != nil {
		return nil, err
	}
	if filtered && s.filter.Station != "" && !bytes.Contains(data, format.StationText(s.filter.Station)) {
		return nil, nil
	}
	segment, err := s.log.Parse(n, data)
	if err != nil {
		return nil, err
	}
	if n == 0 && len(segment.Entries) > 0 && segment.Entries[0].Profile != nil {
		s.length = segment.Entries[0].Profile.Profile.Window()
	}
	return segment.Entries, s.mark(ctx, segment)
}

// Find returns the latest revision of each window that f selects, or all revisions, in
// order of station, start, log and revision. Where a station arrives on several partitions,
// each holds a part of its window.
func (c Catalog) Find(ctx context.Context, f Filter, allRevisions bool) ([]Window, error) {
	var windows []Window
	for w, err := range c.Windows(ctx, f) {
		if err != nil {
			return nil, err
		}
		windows = append(windows, w)
	}
	slices.SortFunc(windows, func(a, b Window) int {
		if order := a.Window.Compare(b.Window.Key); order != 0 {
			return order
		}
		return cmp.Or(a.Log.Compare(b.Log), cmp.Compare(a.Index, b.Index))
	})
	if allRevisions {
		return windows, nil
	}
	return Latest(windows), nil
}

// Latest returns the latest revision of each part among windows, which are in Find's order.
func Latest(windows []Window) (latest []Window) {
	for i, w := range windows {
		if i+1 == len(windows) || !windows[i+1].replaces(&w) {
			latest = append(latest, w)
		}
	}
	return latest
}

// Expired reports whether the revision's payload is gone.
func (w Window) Expired() bool { return w.Payload.Removal != 0 }

// replaces reports whether w is a later revision of the same part. One that starts afresh after an expiry does not
// replace what expired, so both are listed.
func (w Window) replaces(earlier *Window) bool {
	return w.Window.Key == earlier.Window.Key && w.Log == earlier.Log && (w.Window.Revision > 0 || !earlier.Expired())
}

// Readable returns the parts of a window that still have their payloads. If none has, it returns all, and reading one says why.
func Readable(parts []Window) []Window {
	if kept := slices.DeleteFunc(slices.Clone(parts), Window.Expired); len(kept) > 0 {
		return kept
	}
	return parts
}

// Fields returns, in order, the fields that any of the windows aggregates.
func Fields(windows []Window) []string {
	fields := map[string]bool{}
	for _, w := range windows {
		for _, field := range w.Window.Fields() {
			fields[field] = true
		}
	}
	return slices.Sorted(maps.Keys(fields))
}
