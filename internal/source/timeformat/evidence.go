package timeformat

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// Shape is what a value looks like before its format is known.
type Shape int

// The shapes of a value.
const (
	Other    Shape = iota
	Clock          // a time of day alone
	Date           // a date alone
	DateTime       // both, as text
	Number         // digits that could be a compact or an epoch time
)

// ShapeOf classifies one value.
func ShapeOf(text []byte) Shape {
	if len(text) > maxText {
		return Other
	}
	text = withoutPointZero(text)
	if s, ok := plausibleCompact(text); ok {
		if s.hasClock {
			return Number
		}
		return Date
	}
	if isNumber(text) {
		if epochClass(text) < 0 {
			return Other
		}
		return Number
	}
	s, ok := scanCalendar(text)
	if !ok {
		if rest, label := CutLabel(text); label != nil {
			s, ok = scanCalendar(rest)
		}
	}
	switch {
	case ok && s.hasClock:
		return DateTime
	case ok:
		return Date
	case bytes.IndexByte(text, ':') > 0 && s.scanClock(text):
		return Clock
	}
	return Other
}

// plausibleCompact parses a compact time, and reports whether it is a real date from 1850 to 2100.
// Read as Unix seconds, ten such digits would be a time between 2028 and 2036.
func plausibleCompact(text []byte) (stamp, bool) {
	if !isCompact(text) {
		return stamp{}, false
	}
	s, _ := scanCompact(text)
	return s, s.year >= 1850 && s.year <= 2100 && s.isDate() && s.hour <= 24 && s.minute < 60 && s.second < 60
}

// epochClass returns the index in epochUnits of the unit that puts number between 3 and 133 years
// from 1970. At most one unit does. If none does, it returns -1.
func epochClass(number []byte) int {
	size, _ := strconv.ParseFloat(string(number), 64)
	size = math.Abs(size)
	for class := range epochUnits {
		if size >= 1e8 && size < 4.2e9 {
			return class
		}
		size /= 1000
	}
	return -1
}

// Evidence collects statistics on the values of a time field, from which Decide infers their
// format. It uses constant memory. The zero value is ready to use.
type Evidence struct {
	// Given is the format that the user gave, if any. Zone is set if its clocks may change.
	Given Format
	Zone  *time.Location

	// Labels has the first few abbreviations in the times, each with any offset that stands beside it.
	Labels map[string]string
	// SaysGMT is set if some time ends in GMT, which is read as an offset and so is not among Labels.
	SaysGMT bool
	// Repeats is set if Zone may repeat one of the times.
	Repeats bool
	// Night is the last value as if it were in UTC, if Zone is nil and the value has no offset and lies
	// in a night in which many clocks go back. Otherwise it is zero.
	Night time.Time

	courses, swapped [len(dateOrders)]course
	last             stamp
	withinDays       bool // whether some date has several hours
	clocks           clocks

	ordered       int64         // dates as text
	unordered     doubt.Example // those whose order is not plain
	dayFirst      doubt.Example
	monthFirst    doubt.Example
	undecided     doubt.Example // could be day-first or month-first
	threeShort    doubt.Example // 24-01-13, which could also begin with the year
	numbers       doubt.Example
	compact       doubt.Example
	variedCompact bool
	epoch         [4]doubt.Example // by unit
	zoneless      int64            // of the dates as text
	shortYears    int64
}

// Add adds one value. line is its line number for messages, or 0 if it has none.
func (e *Evidence) Add(text []byte, line int64) {
	if e.Night = (time.Time{}); len(text) > maxText {
		return
	}
	if text = withoutPointZero(text); !e.Given.isPattern() && (isNumber(text) || isCompact(text)) {
		e.addNumber(text, line)
		return
	}
	s, ok := e.Given.scanText(text)
	if !ok {
		if s, ok = e.addLabel(text); !ok {
			return
		}
	} else if len(s.offset) == 0 {
		e.zoneless++
		e.noteRepeats(s)
	}
	e.SaysGMT = e.SaysGMT || bytes.HasSuffix(text, []byte("GMT"))
	if s.shortYear {
		e.shortYears++
	}
	e.clocks.add(s, text, line)
	e.follow(s)
	if !s.unordered {
		e.ordered++
		return
	}
	e.unordered.Add(text, line)
	if s.shortYear && s.separator == '-' {
		e.threeShort.Add(text, line)
	}
	switch {
	case s.day > 12 && s.month > 12:
	case s.day > 12:
		e.dayFirst.Add(text, line)
	case s.month > 12:
		e.monthFirst.Add(text, line)
	case (s.separator != '.' || s.hasHalfDay) && s.day != s.month:
		e.undecided.Add(text, line)
	}
}

// addLabel scans a time that has a zone's abbreviation.
func (e *Evidence) addLabel(text []byte) (s stamp, ok bool) {
	const maxLabels = 32
	rest, label := CutLabel(text)
	if label == nil {
		return s, false
	}
	if s, ok = e.Given.scanText(rest); ok && len(e.Labels) < maxLabels && e.Labels[string(label)] == "" {
		if e.Labels == nil {
			e.Labels = map[string]string{}
		}
		e.Labels[string(label)] = strings.Replace(string(s.offset), "Z", "UTC", 1)
	}
	return s, ok
}

