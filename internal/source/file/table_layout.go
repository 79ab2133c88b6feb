package file

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// headRows is the number of nonempty rows that are searched for the header.
const headRows = 600

const usualSeparators = "\t;,|"

// headRow is a row near the start of a file.
type headRow struct {
	cells []string // without empty ones at the end
	width int      // the number of cells, including those empty ones
	end   int64
	line  int64
	// timed and numeric report whether any cell is a time or a number.
	timed, numeric bool
}

// layout is one guess at a table's separator and header.
type layout struct {
	separator byte
	rows      []headRow
	header    int
	// score ranks layouts. Its elements are, most important first: whether any data fits the
	// header, whether the header names a time, how many rows fit, whether it names a station, and
	// how many names it has.
	score [5]int
}

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=(.)"?[\r\n]`)

// sniffTable finds the separator, the header and the first data row.
func (s *sniffer) sniffTable(head []byte, complete bool) (isTable bool, err error) {
	separators := usualSeparators
	if m := separatorLine.FindSubmatch(head); m != nil && validSeparator(string(m[1])) {
		separators = string(m[1])
	}
	if s.options.Separator != "" {
		separators = s.options.separator()
	}
	var best layout
	for i := range len(separators) {
		if l := s.bestLayout(head, complete, separators[i]); slices.Compare(l.score[:], best.score[:]) > 0 {
			best = l
		}
	}
	if best.score[0] == 0 && len(separators) > 1 { // Any text has spaces, so a third of the rows must fit.
		if l := s.bestLayout(head, complete, ' '); l.score[0] > 0 && l.score[2]*3 >= len(l.rows) {
			best = l
		}
	}
	if best.rows == nil {
		return false, nil
	}
	s.reading.Form, s.reading.Separator = Table, string(best.separator)
	if len(s.options.Columns) > 0 {
		return true, s.setColumns(s.options.Columns)
	}
	return true, s.takeLayout(best)
}

func (s *sniffer) bestLayout(head []byte, complete bool, separator byte) (best layout) {
	rows := s.splitHead(head, complete, separator)
	if len(s.options.Columns) > 0 {
		header := headRow{cells: s.options.Columns}
		return layout{separator: separator, rows: rows, score: s.score(header, rows)}
	}
	for i, row := range rows {
		if len(row.cells) < 2 || row.timed || s.options.HeaderLine != 0 && s.options.HeaderLine != row.line {
			continue
		}
		score := s.score(row, rows[i+1:])
		named := score[1]+score[3] > 0 || s.options.HeaderLine != 0
		if (named || !row.numeric) && slices.Compare(score[:], best.score[:]) > 0 && (named || score[0] > 0 || i == 0 && len(rows) > 1 && row.holds(rows[1])) {
			best = layout{separator, rows, i, score}
		}
	}
	return best
}

// columnWays returns the way to name the columns of a table that begins with a record.
func (s *sniffer) columnWays(head []byte, complete bool) []doubt.Way {
	for _, separator := range []byte(cmp.Or(s.options.separator(), usualSeparators)) {
		if rows := s.splitHead(head, complete, separator); len(rows) > 0 && rows[0].timed && rows[0].width <= maxColumns {
			var names []string
			for i := range rows[0].width {
				names = append(names, fmt.Sprint("field", i+1))
			}
			return []doubt.Way{doubt.Set("name its columns; put names of your own there", "columns", names...)}
		}
	}
	return nil
}

// holds reports whether a header has a name for each cell of data.
func (row headRow) holds(data headRow) bool {
	return data.width >= len(row.cells) && len(data.cells) <= len(row.cells)
}

