package file

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// shortRows surveys the records that leave out their last cells.
type shortRows struct {
	doubt.Example
	fewest     int  // the cells of the shortest
	spelledOut bool // whether some record has an empty last cell
	// For each column, full has its cells in rows that lack none, and ending those with which a short row ends.
	full, ending []cellRange
	fullRows     int
}

// cellRange sums up some cells.
type cellRange struct {
	words, numbers  doubt.Example
	low, high       float64
	lowest, highest doubt.Example
}

func newShortRows(columns int) shortRows {
	return shortRows{fewest: columns, full: make([]cellRange, columns), ending: make([]cellRange, columns)}
}

func (c *cellRange) add(cell []byte, line int64) {
	number, isNumber := appendQuantity(nil, cell, '.')
	if !isNumber {
		number, isNumber = appendQuantity(nil, cell, ',')
	}
	if !isNumber {
		if !detect.IsPlaceholder(string(cell)) {
			c.words.Add(cell, line)
		}
		return
	}
	value, _ := strconv.ParseFloat(string(number), 64) // It is a JSON number.
	c.numbers.Add(cell, line)
	if c.numbers.Count == 1 || value < c.low {
		c.low, c.lowest = value, doubt.Example{Count: 1, Text: string(number), Line: line}
	}
	if c.numbers.Count == 1 || value > c.high {
		c.high, c.highest = value, doubt.Example{Count: 1, Text: string(number), Line: line}
	}
}

func (c *cellRange) distance(value float64) float64 { return max(c.low-value, value-c.high, 0) }

func (s *shortRows) addFull(cells [][]byte, line int64) {
	s.spelledOut = s.spelledOut || len(cells[len(s.full)-1]) == 0
	// Most files have no short row, so they pay only for their first rows.
	if s.fullRows++; !s.spelledOut && (s.fullRows <= detect.SampleSize || s.Count > 0) {
		for i := range s.full {
			s.full[i].add(cells[i], line)
		}
	}
}

func (s *shortRows) add(cells [][]byte, line int64) {
	s.Add(nil, line)
	s.fewest = min(s.fewest, len(cells))
	s.ending[len(cells)-1].add(cells[len(cells)-1], line)
}

// misplaced returns a short row's last cell that is unlike its column and like the table's last, or nil.
// Such a row lacks a cell in its middle.
func (s *shortRows) misplaced(column int) *doubt.Example {
	own, last, cells := &s.full[column], &s.full[len(s.full)-1], &s.ending[column]
	isFar := func(value float64) bool {
		return own.numbers.Count == 0 && own.words.Count > 0 || own.numbers.Count > 0 && own.distance(value) > max(own.high-own.low, 4*last.distance(value))
	}
	switch {
	case cells.words.Count > 0 && own.words.Count == 0 && own.numbers.Count > 0 && last.words.Count > 0:
		return &cells.words
	case cells.numbers.Count == 0 || last.numbers.Count == 0:
		return nil
	case isFar(cells.low):
		return &cells.lowest
	case isFar(cells.high):
		return &cells.highest
	}
	return nil
}

// settleShortRows lets the reading take the short rows. A program that writes an empty last cell does
// not leave it out elsewhere, so in such a file they are damaged.
func (t *tableSurvey) settleShortRows() {
	if t.short.Count == 0 || t.short.spelledOut {
		return
	}
	t.reading.MinCells = t.short.fewest
	t.noticef("It has %s without their last cells, such as line %d. Those cells are read as empty.", text.Count(t.short.Count, "row"), t.short.Line)
	for i, name := range t.rows.names {
		if cell := t.short.misplaced(i); cell != nil {
			t.doubtf(doubt.ShortRow, []doubt.Way{doubt.Set("keep the rows that lack cells as rejects", "whole-rows", "true")},
				"a short row ends in %s, which was read as %.80q but looks like %.80q, so it may lack a cell in its middle", cell, name, t.rows.names[len(t.rows.names)-1])
			return
		}
	}
}

// isShort reports whether a row lacks only cells after its station and its time. Where spaces separate
// cells, nothing shows which are lacking.
func (c *rowConverter) isShort(cells [][]byte) bool {
	if len(cells) < 2 || len(cells) >= len(c.columns) || c.separator == ' ' || c.stationAt >= len(cells) ||
		slices.ContainsFunc(c.timeAt, func(i int) bool { return i >= len(cells) }) {
		return false
	}
	if c.times == nil {
		return true
	}
	text := joinTime(nil, c.timeTexts(cells), c.times.format, c.times.halfDay)
	_, reason := c.times.parser.Parse(text)
	return reason == "" || timeformat.ShapeOf(text) > timeformat.Clock
}

// isShortRecord reports whether a short row has a value, as no title or footer with a date does.
func (c *rowConverter) isShortRecord(cells [][]byte) bool {
	if !c.isShort(cells) {
		return false
	}
	for i, cell := range cells {
		if i != c.stationAt && !slices.Contains(c.timeAt, i) && isValue(cell) {
			return true
		}
	}
	return false
}

// continuesStation reports whether a short row has the station of the last record, or needs none.
func (t *tableSurvey) continuesStation(cells [][]byte) bool {
	at := t.rows.stationAt
	return t.rows.isShort(cells) && (at >= 0 && bytes.Equal(cells[at], t.last[at]) || at < 0 && slices.Contains(t.rows.timeAt, 0))
}
