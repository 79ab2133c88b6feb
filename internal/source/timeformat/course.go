package timeformat

import (
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// course follows a file's dates as they read in one way. Readings mostly go on from day to day, so the
// way in which they leap less often is the likelier one.
type course struct {
	last       stamp
	leaps      int64 // the steps of over ten days
	years      int64 // the steps into another year
	joins      int64 // the other steps, if they pass between a day up to 12 and a later one
	impossible int64
}

func (c *course) add(s stamp) {
	if c.last.month != 0 {
		days := ((s.year-c.last.year)*12+s.month-c.last.month)*31 + s.day - c.last.day
		if max(days, -days) > 10 {
			c.leaps++
		} else if (s.day > 12) != (c.last.day > 12) {
			c.joins++
		}
		if s.year != c.last.year {
			c.years++
		}
	}
	c.last = stamp{year: s.year, month: s.month, day: s.day}
}

// follow adds a date to the course of each order, and to that with day and month swapped where they can be.
func (e *Evidence) follow(s stamp) {
	last := e.last
	if e.last = (stamp{year: s.year, month: s.month, day: s.day, hour: s.hour}); s.day == last.day && s.month == last.month && s.year == last.year {
		e.withinDays = e.withinDays || s.hour != last.hour
		return
	}
	for i, order := range dateOrders {
		read, ok := s, true
		if s.unordered {
			read, ok = s.inOrder(order)
		}
		if !ok || !read.isDate() {
			e.courses[i].impossible++
			continue
		}
		if e.courses[i].add(read); read.day <= 12 {
			read.day, read.month = read.month, read.day
		}
		e.swapped[i].add(read)
	}
}

// OrderDoubts returns the doubt about reading the dates by format, if their course speaks against it.
// settled says that a flag or the header gives that order.
func (e *Evidence) OrderDoubts(format Format, settled bool, now time.Time) []doubt.Doubt {
	at := max(slices.Index(dateOrders[:], format), 0)
	read, swapped, yearFirst := &e.courses[at], &e.swapped[at], &e.courses[2]
	open := format.OrdersDates() && !settled
	// The day changes more often than the year. If that does not tell, the more recent year is the likelier.
	isRecent := yearFirst.last.year <= now.Year() && (yearFirst.last.year > read.last.year || read.last.year > now.Year())
	var d doubt.Doubt
	switch {
	case open && e.Allows(YearFirst) && (yearFirst.years < read.years || yearFirst.years == read.years && isRecent):
		d = doubt.New(doubt.DateOrder, Ways(YearFirst, format), "the date %s was read as %s, but it may begin with its year", e.unordered, format)
	case swapped.leaps*2 >= read.leaps:
		return nil
	case open && e.Allows(DayFirst) && e.Allows(MonthFirst):
		d = doubt.New(doubt.DateOrder, Ways(MonthFirst, DayFirst), "its dates, such as %s, were read day first and so lie months apart, but month first they lie days apart", e.unordered)
	case swapped.joins > 0 || !format.OrdersDates() && e.withinDays && read.leaps > 1:
		d = doubt.New(doubt.DateOrder, nil, "its dates make %s of weeks or months, and only %d if day and month are swapped in those that allow it. "+
			"A spreadsheet with other regional settings damages dates so, and no flag undoes that; export the file again from its source", text.Count(read.leaps, "leap"), swapped.leaps)
	default:
		return nil
	}
	return []doubt.Doubt{d}
}
