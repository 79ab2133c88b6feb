package listing

import (
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Series is one field of one station over time, in steps of one or more windows.
type Series struct {
	From       time.Time `json:"from,omitzero"`
	To         time.Time `json:"to,omitzero"`
	StepMillis int64     `json:"stepMillis"`
	// Points leaves out the steps in which no window is sealed.
	Points []Point `json:"points"`
}

// Point aggregates the windows of one step.
type Point struct {
	Start time.Time `json:"start"`
	// Windows counts the sealed windows.
	Windows int64 `json:"windows"`
	Figures
	// Corrected is nil unless a value of the step is excluded.
	Corrected *CorrectedPoint `json:"corrected,omitzero"`
}

// Figures are one field's values in the windows of a step.
type Figures struct {
	// Valued counts the windows in which the field has a value.
	Valued int64 `json:"valued"`
	// Values is zero if Valued is 0.
	Values Values `json:"values,omitzero"`
}

// Series returns at most points steps over the windows that f selects. The series spans all of f's
// range, even if its ends have no windows. A field that is not aggregated has no values.
func (x *Index) Series(f archive.Filter, field string, points int64, corrected ...CorrectedPart) Series {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s, low, high := x.selected(f)
	if low == high {
		return Series{}
	}
	first, last := s.rows[low].start(), s.rows[high-1].start()
	if f.From != nil {
		first = x.profile.WindowStart(record.MillisOf(*f.From))
	}
	if f.To != nil {
		last = x.profile.WindowStart(record.MillisOf(f.To.Add(-time.Nanosecond)))
	}
	length := record.Millis(x.profile.WindowMillis)
	step := ((last-first)/length/record.Millis(points) + 1) * length
	series := Series{From: first.Time(), To: (last + length).Time(), StepMillis: int64(step)}
	column, parts := slices.Index(s.fields, field), x.byPlace(corrected)
	for low < high {
		start := first + (s.rows[low].start()-first)/step*step
		end := min(high, s.from(start+step))
		point := s.point(start, s.rows[low:end], column)
		point.Corrected = s.correctedPoint(s.rows[low:end], column, parts)
		series.Points = append(series.Points, point)
		low = end
	}
	return series
}

func (s *station) point(start record.Millis, rows []row, column int) Point {
	p := Point{Start: start.Time()}
	for i := range rows {
		if i == 0 || rows[i].start() != rows[i-1].start() {
			p.Windows++
		}
	}
	if column >= 0 {
		p.Figures = figuresOf(rows, func(r *row) Values { return s.valuesOf(r)[column] })
	}
	return p
}

func figuresOf(rows []row, valuesOf func(*row) Values) (f Figures) {
	var valued *row
	for i := range rows {
		r := &rows[i]
		values := valuesOf(r)
		if values.Count <= 0 {
			continue
		}
		if valued == nil || r.start() != valued.start() {
			f.Valued++
		}
		valued = r
		f.Values.merge(values)
	}
	return f
}

func (v *Values) merge(other Values) {
	if v.Count == 0 {
		*v = other
		return
	}
	v.Count += other.Count
	// A weighted mean avoids the overflow that a sum could cause. Rounding can still push it out of
	// range, so clamp it to Min and Max.
	share := float64(other.Count) / float64(v.Count)
	v.Min, v.Max = min(v.Min, other.Min), max(v.Max, other.Max)
	v.Mean = min(max(v.Mean*(1-share)+other.Mean*share, v.Min), v.Max)
}
