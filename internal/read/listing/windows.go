package listing

import (
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/read/corrected"
)

// State is a property of a window, by which a Query can filter.
type State string

// A committed window is Sealed or Anchored, and may also be Amended or InConflict.
const (
	Sealed     State = "sealed"
	Anchored   State = "anchored"
	Amended    State = "amended"
	InConflict State = "conflict"
)

// Corrected selects the windows in Query.CorrectedStarts. It is no state of a revision, since corrections come and go.
const Corrected State = "corrected"

// States lists the states of committed windows.
var States = []State{Sealed, Anchored, Amended, InConflict}

func (x *Index) is(r *row, state State) bool {
	switch state {
	case Sealed, Anchored:
		return (r.entry < x.logs[r.log].anchored) == (state == Anchored)
	case Amended:
		return r.revision > 0
	case InConflict:
		return r.conflicts > 0
	}
	return true
}

// Revision is one revision of one log's part of a window.
type Revision struct {
	Log       string    `json:"log"`
	Start     time.Time `json:"windowStart"`
	End       time.Time `json:"windowEnd"`
	Revision  int64     `json:"revision"`
	Index     int64     `json:"index"`
	Records   int64     `json:"recordCount"`
	Conflicts int64     `json:"conflicts"`
	States    []State   `json:"states"`
	// Removed is the place in the register of the expiry that has taken the payload, or 0.
	Removed int64 `json:"removed,omitzero"`
	// Corrected is for the caller to fill in, since it takes the records.
	Corrected *corrected.Window `json:"corrected,omitzero"`

	LogID   format.LogID `json:"-"`
	Segment int64        `json:"-"`
}

func (x *Index) revision(r *row) Revision {
	l := x.logs[r.log]
	states := slices.DeleteFunc(slices.Clone(States), func(state State) bool { return !x.is(r, state) })
	return Revision{
		l.id.String(), r.start().Time(), x.profile.WindowEnd(r.start()).Time(), int64(r.revision), r.entry,
		r.records, int64(r.conflicts), states, x.expiryOf(r), nil, l.id, int64(l.segmentOf(r.entry)),
	}
}

// Parts returns the revisions of the station's window that contains t. It has one slice for each
// log that holds a part of the window, with the oldest revision first.
func (x *Index) Parts(name string, t time.Time) (parts [][]Revision) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s, low, high := x.selected(archive.At(name, t))
	for i := low; i < high; i++ {
		var part []Revision
		for _, r := range s.earlier[s.rows[i].place] {
			part = append(part, x.revision(&r))
		}
		parts = append(parts, append(part, x.revision(&s.rows[i])))
	}
	slices.SortFunc(parts, func(a, b []Revision) int { return a[0].LogID.Compare(b[0].LogID) })
	return parts
}

// selected returns the station that f names, and the range of its rows that f selects.
func (x *Index) selected(f archive.Filter) (s *station, low, high int) {
	if s = x.stations[f.Station]; s == nil {
		return new(station), 0, 0
	}
	high = len(s.rows)
	if f.From != nil {
		low = s.from(x.profile.WindowStart(record.MillisOf(*f.From)))
	}
	if f.To != nil {
		high = s.from(record.MillisOf(f.To.Add(-time.Nanosecond)) + 1)
	}
	return s, low, max(low, high)
}

// Query asks for a page of one station's windows.
type Query struct {
	archive.Filter
	State State // empty for any
	// CorrectedStarts are, in order, the starts of the windows that a correction touches.
	CorrectedStarts []record.Millis
	// The page holds the newest windows that start before Before, or else the oldest that
	// start after After. With neither it holds the newest.
	Before, After *time.Time
	// Limit is exceeded only to keep the parts of a window together.
	Limit int
}

// Page is one page of windows, newest first.
type Page struct {
	Windows []Window `json:"windows"`
	// Total counts the matching windows on all pages. Skipped counts those on newer pages.
	Total   int `json:"total"`
	Skipped int `json:"skipped"`
}

// Window is the latest revision of one log's part of a window.
type Window struct {
	Revision
	// Parts counts the logs that have a part of this window.
	Parts int `json:"parts"`
	// Values omits the fields that have no value in this window.
	Values map[string]Values `json:"values"`
}

// Windows returns the page that q selects.
func (x *Index) Windows(q Query) (page Page) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s, low, high := x.selected(q.Filter)
	next, step := high-1, -1
	if q.Before != nil {
		next = min(high, s.from(record.MillisOf(*q.Before))) - 1
	} else if q.After != nil {
		next, step = max(low, s.from(record.MillisOf(*q.After)+1)), 1
	}
	var picks []int
	for ; low <= next && next < high; next += step {
		if n := len(picks); n >= q.Limit && s.rows[next].start() != s.rows[picks[n-1]].start() {
			break
		}
		if x.matches(&s.rows[next], &q) {
			picks = append(picks, next)
		}
	}
	slices.Sort(picks)
	for _, i := range slices.Backward(picks) {
		page.Windows = append(page.Windows, x.window(s, &s.rows[i]))
	}
	if len(picks) > 0 {
		next = picks[len(picks)-1]
	}
	page.Total, page.Skipped = x.count(s.rows[low:high], &q), x.count(s.rows[min(max(next+1, low), high):high], &q)
	return page
}

func (x *Index) matches(r *row, q *Query) bool {
	if q.State != Corrected {
		return x.is(r, q.State)
	}
	_, touched := slices.BinarySearch(q.CorrectedStarts, r.start())
	return touched
}

func (x *Index) count(rows []row, q *Query) (n int) {
	if q.State == "" {
		return len(rows)
	}
	for i := range rows {
		if x.matches(&rows[i], q) {
			n++
		}
	}
	return n
}

func (x *Index) window(s *station, r *row) Window {
	w := Window{x.revision(r), s.from(r.start()+1) - s.from(r.start()), map[string]Values{}}
	for i, values := range s.valuesOf(r) {
		if values.Count > 0 {
			w.Values[s.fields[i]] = values
		}
	}
	return w
}

// Count returns the totals of the windows that f selects.
func (x *Index) Count(f archive.Filter) (totals Totals) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s, low, high := x.selected(f)
	for i := low; i < high; i++ {
		totals.add(s.rows[i].totals(), 1)
	}
	return totals
}

// Latest returns, oldest first, the windows that f selects, each as the latest revisions of its parts.
func (x *Index) Latest(f archive.Filter) (windows [][]Revision) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s, low, high := x.selected(f)
	for i := low; i < high; i++ {
		if i == low || s.rows[i].start() != s.rows[i-1].start() {
			windows = append(windows, nil)
		}
		windows[len(windows)-1] = append(windows[len(windows)-1], x.revision(&s.rows[i]))
	}
	return windows
}
