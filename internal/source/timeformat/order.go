package timeformat

import (
	"regexp"
	"slices"

	"github.com/epochseal/epochseal/internal/source/doubt"
)

var dateOrders = [...]Format{DayFirst, MonthFirst, YearFirst}

var statedOrders = map[Format]*regexp.Regexp{
	DayFirst:   regexp.MustCompile(`(?i)\b(?:dd?|tt|jj)[-./]mm?[-./](?:yy|jj|aa)`),
	MonthFirst: regexp.MustCompile(`(?i)\bmm?[-./](?:dd?|tt)[-./](?:yy|jj)`),
	YearFirst:  regexp.MustCompile(`(?i)\b(?:yy|jj)[-./]mm?[-./](?:dd?|tt)\b`),
}

// StatedOrder returns the order of dates that a name such as "Date (MM/DD/YYYY)" states, or "".
func StatedOrder(name string) Format {
	for _, order := range dateOrders {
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

// Allows reports whether no date contradicts an order.
func (e *Evidence) Allows(order Format) bool {
	switch order {
	case DayFirst:
		return e.monthFirst.Count == 0
	case MonthFirst:
		return e.dayFirst.Count == 0
	}
	return order == YearFirst && e.courses[2].impossible == 0
}

func (e *Evidence) decideOrder(stated Format) (Format, error) {
	const settle = "give --time-format day-first or --time-format month-first"
	allowed := Ways(slices.DeleteFunc(slices.Clone(dateOrders[:]), func(order Format) bool { return !e.Allows(order) })...)
	switch {
	case e.Allows(stated):
		return stated, nil
	case e.threeShort.Count > 0:
		return "", doubt.Refuse(allowed, "the date %s may begin with its year, month or day; say which with --time-format", e.threeShort)
	case e.dayFirst.Count > 0 && e.monthFirst.Count > 0:
		return "", doubt.Refuse(append(Ways(DayFirst, MonthFirst), allowed...), "the date %s has its day first, but %s its month; %s, and the others are kept as rejects", e.dayFirst, e.monthFirst, settle)
	case e.monthFirst.Count > 0:
		return MonthFirst, nil
	case e.dayFirst.Count == 0 && e.undecided.Count > 0:
		return "", doubt.Refuse(allowed, "the date %s may have its day or its month first, and no other date tells; %s", e.undecided, settle)
	}
	return DayFirst, nil // Dates written with dots are day-first unless something says otherwise.
}