// clocksGoBack reports whether s is early on a Sunday on which summer time ends in Europe, North America or Australasia.
func (s stamp) clocksGoBack() bool {
	inWeek := s.month == 10 && s.day >= 25 || (s.month == 11 || s.month == 4) && s.day <= 7 || s.month == 9 && s.day >= 24 && s.year < 1996
	return inWeek && s.hour <= 4 && time.Date(s.year, time.Month(s.month), s.day, 0, 0, 0, 0, time.UTC).Weekday() == time.Sunday
}

func (e *Evidence) noteRepeats(s stamp) {
	if e.Repeats || s.hour > 4 && s.hour < 22 { // Clocks change at night.
		return
	}
	for _, order := range dateOrders {
		ordered, ok := s.inOrder(order)
		if !ok || !s.unordered && order != DayFirst {
			continue
		}
		if e.Zone != nil {
			_, reason := canon.ParseTime(ordered.appendTo(make([]byte, 0, 32)), e.Zone)
			e.Repeats = e.Repeats || reason == record.RepeatedTime
		} else if ordered.clocksGoBack() {
			e.Night = time.Date(ordered.year, time.Month(ordered.month), ordered.day, s.hour, s.minute, s.second, atoi([]byte((string(s.fraction) + "000000000")[:9])), time.UTC)
		}
	}
}

func (e *Evidence) addNumber(text []byte, line int64) {
	e.numbers.Add(text, line)
	if e.Given == Excel {
		if s, ok := scanExcel(text); ok {
			e.noteRepeats(s)
		}
	}
	if s, ok := plausibleCompact(text); ok {
		e.noteRepeats(s)
		e.compact.Add(text, line)
		e.variedCompact = e.variedCompact || string(text) != e.compact.Text
	}
	if class := epochClass(text); class >= 0 {
		e.epoch[class].Add(text, line)
	}
}

// Zoneless reports whether any of the values, read by format, depends on a zone.
func (e *Evidence) Zoneless(format Format) bool {
	if format.isPattern() {
		return !strings.Contains(string(format), "%z") && (e.zoneless > 0 || e.Labels == nil)
	}
	return e.zoneless > 0 || e.numbers.Count > 0 && (format == Compact || format == Excel)
}

// ShortYears reports whether any year has only two digits.
func (e *Evidence) ShortYears() bool { return e.shortYears > 0 }

// Hints is what is known about a time field besides its values.
type Hints struct {
	Field string
	Order Format // of dates, if the file states one
	// Unit is the epoch unit that the user gave. Fallback is the unit for numbers whose magnitude
	// suggests none. Either may be empty.
	Unit, Fallback string
	// UnitFlag is the text before the unit in the flag that sets it, such as "--epoch-unit ".
	UnitFlag string
}

func (h Hints) unitWays(units ...string) (ways []doubt.Way) {
	flag, prefix, _ := strings.Cut(strings.TrimPrefix(h.UnitFlag, "--"), " ")
	for _, unit := range units {
		ways = append(ways, doubt.Set("read it as Unix time in "+unit, flag, prefix+unit))
	}
	return ways
}

// Decide returns the one format that the values allow. If they allow several, its error
// names a value and the flag that settles it.
func (e *Evidence) Decide(hints Hints) (Format, error) {
	switch {
	case e.unordered.Count > 0 && e.unordered.Count >= e.numbers.Count:
		return e.decideOrder(hints.Order)
	case e.numbers.Count == 0:
		return ISO, nil
	}
	format, err := e.decideNumbers(hints)
	if err != nil && e.ordered >= e.numbers.Count {
		return ISO, nil // A few stray numbers among dates do not make a file ambiguous.
	}
	return format, err
}

func (e *Evidence) decideNumbers(hints Hints) (Format, error) {
	name := strings.ToLower(hints.Field)
	switch mostlyCompact := e.compact.Count*2 > e.numbers.Count; {
	case profile.IsDWDTime(hints.Field):
		return Compact, nil
	case hints.Unit != "":
		return Epoch(hints.Unit), nil
	case !mostlyCompact || strings.Contains(name, "epoch") || strings.Contains(name, "unix"):
		return e.decideUnit(hints)
	case len(e.compact.Text) == 10 && !e.variedCompact:
		return "", doubt.Refuse(append(Ways(Compact), hints.unitWays("s")...), "the time %s may be YYYYMMDDHH or Unix seconds; give %ss, or read a file with --time-format compact", e.compact, hints.UnitFlag)
	}
	return Compact, nil
}

func (e *Evidence) decideUnit(hints Hints) (Format, error) {
	best := 0
	for class, w := range e.epoch {
		if w.Count > e.epoch[best].Count {
			best = class
		}
	}
	if e.epoch[best].Count == 0 {
		if hints.Fallback != "" {
			return Epoch(hints.Fallback), nil
		}
		return "", doubt.Refuse(append(Ways(Excel), hints.unitWays(epochUnits...)...), "the time %s is a number whose unit its size does not tell; give %[2]ss, %[2]sms, %[2]sus or %[2]sns, or read a file of spreadsheet dates with --time-format excel",
			e.numbers, hints.UnitFlag)
	}
	// Values in a finer unit would be rejected for their year. Values in a coarser unit would be
	// accepted as times in 1970, so refuse them here.
	for class, w := range e.epoch[:best] {
		if w.Count > 0 {
			return "", doubt.Refuse(hints.unitWays(epochUnits[best]), "the time %s looks like Unix time in %s, but %s in %s; separate those records, or give %s%s",
				e.epoch[best], epochUnits[best], w, epochUnits[class], hints.UnitFlag, epochUnits[best])
		}
	}
	return Epoch(epochUnits[best]), nil
}