func (s *sniffer) score(header headRow, below []headRow) (score [5]int) {
	for _, row := range below {
		if (row.timed || row.numeric) && header.holds(row) {
			score[0], score[2] = 1, score[2]+1
		}
	}
	for _, name := range header.cells[:min(len(header.cells), 100)] {
		if name != "" {
			score[4]++
		}
		if detect.IsTimeName(name) || name != "" && strings.EqualFold(name, s.timeField()) {
			score[1] = 1
		}
		if detect.IsStationName(name) {
			score[3] = 1
		}
	}
	if score[1] > 0 && len(below) > 0 && below[0].timed && len(below[0].cells) <= len(header.cells) { // All rows may be short.
		score[0] = 1
	}
	return score
}

func (s *sniffer) splitHead(head []byte, complete bool, separator byte) (rows []headRow) {
	parser := rowParser{separator: separator}
	position, line := s.reading.Start, int64(1)
	for len(head) > 0 && len(rows) < headRows {
		c := parser.split(head, complete)
		if c.next == 0 {
			break
		}
		if cells, _ := parser.parse(head[:c.length]); len(filled(cells)) > 0 {
			row := headRow{width: len(cells), end: position + int64(c.next), line: line}
			for _, cell := range filled(cells) {
				_, isNumber := appendQuantity(nil, cell, ',')
				row.numeric = row.numeric || isNumber
				row.timed = row.timed || len(cells) > 1 && timeformat.ShapeOf(cell) > timeformat.Clock
				row.cells = append(row.cells, string(cell))
			}
			rows = append(rows, row)
		}
		head, position, line = head[c.next:], position+int64(c.next), line+int64(c.breaks)
	}
	return rows
}

func (s *sniffer) takeLayout(l layout) error {
	rows, header := l.rows, l.rows[l.header]
	names, above := header.cells, rows[:l.header]
	if isPOI(rows) {
		names, above = poiNames(rows), nil
		header, l.header = rows[2], 2
		s.metadata.station, s.metadata.zone = rows[1].cells[0], "UTC"
	}
	last := header
	for _, row := range rows[l.header+1 : min(l.header+3, len(rows))] {
		if row.timed || row.numeric || !slices.ContainsFunc(rows[l.header:], func(r headRow) bool { return r.timed || r.numeric && row.units()*2 >= len(row.cells) }) {
			break
		}
		last, s.units = row, append(s.units, row) // units, or the names in another language
	}
	if row := dataAbove(above, len(names)); row != nil {
		return fault.Usagef("line %d looks like data, but lies above the header on line %d; save each table in a file of its own, or name the columns with --columns", row.line, header.line)
	}
	if !isPOI(rows) && s.options.HeaderLine == 0 {
		s.checkHeaderRow(header, above, l.score[1] > 0)
	}
	s.reading.Start, s.titles = last.end, above
	s.metadata.addRows(above)
	if last.line > 1 {
		s.detected("the header is on line %d, and the records begin after line %d", header.line, last.line)
	}
	return s.setColumns(names)
}

var unitName = regexp.MustCompile(`^(?i:[(\[].*[)\]]|°.*|%.*|deg ?[a-z]?|grad.*|[kmµuhdc]?(?:pa|m|w|wh|v|a|g|l|s|bar|hz)(?:/.*)?|ppm|ppb|mph|kn|kt|lux|in|ft|-+|utc|\d+[sdn]|[ymd]+[-./][ymd]+[-./].*)$`)

// units counts the cells that look like units.
func (row headRow) units() (n int) {
	for _, cell := range row.cells {
		if unitName.MatchString(cell) {
			n++
		}
	}
	return n
}

// names counts the different texts in the row.
func (row headRow) names() int {
	return len(slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(row.cells))), func(cell string) bool { return cell == "" }))
}

