package file

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

func validSeparator(s string) bool {
	return len(s) == 1 && s[0] < utf8.RuneSelf && !strings.ContainsAny(s, "\"\r\n") && !unicode.IsLetter(rune(s[0])) && !unicode.IsDigit(rune(s[0]))
}

// rowParser parses RFC 4180 rows with any separator, any line end, and padding around cells. The
// separator " " stands for any run of spaces and tabs. encoding/csv does not fit: it supports
// neither bare CR nor padded quotes, and it cannot limit a row's size or return its bytes.
type rowParser struct {
	separator byte
	cells     [][]byte
}

func (p *rowParser) isPadding(c byte) bool {
	return c == ' ' || c == '\t' && p.separator != '\t'
}

func (p *rowParser) skipPadding(data []byte, i int) int {
	for i < len(data) && p.isPadding(data[i]) {
		i++
	}
	return i
}

func (p *rowParser) endsCell(c byte) bool {
	return c == p.separator || c == '\n' || c == '\r' || c == '\t' && p.separator == ' '
}

// cell finds the cell at or after i. It returns the cell's text with any quotes, and the index of
// the byte that ends it. It fails on a quote that is not closed, or that is followed by more text.
func (p *rowParser) cell(data []byte, i int) (text []byte, end int, ok bool) {
	start := p.skipPadding(data, i)
	if start == len(data) || data[start] != '"' {
		for end = start; end < len(data) && !p.endsCell(data[end]); {
			end++
		}
		return data[start:end], end, true
	}
	for end = start + 1; ; end++ {
		n := bytes.IndexByte(data[end:], '"')
		if n < 0 {
			return nil, len(data), false
		}
		if end += n + 1; end == len(data) || data[end] != '"' {
			break
		}
	}
	text = data[start:end]
	if p.separator != ' ' {
		end = p.skipPadding(data, end)
	}
	return text, end, end == len(data) || p.endsCell(data[end])
}

// split finds the end of the first row. A row spans lines only inside well-formed quotes, so a
// stray quote spoils one row and not all that follow.
func (p *rowParser) split(data []byte, atEOF bool) extent {
	line := splitLine(data, atEOF)
	if bytes.IndexByte(data[:line.length], '"') < 0 {
		return line
	}
	for i := 0; ; {
		_, end, ok := p.cell(data, i)
		switch {
		case end == len(data) && !atEOF:
			return extent{}
		case !ok:
			return line
		case end == len(data) || data[end] == '\n' || data[end] == '\r':
			c := extentAt(data, end, atEOF)
			if c.length > line.length {
				row := data[:c.length]
				c.breaks += bytes.Count(row, []byte("\n")) + bytes.Count(row, []byte("\r")) - bytes.Count(row, []byte("\r\n"))
			}
			return c
		}
		i = end + 1
	}
}

// parse returns a row's cells, unquoted and trimmed. They are valid until the next call. It fails
// on bad quotes. Past maxColumns, it keeps only the first nonempty cell.
func (p *rowParser) parse(row []byte) ([][]byte, bool) {
	row = bytes.TrimPrefix(row, byteOrderMark)
	p.cells = p.cells[:0]
	for i := 0; i <= len(row); {
		text, end, ok := p.cell(row, i)
		if !ok {
			return nil, false
		}
		if text = unquote(text); len(p.cells) < maxColumns || len(text) > 0 && len(p.cells) == maxColumns {
			p.cells = append(p.cells, text)
		}
		i = end + 1
	}
	return p.cells, true
}

func unquote(text []byte) []byte {
	if len(text) > 0 && text[0] == '"' {
		if text = text[1 : len(text)-1]; bytes.ContainsAny(text, "\"\r") {
			text = []byte(quotedEscapes.Replace(string(text)))
		}
	}
	text = bytes.Trim(bytes.TrimSpace(text), "\x00\x1a")
	if len(text) >= 3 && text[0] == '=' && text[1] == '"' && text[len(text)-1] == '"' { // Exports write ="007" so that Excel keeps the zeros.
		return text[2 : len(text)-1]
	}
	return text
}

