package file

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strconv"
	"unicode"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// maxNoteBytes is how much of the text below a header is searched for what it says about the records.
const maxNoteBytes = 64 << 10

// columnSurvey counts a column's cells by the decimal mark that they could have.
type columnSurvey struct {
	plain        int64
	point, comma doubt.Example
	either       doubt.Example // 1.234 and 1,234
	others       doubt.Example
}

// tableSurvey scans a whole table for what its first rows cannot show: decimal marks, the time
// format and a footer.
type tableSurvey struct {
	*sniffer
	rows      *rowConverter
	columns   []columnSurvey
	missing   []string
	last      [][]byte // the cells of the last data row
	footer    frame    // the first row after last, if all rows from it on look like a footer
	number    []byte
	units     []string // of each column
	short     shortRows
	noteBytes int
	// Since the last record: whether the header was repeated, and the rows that the file's head lacks.
	repeats bool
	unlike  doubt.Example
}

func (s *sniffer) surveyTable(ctx context.Context) error {
	s.reading.MinCells = 0
	c, err := newRecordConverter(&s.reading)
	if err != nil {
		return err
	}
	t := tableSurvey{sniffer: s, rows: c.(*rowConverter), columns: make([]columnSurvey, len(s.reading.Columns)), missing: s.options.Given.Missing}
	if s.options.Profile != nil {
		t.missing = s.options.Profile.Missing
	}
	t.last, t.short = make([][]byte, len(t.columns)), newShortRows(len(t.columns))
	for i := range t.columns {
		t.units = append(t.units, s.reading.Units[s.reading.columnPath(i)])
	}
	if err := s.file.walk(ctx, &s.reading, t.addRow); err != nil {
		return err
	}
	if t.footer.position > s.reading.Start {
		s.reading.End = t.footer.position
		s.noticef("From line %d on is a footer, not records: %.60q.", t.footer.line, t.footer.text)
	}
	t.settleShortRows()
	t.checkSplitNumbers()
	return t.chooseMarks()
}

func (t *tableSurvey) addRow(f frame) error {
	cells, ok := t.rows.parse(f.text)
	t.checkJoin(cells, f)
	switch {
	case ok && (len(filled(cells)) == 0 || t.rows.isHeader(cells)):
		return nil
	case t.reading.AsMessages(): // Only a time column tells a footer or a header from a record.
	case t.isOtherHeader(cells):
		return fault.Usagef("another table begins on line %d; save each table in a file of its own", f.line)
	case ok && t.isFooter(cells):
		if t.noteBytes += len(f.text); t.noteBytes <= maxNoteBytes {
			t.metadata.addNote(string(f.text))
		}
		if t.footer.line == 0 {
			t.footer = frame{text: bytes.Clone(f.text), line: f.line, position: f.position}
		}
		return nil
	}
	t.footer = frame{}
	switch {
	case ok && t.rows.fits(cells):
		t.short.addFull(cells, f.line)
	case ok && !f.open && !t.options.WholeRows && (t.rows.isShortRecord(cells) || t.continuesStation(cells)):
		t.short.add(cells, f.line)
		cells = t.rows.padded()
	default:
		return nil
	}
	texts := t.rows.timeTexts(cells)
	if len(texts) > 0 && t.options.TimeFormat == "" && isShortened(texts[0]) {
		return fault.Usagef("the time %.40q (line %d) may have lost digits, as long numbers do in spreadsheets; export that column as text, or if it is exact give --time-format", texts[0], f.line)
	}
	t.addRecord(texts, t.rows.field, f.line)
	for i := range t.columns {
		t.last[i] = append(t.last[i][:0], cells[i]...)
		if i != t.rows.stationAt && !slices.Contains(t.rows.timeAt, i) && !isMissing(cells[i]) {
			cell := cells[i]
			if t.units[i] != "" {
				cell = withoutUnit(cell, t.units[i])
			}
			t.addCell(&t.columns[i], cell, f.line)
		}
	}
	return nil
}

