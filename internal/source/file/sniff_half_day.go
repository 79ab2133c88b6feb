package file

import (
	"regexp"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

var halfDayText = regexp.MustCompile(`(?i)^[ap]\.?m\.?$`)

// holdsHalfDays reports whether most of f's values are AM or PM.
func holdsHalfDays(f *detect.Field) bool {
	n := 0
	for _, value := range f.Values {
		if len(value) <= len("a.m.") && halfDayText.Match(value) {
			n++
		}
	}
	return n*2 > len(f.Values)
}

// checkHalfDay reads a last part of the time that holds AM or PM, and doubts a time that leaves such a field out.
func (s *sniffer) checkHalfDay(parts []*detect.Field, fields *detect.Fields) {
	format := s.options.timeFormat()
	isPattern := strings.Contains(string(format), "%") // A pattern has its own way to read AM and PM.
	at := slices.IndexFunc(fields.All(), holdsHalfDays)
	if at < 0 || len(parts) == 0 {
		return
	}
	if len(parts) > 1 && holdsHalfDays(parts[len(parts)-1]) {
		s.reading.HalfDay = !isPattern
		return
	}
	f := fields.All()[at]
	way := detect.CompleteTime(s.reading.TimeParts, f)
	withHalfDay := format
	if isPattern {
		withHalfDay = timeformat.Format(strings.NewReplacer("%%", "%%", "%H", "%I", "%T", "%I:%M:%S", "%R", "%I:%M").Replace(string(format)) + " %p")
		way = way.And("time-format", string(withHalfDay))
	}
	if slices.Contains(parts, f) || !lacksHalfDay(parts, format, withHalfDay) {
		return
	}
	var ways []doubt.Way
	if len(parts) < maxTimeParts {
		ways = append(ways, way)
	}
	s.doubtf(doubt.UnusedClock, ways, "its times were read on a 24-hour clock, but %q holds %q, which --time-columns can add to them", f.Name, f.Values[0])
}

// lacksHalfDay reports whether the sampled times could all go on with PM. One with an hour over 12,
// an offset, or its own AM or PM cannot.
func lacksHalfDay(parts []*detect.Field, format, withHalfDay timeformat.Format) (lacks bool) {
	for text := range detect.Times(parts, format) {
		if format.Scans(text) {
			if lacks = withHalfDay.Scans(append(text, " PM"...)); !lacks {
				break
			}
		}
	}
	return lacks
}
