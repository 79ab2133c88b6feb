// Package timeformat parses the time formats that files use, and infers a file's format from its
// values. Each time is rewritten as RFC 3339 and then parsed by package canon, so zones, clock
// changes and reject codes work as for any other record.
package timeformat

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Format is one of the names below, or a strftime pattern such as "%d.%m.%Y %H:%M".
type Format string

// The named formats. Each also accepts the times that ISO accepts.
const (
	ISO        Format = "iso" // the year comes first, or the month has a name
	DayFirst   Format = "day-first"
	MonthFirst Format = "month-first"
	YearFirst  Format = "year-first" // also if the year has two digits
	Compact    Format = "compact"    // YYYYMMDD[HH[MM[SS]]]
	Excel      Format = "excel"      // days since 1899-12-30
)

const epochPrefix = "epoch-"

var epochUnits = []string{"s", "ms", "us", "ns"}

// Epoch returns the format of numbers that count unit since 1970.
func Epoch(unit string) Format { return Format(epochPrefix + unit) }

// EpochUnit returns s, ms, us or ns if f counts those since 1970, and "" otherwise.
func (f Format) EpochUnit() string {
	if unit, ok := strings.CutPrefix(string(f), epochPrefix); ok && slices.Contains(epochUnits, unit) {
		return unit
	}
	return ""
}

// OrdersDates reports whether f says in which order the numbers of a date such as 01/02/03 come.
func (f Format) OrdersDates() bool { return f == DayFirst || f == MonthFirst || f == YearFirst }

func (f Format) isPattern() bool { return strings.Contains(string(f), "%") }

// InVersion1 reports whether version 1 of a reading can have f.
func (f Format) InVersion1() bool {
	return f != YearFirst && !strings.Contains(strings.ReplaceAll(string(f), "%%", ""), "%K")
}

// Check returns an error unless f is a named format or a valid pattern.
func (f Format) Check() error {
	switch {
	case f.isPattern():
		return checkPattern(string(f))
	case f.EpochUnit() != "" || slices.Contains([]Format{ISO, DayFirst, MonthFirst, YearFirst, Compact, Excel}, f):
		return nil
	}
	return fault.Usagef("--time-format %q: use iso, day-first, month-first, year-first, compact, epoch-s, epoch-ms, epoch-us, epoch-ns, excel, or a pattern such as '%%d.%%m.%%Y %%H:%%M'", f)
}

// Parser parses times of one format. It is not safe for concurrent use.
type Parser struct {
	format  Format
	unit    string
	zone    *time.Location
	scratch []byte
}

// NewParser returns a parser that reads times without an offset in zone.
func NewParser(format Format, zone *time.Location) *Parser {
	return &Parser{format: format, unit: format.EpochUnit(), zone: zone}
}

// Parse reads one time.
func (p *Parser) Parse(text []byte) (record.Instant, record.Reason) { return p.ParseIn(text, p.zone) }

// ParseIn reads one time, in another zone than the parser's.
func (p *Parser) ParseIn(text []byte, zone *time.Location) (record.Instant, record.Reason) {
	var s stamp
	var ok bool
	switch text = withoutPointZero(text); {
	case len(text) == 0:
		return record.Instant{}, record.NoTime
	case len(text) > maxText:
		return record.Instant{}, record.BadTime
	case p.format.isPattern():
		s, ok = scanPattern(string(p.format), text)
	case p.unit != "" && isNumber(text):
		return canon.ParseEpoch(text, p.unit)
	case p.format == Excel && isNumber(text):
		s, ok = scanExcel(text)
	case p.format == Compact && isCompact(text):
		s, ok = scanCompact(text)
	default:
		if s, ok = scanCalendar(text); ok && s.unordered {
			s, ok = s.inOrder(p.format)
		}
	}
	if !ok {
		return record.Instant{}, record.BadTime
	}
	p.scratch = s.appendTo(p.scratch[:0])
	return canon.ParseTime(p.scratch, zone)
}

// Scans reports whether text is spelled like a time of f that is not a number, in any order of day and month.
func (f Format) Scans(text []byte) bool {
	_, ok := f.scanText(text)
	return ok
}

// scanText scans a time that is not a number.
func (f Format) scanText(text []byte) (stamp, bool) {
	if f.isPattern() {
		return scanPattern(string(f), text)
	}
	return scanCalendar(text)
}

// WithoutLabel returns f without a pattern's %Z, since CutLabel takes abbreviations out of times.
func (f Format) WithoutLabel() Format {
	return Format(strings.NewReplacer("%%", "%%", " (%Z)", "", " %Z", "", "%Z", "").Replace(string(f)))
}

// Join appends the time that several columns hold together. parts starts with a date, or with year,
// month and day. A time of day, or hour, minute and second, may follow. For a pattern, Join
// separates the parts with spaces.
func (f Format) Join(dst []byte, parts [][]byte) []byte {
	if len(parts) == 0 || slices.ContainsFunc(parts, func(part []byte) bool { return len(part) == 0 }) {
		return dst
	}
	if len(parts) == 1 {
		return append(dst, parts[0]...)
	}
	if f.isPattern() {
		return append(dst, bytes.Join(parts, []byte(" "))...)
	}
	date, clock := parts[:1], parts[1:]
	if len(parts) >= 3 && len(parts[0]) == 4 {
		date, clock = parts[:3], parts[3:]
	}
	dst = append(dst, bytes.Join(date, []byte("-"))...)
	for i, part := range clock {
		dst = append(dst, " :"[min(i, 1)])
		if len(part) == 1 {
			dst = append(dst, '0')
		}
		dst = append(dst, part...)
	}
	if len(clock) == 1 && len(clock[0]) <= 2 {
		dst = append(dst, ":00"...)
	}
	return dst
}