// checkJoin doubts a header that is repeated with other title rows or units. The file then joins
// several exports, and only the first says whose the records are, in which zone and in which units.
func (t *tableSurvey) checkJoin(cells [][]byte, f frame) {
	switch {
	case len(t.titles)+len(t.sniffer.units) == 0 || len(filled(cells)) == 0 || t.reading.AsMessages():
	case t.rows.isHeader(cells):
		t.repeats = true
	case t.rows.hasTimeAndValue(cells) || t.rows.isShortRecord(cells):
		if t.repeats && t.unlike.Count > 0 && !t.doubts.Has(doubt.Header) {
			t.doubtf(doubt.Header, nil, "its header is repeated beside %s, but every record would get the station, the zone and the units of the first header; save each part in a file of its own", t.unlike)
		}
		t.repeats, t.unlike = false, doubt.Example{}
	case !t.isInHead(cells) && !summaryWord.Match(cells[0]):
		t.unlike.Add(f.text, f.line)
	}
}

// isInHead reports whether cells repeat a title row or a row of units.
func (t *tableSurvey) isInHead(cells [][]byte) bool {
	same := func(row headRow) bool {
		return slices.EqualFunc(filled(cells), row.cells, func(cell []byte, text string) bool { return string(cell) == text })
	}
	return slices.ContainsFunc(t.titles, same) || slices.ContainsFunc(t.sniffer.units, same)
}

var scientific = regexp.MustCompile(`^\d\.?(\d*)[eE]\+?(\d+)$`)

// isShortened recognizes a number such as 1.7051E+09, which has lost its last digits.
func isShortened(number []byte) bool {
	if !bytes.ContainsAny(number, "eE") {
		return false
	}
	m := scientific.FindSubmatch(number)
	if m == nil {
		return false
	}
	exponent, err := strconv.Atoi(string(m[2]))
	return err != nil || exponent > len(m[1])
}

func (c *rowConverter) hasTime(cells [][]byte) bool {
	return len(cells) >= len(c.columns) && c.fits(cells) && bytes.ContainsAny(cells[c.timeAt[0]], "0123456789")
}

// hasTimeAndValue reports whether a row may be a record under any time format. No footer has such a row.
func (c *rowConverter) hasTimeAndValue(cells [][]byte) bool {
	first := slices.IndexFunc(cells, func(cell []byte) bool { return len(cell) > 0 })
	return len(filled(cells)) > first+1 && c.hasTime(cells)
}

func (t *tableSurvey) isOtherHeader(cells [][]byte) bool {
	if t.rows.hasTime(cells) || len(filled(cells)) < 2 || t.isInHead(cells) {
		return false
	}
	return !slices.ContainsFunc(cells, isValue) && slices.ContainsFunc(cells, func(cell []byte) bool { return detect.IsTimeName(string(cell)) })
}

func isValue(cell []byte) bool {
	_, isNumber := appendQuantity(nil, cell, ',')
	return isNumber || timeformat.ShapeOf(cell) != timeformat.Other
}

var summaryWord = regexp.MustCompile(`(?i)^(?:grand )?(?:totals?|sum|summe|gesamt|mean|average|avg|mittel(?:wert)?|min(?:imum)?|max(?:imum)?|count)\b`)

// isFooter reports whether a row looks like a footer. In doubt it returns false, because a footer
// that is read as a record is only kept as a reject.
func (t *tableSurvey) isFooter(cells [][]byte) bool {
	first := slices.IndexFunc(cells, func(cell []byte) bool { return len(cell) > 0 })
	switch {
	case t.rows.hasTimeAndValue(cells) || t.rows.isShortRecord(cells):
		return false
	case first < len(t.last) && bytes.HasPrefix(t.last[first], cells[first]):
		return false
	case summaryWord.Match(cells[first]):
		return true
	case isValue(cells[first]) || len(filled(cells)) > len(t.columns) && slices.ContainsFunc(cells, isValue):
		return false
	case len(filled(cells)) == first+1:
		return bytes.ContainsFunc(cells[first], unicode.IsLetter) || countDigits(cells[first]) == 0
	}
	return !slices.ContainsFunc(cells, isValue) || bytes.ContainsRune(cells[first], ':')
}

