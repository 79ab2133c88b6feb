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
	e.last = (stamp{year: s.year, month: s.month, day: s.day, hour: s.hour})
	if s.day == last.day && s.month == last.month && s.year == last.year {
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
		e.courses[i].add(read)
		if read.day <= 12 {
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

// clocks follows the times of day, for two spellings that read as other times than they mean.
type clocks struct {
	last      stamp
	length    int // the minutes from the last time to its offset, if that is read as a time of day
	steps     int64
	intervals doubt.Example // the steps that keep that length, as from 00:00-00:15 to 00:15-00:30
	wraps     doubt.Example // the steps from 12 o'clock to 1 within a day
	allDay    bool          // whether some hour is 0 or over 12
}

func (c *clocks) add(s stamp, text []byte, line int64) {
	const day = 24 * 60
	length := 0
	if fits(s.offset, "-00:00") {
		length = (atoi(s.offset[1:3])*60 + atoi(s.offset[4:]) - s.hour*60 - s.minute + day) % day
	}
	if c.last.hasClock && (s.hour != c.last.hour || s.minute != c.last.minute) {
		c.steps++
		if length > 0 && length == c.length {
			c.intervals.Add(text, line)
		}
		if c.last.hour == 12 && s.hour == 1 && s.day == c.last.day && s.month == c.last.month {
			c.wraps.Add(text, line)
		}
	}
	c.last, c.length, c.allDay = s, length, c.allDay || s.hour == 0 || s.hour > 12
}

// ClockDoubts returns the doubt about times of day that are not what they seem. No flag mends those.
func (e *Evidence) ClockDoubts() []doubt.Doubt {
	switch c := &e.clocks; {
	case c.intervals.Count*2 > c.steps:
		return []doubt.Doubt{doubt.New(doubt.UnusedClock, nil, "its times, such as %s, look like intervals, whose end was read as an offset from UTC; give the start a column of its own", c.intervals)}
	case c.wraps.Count > 0 && !c.allDay:
		return []doubt.Doubt{doubt.New(doubt.UnusedClock, nil, "its hours go from 12 back to 1, as at %s, and none is over 12; export it with AM and PM, or with a 24-hour clock", c.wraps)}
	}
	return nil
}
