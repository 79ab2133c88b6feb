package archive

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
)

// Order compares two revisions. No two of a pipeline are equal.
type Order func(a, b *Window) int

// ByStation is the order of Find: station, start, log and revision.
func ByStation(a, b *Window) int {
	if order := a.Window.Compare(b.Window.Key); order != 0 {
		return order
	}
	return ByLog(a, b)
}

// ByLog is the order of Catalog.Windows: log by log, as they were sealed.
func ByLog(a, b *Window) int { return cmp.Or(a.Log.Compare(b.Log), cmp.Compare(a.Index, b.Index)) }

const (
	// sortedBytes is about how much memory the revisions of a Sorted take before they go to a file.
	sortedBytes = 8 << 20
	// parsedBytes is about what a revision takes beside its text.
	parsedBytes = 400
	// mergedRuns is how many files of one length are merged into a longer one.
	mergedRuns = 64
)

// Sorted holds any number of revisions in bounded memory, and yields them in order, as often as asked. What does not
// fit goes to temporary files, which Close releases. One goroutine at a time uses it.
type Sorted struct {
	order  Order
	recent []*Window
	room   int // the bytes that recent can still take
	runs   []*run

	maxBytes, maxRuns int
}

// NewSorted returns an empty Sorted.
func NewSorted(order Order) *Sorted {
	return &Sorted{order: order, room: sortedBytes, maxBytes: sortedBytes, maxRuns: mergedRuns}
}

// Sort reads every revision that f selects. It is Find for any number of windows. The caller must close the result.
func (c Catalog) Sort(ctx context.Context, f Filter, order Order) (*Sorted, error) {
	s := NewSorted(order)
	for w, err := range c.Windows(ctx, f) {
		if err == nil {
			err = s.Add(ctx, w)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Add takes a revision whose entry is detached from its segment.
func (s *Sorted) Add(ctx context.Context, w Window) error {
	s.recent, s.room = append(s.recent, &w), s.room-len(w.Raw)-parsedBytes
	if s.room > 0 {
		return nil
	}
	// The runs are in order of falling level, and no level has maxRuns of them.
	first, level := len(s.runs), 0
	for below := s.maxRuns - 1; first >= below && s.runs[first-below].level == level; level++ {
		first -= below
	}
	merged, err := writeRun(s.merge(ctx, s.runs[first:]), level)
	if err != nil {
		return err
	}
	closeRuns(s.runs[first:])
	clear(s.recent)
	s.runs, s.recent, s.room = append(s.runs[:first], merged), s.recent[:0], s.maxBytes
	return nil
}

// Close empties s.
func (s *Sorted) Close() {
	closeRuns(s.runs)
	s.runs, s.recent, s.room = nil, nil, s.maxBytes
}

// All yields every revision, in order.
func (s *Sorted) All(ctx context.Context) iter.Seq2[Window, error] { return s.merge(ctx, s.runs) }

// Groups yields, for each station and start, the latest revision of each part or all revisions. The order of s must be ByStation.
func (s *Sorted) Groups(ctx context.Context, allRevisions bool) iter.Seq2[[]Window, error] {
	return func(yield func([]Window, error) bool) {
		var group []Window
		for w, err := range s.All(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			switch last := len(group) - 1; {
			case last < 0:
			case group[last].Window.Key != w.Window.Key:
				if !yield(group, nil) {
					return
				}
				group = nil
			case !allRevisions && w.replaces(&group[last]):
				group = group[:last]
			}
			group = append(group, w)
		}
		if len(group) > 0 {
			yield(group, nil)
		}
	}
}

// Fields returns, in order, the fields that any revision aggregates among those that Groups yields.
func (s *Sorted) Fields(ctx context.Context, allRevisions bool) ([]string, error) {
	fields := map[string]bool{}
	for group, err := range s.Groups(ctx, allRevisions) {
		if err != nil {
			return nil, err
		}
		for _, field := range Fields(group) {
			fields[field] = true
		}
	}
	return slices.Sorted(maps.Keys(fields)), nil
}

// merge yields the revisions in runs and in memory, in order.
func (s *Sorted) merge(ctx context.Context, runs []*run) iter.Seq2[Window, error] {
	return func(yield func(Window, error) bool) {
		slices.SortFunc(s.recent, s.order)
		fronts := &fronts{order: s.order}
		err := fronts.add(readSlice(s.recent))
		for i := 0; i < len(runs) && err == nil; i++ {
			err = fronts.add(runs[i].read())
		}
		for err == nil && len(fronts.sources) > 0 {
			if !yield(*fronts.sources[0].first, nil) {
				return
			}
			err = cmp.Or(fronts.advance(), context.Cause(ctx))
		}
		if err != nil {
			yield(Window{}, err)
		}
	}
}

// nextWindow returns one revision after another, and then nil.
type nextWindow func() (*Window, error)

func readSlice(windows []*Window) nextWindow {
	return func() (w *Window, _ error) {
		if len(windows) > 0 {
			w, windows = windows[0], windows[1:]
		}
		return w, nil
	}
}

// fronts keeps sorted sources in the order of their first revisions.
type fronts struct {
	order   Order
	sources []front
}

type front struct {
	first *Window
	next  nextWindow
}

// add takes a source, unless it has ended.
func (f *fronts) add(next nextWindow) error {
	w, err := next()
	if w != nil {
		at, _ := slices.BinarySearchFunc(f.sources, w, func(s front, w *Window) int { return f.order(s.first, w) })
		f.sources = slices.Insert(f.sources, at, front{w, next})
	}
	return err
}

// advance drops the first revision of all.
func (f *fronts) advance() error {
	next := f.sources[0].next
	f.sources = slices.Delete(f.sources, 0, 1)
	return f.add(next)
}