func (t *tableSurvey) addCell(c *columnSurvey, cell []byte, line int64) {
	var asPoint, asComma bool
	t.number, asPoint = appendNumber(t.number[:0], cell, '.')
	hasPoint, hasComma := bytes.IndexByte(cell, '.') >= 0, bytes.IndexByte(cell, ',') >= 0
	if hasPoint || hasComma {
		t.number, asComma = appendNumber(t.number[:0], cell, ',')
	}
	switch {
	case asPoint && asComma:
		c.either.Add(cell, line)
	case asPoint && hasPoint:
		c.point.Add(cell, line)
	case asComma && hasComma:
		c.comma.Add(cell, line)
	case asPoint || countDigits(cell) == len(cell):
		c.plain++
	case !slices.Contains(t.missing, string(cell)):
		c.others.Add(cell, line)
	}
}

var remarkName = regexp.MustCompile(`(?i)^(?:notes?|comments?|remarks?|notiz(?:en)?|kommentare?|(?:be|an)merkung(?:en)?)$`)

// checkSplitNumbers doubts a table in which commas both separate cells and mark decimals. Its rows still fit the header
// if the last column is for remarks and has none, since the further cell lands there.
func (t *tableSurvey) checkSplitNumbers() {
	last := len(t.columns) - 1
	name, remarks := columnKey(t.reading.Columns, last), t.columns[last]
	hasDecimals := func(c columnSurvey) bool { return c.point.Count+c.comma.Count+c.either.Count > 0 }
	if t.reading.Separator == "," && remarkName.MatchString(name) && remarks.plain > remarks.others.Count && !slices.ContainsFunc(t.columns, hasDecimals) {
		t.doubtf(doubt.SplitNumber, nil, "%.80q holds mostly whole numbers, and no number has decimals, so a decimal comma may have been read as a separator; if so, save the file with semicolons between its cells", name)
	}
}

var paddedNumber = regexp.MustCompile(`^[+-]0\d\d`)

// chooseMarks chooses each column's decimal mark. If a column's own cells are ambiguous, the other
// columns decide.
func (t *tableSurvey) chooseMarks() error {
	var points, commas int64
	for _, c := range t.columns {
		points, commas = points+c.point.Count, commas+c.comma.Count
	}
	commaSeparated := t.reading.Separator == ","
	for i, c := range t.columns {
		name := columnKey(t.reading.Columns, i)
		var comma bool
		switch own := c.point.Count+c.comma.Count > 0; {
		case t.options.Decimal != "":
			comma = t.options.Decimal == "," || t.options.Decimal == "comma"
		case commaSeparated && paddedNumber.MatchString(c.comma.Text): // "+0108,1" is a value and a code.
		case c.either.Count == 0 || own && min(c.point.Count, c.comma.Count) == 0:
			comma = c.comma.Count > 0 && (!commaSeparated || commas > points)
		case !own && (points == 0) != (commas == 0):
			comma = commas > 0
		case own || !commaSeparated || commas > 0 || bytes.ContainsRune([]byte(c.either.Text), ','):
			ways := []doubt.Way{doubt.Set("read a point as the decimal mark", "decimal", "point"), doubt.Set("read a comma as the decimal mark", "decimal", "comma")}
			return doubt.Refuse(ways, "%q in column %.80q (line %d) may have a decimal mark or a thousands separator, and the other numbers do not tell; give --decimal point or --decimal comma",
				c.either.Text, name, c.either.Line)
		}
		if comma && c.comma.Count+c.either.Count > 0 {
			t.reading.DecimalComma = append(t.reading.DecimalComma, i)
		} else if c.comma.Count > 0 {
			c.others = doubt.Example{Count: c.others.Count + c.comma.Count, Text: c.comma.Text, Line: c.comma.Line}
		}
		if numbers := c.plain + c.point.Count + c.comma.Count + c.either.Count; c.others.Count > 0 && numbers*4 >= c.others.Count {
			t.noticef("Column %.80q has %s that cannot be read as a number, such as %q (line %d). Such values stay text, and aggregates leave them out.",
				name, text.Count(c.others.Count, "value"), c.others.Text, c.others.Line)
		}
	}
	return nil
}
