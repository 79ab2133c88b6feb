package detect

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

func timeWays(fields ...*Field) []doubt.Way {
	return FieldWays("take the time from", "time-field", fields...)
}

// CompleteTime returns the way that adds f to the parts of a time.
func CompleteTime(parts []string, f *Field) doubt.Way {
	return doubt.Set(fmt.Sprintf("make %q a part of the time", f.Name), "time-columns", append(slices.Clip(parts), f.Name)...)
}

// TimeWays returns the ways to give a time to records in which none was found.
func (fs *Fields) TimeWays() []doubt.Way {
	return append(fs.PatternWays(), timeWays(fs.where(shaped(timeformat.DateTime, timeformat.Date, timeformat.Number))...)...)
}

// UnusedClock returns the doubt about a time whose parts hold only a date, if another field seems to hold its time of day.
func (fs *Fields) UnusedClock(parts []*Field) []doubt.Doubt {
	if len(parts) != 3 && (len(parts) != 1 || parts[0].shape() != timeformat.Date) || len(parts) == 3 && parts[0].shape() != timeformat.Other {
		return nil
	}
	clocks := fs.where(func(f *Field) bool { return f.shape() == timeformat.Clock && !f.hasWord(eventWords) })
	var ways []doubt.Way
	for _, f := range clocks[:min(len(clocks), maxWays)] {
		ways = append(ways, CompleteTime(Names(parts), f))
	}
	if named := fs.namedClock(parts); ways == nil && named != nil {
		clocks, ways = []*Field{named}, fs.PatternWays()
	}
	if len(clocks) == 0 {
		return nil
	}
	return one(doubt.UnusedClock, ways, "every record would lie at midnight, though %q holds a time of day, such as %q, which --time-columns can add to its date", clocks[0].Name, clocks[0].Values[0])
}

func (fs *Fields) namedClock(date []*Field) *Field {
	return first(fs.withNames(clockNames), func(f *Field) bool { return len(f.Values) > 0 && !slices.Contains(date, f) })
}

// spelling is some fields, and a pattern for their values.
type spelling struct {
	parts   []*Field
	pattern string
}

// PatternWays proposes patterns for times that no named format reads, such as a day of the year or 930
// for 09:30. It returns those that read the sample.
func (fs *Fields) PatternWays() (ways []doubt.Way) {
	for _, date := range fs.dateSpellings() {
		whole := fs.withClock(date)
		if i := slices.IndexFunc(whole, spelling.readsSample); i >= 0 && len(ways) < maxWays {
			names, pattern := Names(whole[i].parts), whole[i].pattern
			ways = append(ways, doubt.Set(fmt.Sprintf("read the time from %q as %s", names, pattern), "time-columns", names...).And("time-format", pattern))
		}
	}
	return ways
}

func (fs *Fields) dateSpellings() (dates []spelling) {
	if parts := fs.calendarParts(0); len(parts) >= 3 {
		dates = append(dates, spelling{parts[:3], "%Y %m %d"})
	} else if len(parts) == 1 && parts[0].index+1 < len(fs.list) {
		dates = append(dates, spelling{[]*Field{parts[0], fs.list[parts[0].index+1]}, "%Y %j"})
	}
	for _, f := range fs.list {
		var patterns string
		if f.shape() == timeformat.Date {
			patterns = "%F %Y%m%d %Y/%m/%d %d.%m.%Y %d/%m/%Y %m/%d/%Y %d.%m.%y %d/%m/%y %m/%d/%y"
		} else if f.hasWord(timeWords) || f.hasWord(dayWords) {
			patterns = "%Y-%j %Y/%j %Y%j %Y-%jT%T %Y-%jT%T%z %Y-%jT%R %Y-%j_%T %Y-%j_%R"
		}
		for pattern := range strings.FieldsSeq(patterns) {
			dates = append(dates, spelling{[]*Field{f}, strings.ReplaceAll(pattern, "_", " ")})
		}
	}
	return dates
}

// withClock returns date with each pattern that its time of day may have, the likeliest first.
func (fs *Fields) withClock(date spelling) (whole []spelling) {
	if parts := fs.calendarParts(3); len(parts) > 1 {
		return []spelling{{slices.Concat(date.parts, parts), date.pattern + " %H %M %S"[:3*len(parts)]}}
	}
	clock := fs.namedClock(date.parts)
	if clock == nil && date.parts[0].HoldsTimes() {
		return nil // A named format reads it.
	} else if clock == nil {
		return []spelling{date}
	}
	for _, pattern := range []string{" %T", " %R", " %H", " %K"} {
		whole = append(whole, spelling{append(slices.Clip(date.parts), clock), date.pattern + pattern})
	}
	return whole
}

func (s spelling) readsSample() bool {
	format, read := timeformat.Format(s.pattern), 0
	parser := timeformat.NewParser(format, time.UTC)
	for text := range Times(s.parts, format) {
		if at, reason := parser.Parse(text); reason != "" || at.Time().Year() < 1850 || at.Time().Year() > 2100 {
			return false
		}
		read++
	}
	return read > 0
}

// Times yields the sampled times that parts spell together.
func Times(parts []*Field, format timeformat.Format) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := range parts[0].Values {
			var texts [][]byte
			for _, part := range parts {
				if i >= len(part.Values) {
					return
				}
				texts = append(texts, part.Values[i])
			}
			if !yield(format.Join(nil, texts)) {
				return
			}
		}
	}
}
