package timeformat

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxText is longer than any real time, and bounds the work spent on other text.
const maxText = 96

// stamp holds the parts of a parsed time. They are not yet checked against the calendar.
type stamp struct {
	year, month, day     int
	hour, minute, second int
	fraction             []byte
	offset               []byte // Z or ±hh:mm; empty if the text has none
	hasHalfDay           bool   // AM or PM
	hasClock             bool
	// unordered is set for dates such as 01/02/2024, whose day and month may be swapped.
	unordered bool
	separator byte // between the date's numbers
	shortYear bool
}

// appendTo writes s as RFC 3339, in which 24:00 is the next day's 00:00.
func (s stamp) appendTo(dst []byte) []byte {
	if s.hour == 24 && s.minute == 0 && s.second == 0 && len(bytes.Trim(s.fraction, "0")) == 0 && s.isDate() {
		next := time.Date(s.year, time.Month(s.month), s.day+1, 0, 0, 0, 0, time.UTC)
		s.year, s.month, s.day, s.hour = next.Year(), int(next.Month()), next.Day(), 0
	}
	dst = strconv.AppendInt(dst, int64(s.year/1000), 10)
	dst = append(dst, digit(s.year/100), digit(s.year/10), digit(s.year))
	for i, n := range [...]int{s.month, s.day, s.hour, s.minute, s.second} {
		dst = append(dst, "--T::"[i], digit(n/10), digit(n))
	}
	if len(s.fraction) > 0 {
		dst = append(append(dst, '.'), s.fraction...)
	}
	return append(dst, s.offset...)
}

func digit(n int) byte { return '0' + byte(n%10) }

func (s stamp) isDate() bool {
	return s.month >= 1 && s.month <= 12 && time.Date(s.year, time.Month(s.month), s.day, 0, 0, 0, 0, time.UTC).Day() == s.day
}

func (s *stamp) setYear(digits []byte) {
	s.year = atoi(digits)
	if s.shortYear = len(digits) == 2; s.shortYear { // as in POSIX: 1969 to 2068
		s.year = 1969 + (s.year+31)%100
	}
}

// setHalfDay applies AM or PM, given by its first letter.
func (s *stamp) setHalfDay(letter byte) bool {
	if s.hour > 12 {
		return false
	}
	s.hour, s.hasHalfDay = s.hour%12, true
	if letter|0x20 == 'p' {
		s.hour += 12
	}
	return true
}

const weekday = `(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?`

var (
	numericDate = regexp.MustCompile(`^(\d{4}|\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d?)`)
	dayMonth    = regexp.MustCompile(weekday + `(\d\d?)\.?[ -]?([a-z]{3,9})\.?,?[ -]?(\d{4}|\d\d)`)
	monthDay    = regexp.MustCompile(weekday + `([a-z]{3,9})\.? +(\d\d?),? +(\d{4})`)
	clockShape  = regexp.MustCompile(`(?i)^(\d\d?)(?:[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)?|(\d\d)(?:(\d\d)(?:[.,](\d+))?)?)?(?:[ \x{202f}\x{a0}]?([ap])\.?m\.?)?(?: uhr)?`)
	offsetText  = regexp.MustCompile(`(?i)^ ?(?:(?:utc|gmt)?([+-])(\d\d?)(?::?(\d\d))?|z|utc|gmt)(?: utc|\[[\w/+-]+\])?`)
)

// scanCalendar parses a date in any usual format, with an optional time of day and offset.
func scanCalendar(text []byte) (s stamp, ok bool) {
	rest, ok := s.scanDate(text)
	if !ok || len(rest) == 0 {
		return s, ok
	}
	clock := bytes.TrimLeft(rest, "Tt _,")
	if len(clock) == len(rest) {
		return s, false
	}
	return s, s.scanClock(clock)
}

func (s *stamp) scanDate(text []byte) (rest []byte, ok bool) {
	switch {
	case fits(text, "0000-00-00"):
		s.year, s.month, s.day = atoi(text[:4]), atoi(text[5:7]), atoi(text[8:10])
		return text[10:], true
	case fits(text, "00000000T") || fits(text, "00000000 ") || fits(text, "00000000_"):
		s.year, s.month, s.day = atoi(text[:4]), atoi(text[4:6]), atoi(text[6:8])
		return text[8:], true
	}
	if m := numericDate.FindSubmatch(text); m != nil {
		year, day := m[1], m[4]
		if s.unordered = len(year) != 4; s.unordered {
			year, day = day, year
		}
		s.setYear(year)
		s.month, s.day, s.separator = atoi(m[3]), atoi(day), m[2][0]
		return text[len(m[0]):], len(year) > 1 && len(day) <= 2
	}
	m := dayMonth.FindSubmatch(text)
	if m == nil {
		if m = monthDay.FindSubmatch(text); m == nil {
			return nil, false
		}
		m[1], m[2] = m[2], m[1]
	}
	s.day, s.month = atoi(m[1]), monthNamed(m[2])
	s.setYear(m[3])
	return text[len(m[0]):], s.month != 0
}

