package timeformat

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func read(format Format, zone *time.Location, text string) string {
	t, reason := NewParser(format, zone).Parse(format.Join(nil, bytes.Split([]byte(text), []byte("|"))))
	if reason != "" {
		return string(reason)
	}
	return string(canon.AppendTime(nil, t))
}

var examples = []struct {
	format     Format
	text, want string // | separates columns
}{
	{ISO, "2024-02-03", "2024-02-02T23:00:00Z"},
	{ISO, "2024/2/3 4:05", "2024-02-03T03:05:00Z"},
	{ISO, "2024-02-03 04:05:06,70 UTC+5:30", "2024-02-02T22:35:06.7Z"},
	{ISO, "2024-02-03 04:05:06 +0000 UTC", "2024-02-03T04:05:06Z"},
	{ISO, "2024-02-03T04:05+01:00[Europe/Berlin]", "2024-02-03T03:05:00Z"},
	{ISO, "20240203T040506Z", "2024-02-03T04:05:06Z"},
	{ISO, "3 September 2024, 12:30 a.m. GMT", "2024-09-03T00:30:00Z"},
	{ISO, "2024-12-31T24:00Z", "2025-01-01T00:00:00Z"},
	{ISO, "20240203|4", "2024-02-03T03:00:00Z"},
	{ISO, "2024|2|3|4|5|6", "2024-02-03T03:05:06Z"},
	{ISO, "2024-02-03|", "no-time"},
	{ISO, "2024-02-30T24:00Z", "bad-time"},
	{ISO, "2024-02-03 13:00 PM", "bad-time"},
	{ISO, "2024-02-03 04:05 CET", "bad-time"},
	{ISO, "03/02/2024", "bad-time"},
	{ISO, "1706933106", "bad-time"},
	{ISO, "2016-12-31T23:59:60Z", "leap-second"},
	{ISO, "2024-02-03T04:05:06.1234567891Z", "fraction-digits"},
	{ISO, "0000-01-01T00:00Z", "year-range"},
	{DayFirst, "3.2.69 04:05 Uhr", "1969-02-03T03:05:00Z"},
	{MonthFirst, "2/3/68 4:05 PM", "2068-02-03T15:05:00Z"},
	{MonthFirst, "2024-03-02", "2024-03-01T23:00:00Z"},
	{Compact, "2024020304", "2024-02-03T03:00:00Z"},
	{Compact, "2024020304:05", "2024-02-03T03:05:00Z"},
	{Compact, "2024130304", "bad-time"},
	{"epoch-ms", "-1.5", "1969-12-31T23:59:59.9985Z"},
	{Excel, "45325.1701388889", "2024-02-03T03:05:00Z"},
	{Excel, "60", "bad-time"},
	{"%d%b%y %I%p %z", "03FEB24|4pm|-02", "2024-02-03T18:00:00Z"},
	{"%Y %j", "2023 366", "bad-time"},
	{"%F %R", "2024-02-03 04:05:06", "bad-time"},
}

func TestParse(t *testing.T) {
	for _, c := range examples {
		if got := read(c.format, time.FixedZone("", 3600), c.text); got != c.want || c.format.Check() != nil {
			t.Errorf("%q as %s: got %s, want %s", c.text, c.format, got, c.want)
		}
	}
	for _, format := range []Format{"", "epoch-days", "%Y-%m", "%F %", "%F %Q", "%F %I:%M", "dd.mm.yyyy"} {
		if fault.ClassOf(format.Check()) != fault.Usage {
			t.Errorf("%q passes as a format", format)
		}
	}
}

func TestReadsWhatPackageTimeWrites(t *testing.T) {
	layouts := []struct {
		format Format
		layout string
	}{
		{ISO, time.DateTime}, {ISO, time.RFC1123Z}, {ISO, "Jan 2, 2006 3:04:05 PM"}, {Compact, "20060102150405"},
		{DayFirst, "2.1.2006 15:04:05"}, {MonthFirst, "01/02/2006 03:04:05pm -07:00"}, {"%A %e %B %Y %T.%f", "Monday 2 January 2006 15:04:05.000"},
	}
	testenv.Check(t, func(t *rapid.T) {
		zone := time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "quarters"))
		when := time.Unix(rapid.Int64Range(-6e10, 2.5e11).Draw(t, "seconds"), 0)
		c := rapid.SampledFrom(layouts).Draw(t, "layout")
		text := when.In(zone).Format(c.layout)
		if got := read(c.format, zone, text); got != when.UTC().Format(time.RFC3339) {
			t.Fatalf("%q is read as %s", text, got)
		}
	})
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		values string
		hints  Hints
		want   string // the format, or a part of the error
	}{
		{"2024-01-01 x 0", Hints{}, "iso"},
		{"01/02/2024 13/02/2024", Hints{}, "day-first"},
		{"01/02/2024 01/13/2024", Hints{}, "month-first"},
		{"01.02.2024", Hints{}, "day-first"},
		{"01/02/2024", Hints{}, "no other date tells"},
		{"24-01-13", Hints{}, "may begin with its year"},
		{"2024010100 2024010101", Hints{}, "compact"},
		{"2024010100", Hints{}, "may be YYYYMMDDHH or Unix seconds"},
		{"2024010100", Hints{Field: "mess_datum", Unit: "s"}, "compact"},
		{"2024010100", Hints{Field: "unix_time"}, "epoch-s"},
		{"2024010100 2024010101", Hints{Unit: "s"}, "epoch-s"},
		{"1704010100 1704010101", Hints{}, "epoch-s"},
		{"-1704067200000 2024-01-01", Hints{}, "epoch-ms"},
		{"1704067200000000", Hints{}, "epoch-us"},
		{"1704067200 1704067201 1704067200000", Hints{}, "epoch-s"},
		{"1704067200 1704067201000 1704067200000", Hints{}, "separate those records"},
		{"60", Hints{}, "its size does not tell"},
		{"60", Hints{Fallback: "ms"}, "epoch-ms"},
	} {
		var e Evidence
		for value := range strings.FieldsSeq(c.values) {
			e.Add([]byte(value), 0)
		}
		format, err := e.Decide(c.hints)
		if string(format) != c.want && (err == nil || !strings.Contains(c.want, " ") || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s with %+v: got %q, %v; want %s", c.values, c.hints, format, err, c.want)
		}
	}
}

// FuzzParse checks that this package and package canon read a time as the same instant.
func FuzzParse(f *testing.F) {
	for _, c := range examples {
		f.Add(string(c.format), []byte(c.text))
	}
	f.Fuzz(func(t *testing.T, name string, text []byte) {
		format := Format(name)
		if format.Check() != nil {
			return
		}
		new(Evidence).Add(text, 0)
		got, reason := NewParser(format, time.UTC).Parse(text)
		want, canonReason := canon.ParseTime(text, time.UTC)
		if canonReason == "" && !format.isPattern() && len(text) <= maxText && (got != want || reason != "" || ShapeOf(text) != DateTime) {
			t.Errorf("got %v %s, want %v", got, reason, want)
		}
		if reason != "" && got != (record.Instant{}) {
			t.Errorf("both %v and %s", got, reason)
		}
	})
}
