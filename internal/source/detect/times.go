package detect

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// shapeSample is how many values tell a field's shape.
const shapeSample = 50

// shape returns the most common time shape among f's first values. It returns Other if less than a
// quarter of them look like any part of a time.
func (f *Field) shape() timeformat.Shape {
	values := f.Values[:min(len(f.Values), shapeSample)]
	var counts [timeformat.Number + 1]int
	for _, value := range values {
		counts[timeformat.ShapeOf(value)]++
	}
	if counts[timeformat.Other]*4 > len(values)*3 || len(values) == 0 {
		return timeformat.Other
	}
	counts[timeformat.Other] = 0
	return timeformat.Shape(slices.Index(counts[:], slices.Max(counts[:])))
}

// HoldsTimes reports whether f's values look like times, or like parts of them.
func (f *Field) HoldsTimes() bool { return f.shape() != timeformat.Other }

func shaped(shapes ...timeformat.Shape) func(*Field) bool {
	return func(f *Field) bool { return slices.Contains(shapes, f.shape()) }
}

// Time returns the field that holds the time, or the fields that hold its parts, largest part
// first. It returns nil if there is no candidate, or if there are several and none has a usual
// name.
func (fs *Fields) Time() []*Field {
	named := fs.withNames(timeNames)
	if f := first(named, shaped(timeformat.DateTime, timeformat.Number)); f != nil {
		return []*Field{f}
	}
	if date := first(named, shaped(timeformat.Date)); date != nil {
		return fs.TimeWith(date)
	}
	if parts := fs.calendarParts(0); len(parts) >= 3 {
		return parts
	}
	for _, shape := range []timeformat.Shape{timeformat.DateTime, timeformat.Date} {
		candidates := slices.DeleteFunc(slices.Clone(fs.list), func(f *Field) bool { return f.shape() != shape || f.Numbers > 0 })
		if len(candidates) > 1 {
			return nil
		}
		if len(candidates) == 1 {
			return fs.TimeWith(candidates[0])
		}
	}
	if f := first(named, func(f *Field) bool { return len(f.Values) > 0 && IsTimeName(f.Path[len(f.Path)-1]) }); f != nil {
		return []*Field{f}
	}
	return nil
}

// TimeWith returns f together with the fields that complete it, if it holds only a date
// or only a time of day.
func (fs *Fields) TimeWith(f *Field) []*Field {
	likeliest := slices.Concat(fs.withNames(timeNames), fs.list)
	switch f.shape() {
	case timeformat.Clock:
		if date := first(likeliest, shaped(timeformat.Date)); date != nil {
			return []*Field{date, f}
		}
	case timeformat.Date:
		if clock := first(likeliest, func(g *Field) bool { return g.shape() == timeformat.Clock && g.mayBeTimeOfDay() }); clock != nil {
			return []*Field{f, clock}
		}
		return append([]*Field{f}, fs.calendarParts(3)...)
	}
	return []*Field{f}
}

// mayBeTimeOfDay reports whether f is named like a record's own time of day. That rules out values
// such as the time of sunrise.
func (f *Field) mayBeTimeOfDay() bool {
	return slices.Contains(timeNames, fold(f.key())) || slices.Contains(clockNames, fold(f.key()))
}

// calendarParts returns the fields named in calendarNames[from:]. It stops at the first missing
// one.
func (fs *Fields) calendarParts(from int) []*Field {
	largest := [...]int{9999, 12, 31, 24, 59, 60}
	var parts []*Field
	for i := from; i < len(calendarNames); i++ {
		part := first(fs.withNames(calendarNames[i]), func(f *Field) bool { return f.countsUpTo(largest[i]) })
		if part == nil && len(parts) > 0 {
			after := parts[len(parts)-1].index + 1
			part = first(fs.list[after:min(after+1, len(fs.list))], func(f *Field) bool {
				return slices.Contains(shortCalendarNames[i], fold(f.key())) && f.countsUpTo(largest[i]) && !slices.ContainsFunc(f.Values, hasPoint)
			})
		}
		if part == nil {
			break
		}
		parts = append(parts, part)
	}
	return parts
}

func hasPoint(value []byte) bool { return bytes.IndexByte(value, '.') >= 0 }

func (f *Field) countsUpTo(largest int) bool {
	return len(f.Values) > 0 && !slices.ContainsFunc(f.Values, func(value []byte) bool {
		n, err := strconv.Atoi(string(value))
		return err == nil && (n < 0 || n > largest) || err != nil && f.Numbers == 0
	})
}