var quotedEscapes = strings.NewReplacer(`""`, `"`, "\r\n", "\n", "\r", "\n")

// filled returns cells without the empty ones at the end.
func filled(cells [][]byte) [][]byte {
	for len(cells) > 0 && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// columnKey returns the key of a column in records.
func columnKey(columns []string, i int) string {
	if columns[i] == "" {
		return "column" + strconv.Itoa(i+1)
	}
	return columns[i]
}

// rowConverter makes a JSON object of each row.
type rowConverter struct {
	rowParser
	columns []string
	keys    [][]byte // each quoted, with its colon
	marks   []byte   // the decimal mark of each column

	stationAt    int // -1 if no column has it
	stationKey   []byte
	stationValue []byte // for rows that have none
	timeAt       []int
	timeKey      []byte
	times        *timeRewriter
	texts        [][]byte
}

func newRowConverter(r *Reading, station, time profile.Path, parts []profile.Path, times *timeRewriter) (*rowConverter, error) {
	key := func(name string) []byte { return append(appendString(nil, []byte(name)), ':') }
	c := &rowConverter{
		rowParser: rowParser{separator: r.Separator[0]}, columns: r.Columns, marks: bytes.Repeat([]byte("."), len(r.Columns)),
		stationAt: -1, times: times,
	}
	var names []string
	for i := range r.Columns {
		names = append(names, columnKey(r.Columns, i))
		c.keys = append(c.keys, key(names[i]))
	}
	for _, i := range r.DecimalComma {
		c.marks[i] = ','
	}
	if r.AsMessages() {
		return c, nil
	}
	c.stationAt, c.stationKey, c.timeKey = slices.Index(names, station[0]), key(station[0]), key(time[0])
	if r.Station != "" {
		c.stationValue = appendStation(nil, []byte(r.Station))
	}
	for _, part := range parts {
		i := slices.Index(names, part[0])
		if i < 0 {
			return nil, fmt.Errorf("no column is called %q", part)
		}
		c.timeAt = append(c.timeAt, i)
	}
	return c, nil
}

// isHeader reports whether cells repeat the header, which happens in concatenated files.
func (c *rowConverter) isHeader(cells [][]byte) bool {
	return slices.EqualFunc(filled(cells), c.columns, func(cell []byte, name string) bool { return strings.EqualFold(string(cell), name) })
}

func (c *rowConverter) fits(cells [][]byte) bool {
	return len(cells) >= len(c.columns) && len(filled(cells)) <= len(c.columns)
}

// timeTexts returns the cells that hold the time. The row must have passed fits.
func (c *rowConverter) timeTexts(cells [][]byte) [][]byte {
	c.texts = c.texts[:0]
	for _, i := range c.timeAt {
		c.texts = append(c.texts, timeCell(cells[i]))
	}
	return c.texts
}

func (c *rowConverter) convert(dst, row []byte) ([]byte, record.Reason) {
	cells, ok := c.parse(row)
	switch {
	case ok && (len(filled(cells)) == 0 || c.isHeader(cells)):
		return dst, ""
	case !utf8.Valid(row):
		return dst, record.InvalidUTF8
	case !ok || !c.fits(cells):
		return dst, record.BadRow
	}
	start := len(dst)
	dst = append(dst, '{')
	if c.stationAt >= 0 && !isMissing(cells[c.stationAt]) {
		dst = append(appendStation(append(dst, c.stationKey...), cells[c.stationAt]), ',')
	} else if c.stationValue != nil {
		dst = append(append(append(dst, c.stationKey...), c.stationValue...), ',')
	}
	if c.times != nil {
		var reason record.Reason
		if dst, reason = c.times.append(append(dst, c.timeKey...), c.timeTexts(cells)); reason != "" {
			return dst[:start], reason
		}
		dst = append(dst, ',')
	}
	for i, name := range c.columns {
		if i != c.stationAt && !slices.Contains(c.timeAt, i) && (name != "" || len(cells[i]) > 0) {
			dst = append(appendCell(append(dst, c.keys[i]...), cells[i], c.marks[i]), ',')
		}
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '}'), ""
}