// checkHeaderRow doubts a header that is mostly units, below a row of names. It also doubts one that
// may be a device's name, above a row that is passed over as units but has none.
func (s *sniffer) checkHeaderRow(header headRow, above []headRow, namesTime bool) {
	propose := func(rival headRow, why string) {
		way := doubt.Set(fmt.Sprintf("take the names from line %d", rival.line), "header-line", strconv.FormatInt(rival.line, 10))
		s.doubtf(doubt.Header, []doubt.Way{way}, "line %d was taken as the header, but %s, %.200s; line %d has %.200s",
			header.line, why, fmt.Sprintf("%q", header.cells), rival.line, fmt.Sprintf("%q", rival.cells))
	}
	if n := len(above); n > 0 {
		rival := above[n-1]
		if len(rival.cells) == len(header.cells) && !rival.numeric && !rival.timed && header.units()*2 >= len(header.cells) && header.units() > rival.units()+1 {
			propose(rival, "it looks like units")
			return
		}
	}
	for _, rival := range s.units {
		if len(rival.cells) >= len(header.cells) && rival.units()*4 <= rival.names() && rival.names() > 1 && (!namesTime || header.names() < len(header.cells) && rival.names() >= header.names()) {
			propose(rival, "it may name a device")
			return
		}
	}
}

// dataAbove returns the first of the rows above a header that looks like a record, or nil. Title
// rows may contain a date or two.
func dataAbove(above []headRow, columns int) *headRow {
	data := slices.DeleteFunc(slices.Clone(above), func(row headRow) bool { return !row.timed || !row.numeric })
	if len(data) > 2 || columns > 2 && slices.ContainsFunc(data, func(row headRow) bool { return len(row.cells) == columns }) {
		return &data[0]
	}
	return nil
}

func poiNames(rows []headRow) []string {
	return slices.Concat([]string{"date", "time"}, rows[0].cells[2:])
}

// isPOI recognizes DWD's current-weather reports. Their three header rows hold English names, the
// station and units, and German names.
func isPOI(rows []headRow) bool {
	return len(rows) >= 3 && len(rows[0].cells) > 2 && rows[0].cells[0] == "surface observations" && rows[2].cells[0] == "Datum"
}

// repeatSuffix matches what setColumns adds to a repeated name.
var repeatSuffix = regexp.MustCompile(`^_\d+$`)

// setColumns turns column names into keys. It adopts the letter case of the profile's fields, and
// adds a number to repeated names.
func (s *sniffer) setColumns(names []string) error {
	if len(names) > maxColumns || len(strings.Join(names, "")) > maxHeaderBytes {
		return fault.Usagef("its header has over %d columns or %d KiB; leave out the columns that are not needed", maxColumns, maxHeaderBytes>>10)
	}
	known := s.knownKeys()
	columns := make([]string, len(names))
	taken := map[string]bool{}
	for i, name := range names {
		if i == 0 && len(name) > 1 && name[0] == '#' {
			name = strings.TrimSpace(name[1:])
		}
		if !utf8.ValidString(name) {
			return fault.Usagef("its header is not %s; name its encoding with --encoding", s.reading.Encoding)
		}
		name = norm.NFC.String(name)
		if k := slices.IndexFunc(known, func(key string) bool { return strings.EqualFold(key, name) }); k >= 0 && !slices.Contains(names, known[k]) {
			name = known[k]
		}
		columns[i] = name
		if name != "" && taken[name] {
			for n := 2; taken[columns[i]] || slices.Contains(names, columns[i]); n++ {
				columns[i] = fmt.Sprintf("%s_%d", name, n)
			}
			s.noticef("Two columns are called %.80q; column %d becomes %.80q.", name, i+1, columns[i])
		}
		taken[columns[i]] = true
	}
	s.reading.Columns = columns
	return nil
}

// knownKeys returns the top-level fields that the profile or the flags name.
func (s *sniffer) knownKeys() (keys []string) {
	fields := slices.Concat([]string{s.stationField(), s.timeField()}, s.options.Given.Aggregate, s.options.Given.Drop)
	if p := s.options.Profile; p != nil {
		fields = slices.Concat(fields, p.Aggregate, p.Drop)
	}
	for _, field := range fields {
		if path, err := profile.ParsePath(field); err == nil && len(path) == 1 {
			keys = append(keys, path[0])
		}
	}
	return keys
}
