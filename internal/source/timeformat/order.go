package timeformat

import (
	"regexp"
	"time"

	"github.com/epochseal/epochseal/internal/source/doubt"
)

var statedOrders = map[Format]*regexp.Regexp{
	DayFirst:   regexp.MustCompile(`(?i)\b(?:dd?|tt|jj)[-./]mm?[-./](?:yy|jj|aa)`),
	MonthFirst: regexp.MustCompile(`(?i)\bmm?[-./](?:dd?|tt)[-./](?:yy|jj)`),
	YearFirst:  regexp.MustCompile(`(?i)\b(?:yy|jj)[-./]mm?[-./](?:dd?|tt)\b`),
}

// StatedOrder returns the order of dates that a name such as "Date (MM/DD/YYYY)" states, or "".
func StatedOrder(name string) Format {
	for _, order := range []Format{DayFirst, MonthFirst, YearFirst} {
		if statedOrders[order].MatchString(name) {
			return order
		}
	}
	return ""
}

// Ways returns the ways out that give these formats.
func Ways(formats ...Format) (ways []doubt.Way) {
	does := map[Format]string{
		DayFirst: "read the day first", MonthFirst: "read the month first", YearFirst: "read the year first",
		Compact: "read it as YYYYMMDDHH", Excel: "read it as a spreadsheet's date",
	}
	for _, f := range formats {
		ways = append(ways, doubt.Set(does[f], "time-format", string(f)))
	}
	return ways
}

// inOrder returns s, whose date has no order of its own, as it reads in the given one.
func (s stamp) inOrder(order Format) (_ stamp, ok bool) {
	switch order {
	case MonthFirst:
		s.day, s.month = s.month, s.day
	case YearFirst:
		s.year, s.day = 1969+(s.day+31)%100, s.year%100
		return s, s.shortYear
	}
	return s, order.OrdersDates()
}

// yearEvidence compares the two ends of dates such as 23.06.09, either of which may be the year.
type yearEvidence struct {
	first                     doubt.Example
	impossible                int64 // the dates that cannot begin with their year
	last                      stamp
	firstChanges, lastChanges int64
}

func (y *yearEvidence) add(s stamp, text []byte, line int64) {
	if turned, ok := s.inOrder(YearFirst); !ok || !turned.isDate() {
		y.impossible++
		return
	}
	if y.first.Add(text, line); y.first.Count > 1 {
		if s.day != y.last.day {
			y.firstChanges++
		}
		if s.year != y.last.year {
			y.lastChanges++
		}
	}
	y.last = stamp{year: s.year, month: s.month, day: s.day, shortYear: true}
}

// Allows reports whether no date contradicts an order.
func (e *Evidence) Allows(order Format) bool {
	switch order {
	case DayFirst:
		return e.monthFirst.Count == 0
	case MonthFirst:
		return e.dayFirst.Count == 0
	}
	return order == YearFirst && e.years.impossible == 0
}

// MayBeginWithYear returns a date that is likely to begin with its year, or "". The day changes more
// often than the year. If that does not tell, the reading that is more recent, yet not after now, is
// the likely one.
func (e *Evidence) MayBeginWithYear(now time.Time) string {
	y := &e.years
	turned, _ := y.last.inOrder(YearFirst)
	likelier := turned.year <= now.Year() && (turned.year > y.last.year || y.last.year > now.Year())
	if y.first.Count == 0 || y.impossible > 0 || y.lastChanges < y.firstChanges || y.lastChanges == y.firstChanges && !likelier {
		return ""
	}
	return y.first.String()
}

func (e *Evidence) decideOrder(stated Format) (Format, error) {
	const settle = "give --time-format day-first or --time-format month-first"
	orders := []Format{DayFirst, MonthFirst}
	if e.Allows(YearFirst) {
		orders = append(orders, YearFirst)
	}
	switch {
	case e.Allows(stated):
		return stated, nil
	case e.threeShort.Count > 0:
		var allowed []Format
		for _, order := range orders {
			if e.Allows(order) {
				allowed = append(allowed, order)
			}
		}
		return "", doubt.Refuse(Ways(allowed...), "the date %s may begin with its year, month or day; say which with --time-format", e.threeShort)
	case e.dayFirst.Count > 0 && e.monthFirst.Count > 0:
		return "", doubt.Refuse(Ways(orders...), "the date %s has its day first, but %s its month; %s, and the others are kept as rejects", e.dayFirst, e.monthFirst, settle)
	case e.monthFirst.Count > 0:
		return MonthFirst, nil
	case e.dayFirst.Count == 0 && e.undecided.Count > 0:
		return "", doubt.Refuse(Ways(orders...), "the date %s may have its day or its month first, and no other date tells; %s", e.undecided, settle)
	}
	return DayFirst, nil // Dates written with dots are day-first unless something says otherwise.
}