// scanClock reads all of text as a time of day with an optional offset.
func (s *stamp) scanClock(text []byte) bool {
	s.hasClock = true
	if fits(text, "00:00:00") && (len(text) == 8 || string(text[8:]) == "Z") {
		s.hour, s.minute, s.second, s.offset = atoi(text[:2]), atoi(text[3:5]), atoi(text[6:8]), text[8:]
		return true
	}
	m := clockShape.FindSubmatch(text)
	if m == nil {
		return false
	}
	if m[5] != nil { // no colons
		m[2], m[3], m[4] = m[5], m[6], m[7]
	}
	s.hour, s.minute, s.second, s.fraction = atoi(m[1]), atoi(m[2]), atoi(m[3]), m[4]
	if m[8] != nil && !s.setHalfDay(m[8][0]) {
		return false
	}
	rest, _ := s.scanOffset(text[len(m[0]):])
	return len(rest) == 0
}

func (s *stamp) scanOffset(text []byte) (rest []byte, ok bool) {
	m := offsetText.FindSubmatch(text)
	if m == nil {
		return text, false
	}
	s.offset = []byte("Z")
	if m[1] != nil {
		hours, minutes := atoi(m[2]), atoi(m[3])
		s.offset = []byte{m[1][0], digit(hours / 10), digit(hours), ':', digit(minutes / 10), digit(minutes)}
	}
	return text[len(m[0]):], true
}

// monthNamed returns the month with this English name or abbreviation, or 0.
func monthNamed(name []byte) int {
	for month := time.January; month <= time.December; month++ {
		if full := month.String(); len(name) >= 3 && len(name) <= len(full) && strings.EqualFold(full[:len(name)], string(name)) {
			return int(month)
		}
	}
	return 0
}

// isCompact reports whether text has the shape YYYYMMDD[HH[MM[SS]]], or YYYYMMDDHH:MM as in DWD's
// solar data. It does not check that the date exists.
func isCompact(text []byte) bool {
	if len(text) == 13 {
		return fits(text, "0000000000:00")
	}
	return len(text) >= 8 && len(text) <= 14 && len(text)%2 == 0 && leadingDigits(text) == len(text)
}

func scanCompact(text []byte) (stamp, bool) {
	s := stamp{year: atoi(text[:4]), hasClock: len(text) > 8}
	text = text[4:]
	for _, field := range [...]*int{&s.month, &s.day, &s.hour, &s.minute, &s.second} {
		if text = bytes.TrimPrefix(text, []byte(":")); len(text) > 0 {
			*field, text = atoi(text[:2]), text[2:]
		}
	}
	return s, true
}

// scanExcel parses a spreadsheet's serial date. It rounds to a second, because such a number cannot
// represent most times exactly. It refuses days before March 1900, on which spreadsheets disagree.
func scanExcel(text []byte) (stamp, bool) {
	days, err := strconv.ParseFloat(string(text), 64)
	if err != nil || days < 61 || days > 2_958_000 {
		return stamp{}, false
	}
	const epochDay = 25569 // 1970-01-01
	t := time.Unix(int64(float64(days*86400)+0.5)-epochDay*86400, 0).UTC()
	return stamp{year: t.Year(), month: int(t.Month()), day: t.Day(), hour: t.Hour(), minute: t.Minute(), second: t.Second()}, true
}

// fits reports whether text begins with shape, in which 0 stands for any digit.
func fits(text []byte, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if text[i] != shape[i] && (shape[i] != '0' || text[i]-'0' > 9) {
			return false
		}
	}
	return true
}

func leadingDigits(text []byte) int {
	for i, c := range text {
		if c-'0' > 9 {
			return i
		}
	}
	return len(text)
}

func atoi(digits []byte) (n int) {
	for _, c := range digits {
		n = n*10 + int(c-'0')
	}
	return n
}

// withoutPointZero removes the ".0" that a column of floats adds to a time such as 2018092400.
func withoutPointZero(text []byte) []byte {
	if n := leadingDigits(text); n > 0 && fits(text[n:], ".0") && len(bytes.Trim(text[n+1:], "0")) == 0 {
		return text[:n]
	}
	return text
}

var jsonNumber = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$`)

func isNumber(text []byte) bool {
	n := leadingDigits(text)
	if n > 0 && n == len(text) {
		return n == 1 || text[0] != '0'
	}
	return !fits(text, "0000-") && jsonNumber.Match(text)
}
