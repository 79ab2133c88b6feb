package archive

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Stretch is a range of segments in a search.
type Stretch struct {
	hint.Range
	// Hinted is set if a table says that all which is sought there is in Hits. Otherwise any segment may hold some.
	Hinted bool
	Hits   []Hit
}

// Hit names a segment, and the first and last entry that are sought in it.
type Hit struct{ Segment, First, Last int64 }

// In reports whether the hit's segment has those entries. A log that was restored and sealed again can have the same
// entries in other segments than its tables say.
func (h Hit) In(header *format.Header) bool {
	return header.First <= h.First && h.Last < header.Head.Size
}

// query asks a table for hits. Without an answer, its parts are asked.
type query func(hint.Range, *Table) (hits []Hit, answered bool)

// stretches divides the segments from number from up to count into stretches, in order. The first may start earlier.
func (h *Hints) stretches(ctx context.Context, from, count int64, ask query) iter.Seq[Stretch] {
	var visit func(hint.Range, func(Stretch) bool) bool
	visit = func(r hint.Range, yield func(Stretch) bool) bool {
		if r.End <= from {
			return true
		}
		if t, err := h.Table(ctx, r); err == nil {
			if hits, answered := ask(r, t); answered {
				return yield(Stretch{r, true, hits})
			}
		}
		if parts := r.Parts(); parts != nil && ctx.Err() == nil {
			return !slices.ContainsFunc(parts, func(part hint.Range) bool { return !visit(part, yield) })
		}
		return yield(Stretch{Range: r})
	}
	return func(yield func(Stretch) bool) {
		if !slices.ContainsFunc(hint.Cover(count), func(r hint.Range) bool { return !visit(r, yield) }) {
			yield(Stretch{Range: hint.Tail(count)})
		}
	}
}

// hitsOf groups the rows that are wanted by their segments, which must lie in r.
func hitsOf(r hint.Range, rows iter.Seq2[hint.Row, error], wanted func(hint.Row) bool) (_ []Hit, answered bool) {
	hits := map[int64]Hit{}
	for row, err := range rows {
		if err != nil || row.Segment < r.First || row.Segment >= r.End {
			return nil, false
		}
		if hit, known := hits[row.Segment]; known && wanted(row) {
			hits[row.Segment] = Hit{row.Segment, min(hit.First, row.Index), max(hit.Last, row.Index)}
		} else if wanted(row) {
			hits[row.Segment] = Hit{row.Segment, row.Index, row.Index}
		}
	}
	return slices.SortedFunc(maps.Values(hits), func(a, b Hit) int { return cmp.Compare(a.Segment, b.Segment) }), true
}

// Windows says where among count segments to look for the windows that f selects. Length is that of a window.
func (h *Hints) Windows(ctx context.Context, f Filter, length time.Duration, count int64) iter.Seq[Stretch] {
	return h.stretches(ctx, 0, count, windowQuery(ctx, f, length))
}

func windowQuery(ctx context.Context, f Filter, length time.Duration) query {
	low, high := hint.Key{Subject: hint.FirstStation, Place: math.MinInt64}, hint.Highest
	if f.Station != "" {
		low.Subject, high.Subject = hint.Station(f.Station), hint.Station(f.Station)
		if f.From != nil {
			low.Place = int64(record.MillisOf(*f.From).Add(-length))
		}
		if f.To != nil {
			high.Place = int64(record.MillisOf(*f.To))
		}
	}
	return func(r hint.Range, t *Table) ([]Hit, bool) {
		if t.Revisions == 0 || !f.overlaps(t.FirstStart, t.LastStart.Add(length)) {
			return nil, true
		}
		// Rows are in order of station. Without one, the times of shorter tables narrow the search.
		if f.Station == "" && r.Parts() != nil {
			return nil, false
		}
		return hitsOf(r, t.Between(ctx, low, high), func(row hint.Row) bool {
			return f.overlaps(record.Millis(row.Place), record.Millis(row.Place).Add(length))
		})
	}
}

// entrySearch finds entries of a log in order, with hints where they hold and by reading each segment elsewhere.
type entrySearch struct {
	log Log
	// read returns the entries of a segment that no table speaks for. It may return none if none is wanted.
	read func(ctx context.Context, n int64) ([]format.Entry, error)
	// mark, if set, is applied to a segment that a table names.
	mark   func(context.Context, *format.Segment) error
	wanted func(*format.Entry) bool
	yield  func(segment int64, e *format.Entry) bool

	stopped bool
}

func (s *entrySearch) run(ctx context.Context, from int64, stretches iter.Seq[Stretch]) error {
	for stretch := range stretches {
		followed, err := s.follow(ctx, from, stretch)
		if err == nil && !followed {
			err = s.scan(ctx, max(from, stretch.First), stretch.End)
		}
		if err != nil || s.stopped {
			return err
		}
	}
	return nil
}

// follow reads the hits of a stretch, and reports whether they were where its table says.
func (s *entrySearch) follow(ctx context.Context, from int64, stretch Stretch) (bool, error) {
	// Nothing is yielded before all headers agree, since an entry that has moved might come before the others.
	for _, hit := range stretch.Hits {
		if header, err := s.log.Header(ctx, hit.Segment); err != nil || !hit.In(&header) {
			return false, s.log.explainHole(hit.Segment, err)
		}
	}
	for i := 0; i < len(stretch.Hits) && !s.stopped; i++ {
		if n := stretch.Hits[i].Segment; n >= from {
			segment, err := s.log.Segment(ctx, n)
			if err == nil && s.mark != nil {
				err = s.mark(ctx, segment)
			}
			if err != nil {
				return false, s.log.explainHole(n, err)
			}
			s.offer(n, segment.Entries)
		}
	}
	return stretch.Hinted, nil
}

func (s *entrySearch) scan(ctx context.Context, from, end int64) error {
	for n := from; n < end && !s.stopped; n++ {
		entries, err := s.read(ctx, n)
		if err != nil {
			return s.log.explainHole(n, err)
		}
		s.offer(n, entries)
	}
	return nil
}

func (s *entrySearch) offer(segment int64, entries []format.Entry) {
	for i := 0; i < len(entries) && !s.stopped; i++ {
		s.stopped = s.wanted(&entries[i]) && !s.yield(segment, &entries[i])
	}
}

// Totals sums up the whole log.
func (l Log) Totals(ctx context.Context) (total hint.Summary, _ error) {
	count, err := l.Length(ctx)
	if err != nil {
		return total, err
	}
	for stretch := range l.Hints().stretches(ctx, 0, count, func(_ hint.Range, t *Table) ([]Hit, bool) {
		total.Extend(t.Summary)
		return nil, true
	}) {
		for n := stretch.First; n < stretch.End && !stretch.Hinted; n++ {
			segment, err := l.Segment(ctx, n)
			if err != nil {
				return total, l.explainHole(n, err)
			}
			sum, _ := hint.Digest(segment)
			if sum.Before != total.After {
				return total, l.errDiscontinuous(n)
			}
			total.Extend(sum)
		}
	}
	return total, nil
}
