package canon

import (
	"math/big"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// outcome returns the canonical time, or the reject code.
func outcome(t record.Instant, reason record.Reason) string {
	if reason != "" {
		return string(reason)
	}
	return string(AppendTime(nil, t))
}

func TestParseTime(t *testing.T) {
	berlin := testenv.Must(profile.LoadZone("Europe/Berlin"))
	for want, inputs := range map[string][]string{
		"2024-01-01T00:20:00Z": {
			"2024-01-01T00:20:00Z", "2024-01-01t00:20:00.000z", "2024-01-01 00:20Z", "2024-01-01T01:20+01", "2024-01-01T01:20:00+0100",
			"2023-12-31T22:50:00-01:30", "2024-01-01T00:20:00-00:00", "2024-01-01T01:20", "2024-01-01 01:20:00",
		},
		"2024-02-29T00:00:00.000000001Z": {"2024-02-29T00:00:00.000000001Z"},
		"2024-03-31T01:00:00Z":           {"2024-03-31T03:00"},
		"2024-10-26T23:59:59.5Z":         {"2024-10-27T01:59:59.50"},
		"2024-10-27T02:00:00Z":           {"2024-10-27T03:00"},
		"0001-01-01T00:00:00Z":           {"0001-01-01T00:00Z", "0000-12-31T23:00-01"},
		"9998-12-31T23:59:59Z":           {"9999-01-01T00:59:59"},

		"skipped-time":    {"2024-03-31T02:00", "2024-03-31T02:59:59.999999999", "2400-03-26T02:30"},
		"repeated-time":   {"2024-10-27T02:00", "2024-10-27T02:59:59"},
		"leap-second":     {"2016-12-31T23:59:60Z", "9999-01-01T12:00:60.0123456789"},
		"fraction-digits": {"2024-01-01T00:00:00.1234567890Z", "2024-03-31T02:00:00.0000000000"},
		"year-range":      {"0001-01-01T00:59+01", "9999-01-01T00:00Z"},
		"bad-time": {
			"", "2024-01-01", "2024-01-01T00Z", "2023-02-29T00:00Z", "1900-02-29T00:00Z", "2024-04-31T00:00Z", "2024-12-32T00:00Z",
			"2024-13-01T00:00Z", "2024-01-00T00:00Z", "2024-01-01T24:00Z", "2024-01-01T00:60Z", "2024-01-01T00:00:61Z", "2024-01-01T00:00:00.Z",
			"2024-01-01T00:00:00,5Z", "2024-01-01T00:00.5Z", "2024-01-01T00:00+24", "2024-01-01T00:00+01:60", "2024-01-01T00:00+1",
			"2024-01-01T00:00 +01", "2024-01-01T00:00Z ", "2024-02-30T00:00:60Z", "2024-01-1xT00:00Z", "12024-01-01T00:00Z",
		},
	} {
		for _, text := range inputs {
			if got := outcome(ParseTime([]byte(text), berlin)); got != want {
				t.Errorf("%q gave %s, want %s", text, got, want)
			}
		}
	}
}

func TestLocalTimeAtUnusualChanges(t *testing.T) {
	for _, test := range [][3]string{
		{"Pacific/Apia", "2011-12-30T12:00", "skipped-time"}, // a whole day
		{"Pacific/Apia", "2011-12-31T00:00", "2011-12-30T10:00:00Z"},
		{"Pacific/Kwajalein", "1969-09-30T12:00", "repeated-time"}, // 23 hours
		{"Australia/Lord_Howe", "2024-04-07T01:45", "repeated-time"},
		{"Australia/Lord_Howe", "2024-04-07T01:15", "2024-04-06T14:15:00Z"},
		{"-09:30", "2024-01-01T00:00", "2024-01-01T09:30:00Z"},
	} {
		if got := outcome(ParseTime([]byte(test[1]), testenv.Must(profile.LoadZone(test[0])))); got != test[2] {
			t.Errorf("%s in %s gave %s, want %s", test[1], test[0], got, test[2])
		}
	}
}

func TestParseEpoch(t *testing.T) {
	for _, test := range [][3]string{
		{"1704067200", "s", "2024-01-01T00:00:00Z"},
		{"1.7040672E+9", "s", "2024-01-01T00:00:00Z"},
		{"1704067200.123456789000", "s", "2024-01-01T00:00:00.123456789Z"},
		{"1704067200123.5", "ms", "2024-01-01T00:00:00.1235Z"},
		{"001704067200000001", "us", "2024-01-01T00:00:00.000001Z"},
		{"253370764799999999999", "ns", "9998-12-31T23:59:59.999999999Z"},
		{"-0.25", "s", "1969-12-31T23:59:59.75Z"},
		{"-0e99999999999999999999", "s", "1970-01-01T00:00:00Z"},
		{"-62135596800", "s", "0001-01-01T00:00:00Z"},
		{"-62135596800.1", "s", "year-range"},
		{"253370764800", "s", "year-range"},
		{"1e99999999999999999999", "s", "year-range"},
		{"1.5", "ns", "fraction-digits"},
		{"1e-99999999999999999999", "s", "fraction-digits"},
		{"1.", "s", "bad-time"},
		{"1e", "s", "bad-time"},
		{"+1", "s", "bad-time"},
		{"1", "h", "bad-time"},
	} {
		if got := outcome(ParseEpoch([]byte(test[0]), test[1])); got != test[2] {
			t.Errorf("%s %s gave %s, want %s", test[0], test[1], got, test[2])
		}
	}
}

func TestTimesMatchPackageTime(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		for range 50 {
			nanos := rapid.Int32Range(0, 1e9-1).Draw(t, "nanos")
			want := record.Instant{
				Sec:  rapid.Int64Range(firstSecond, endSecond-1).Draw(t, "seconds"),
				Nsec: nanos - nanos%rapid.SampledFrom(powersOfTen[:]).Draw(t, "precision"),
			}
			text := want.Time().In(time.FixedZone("", 60*rapid.IntRange(-1439, 1439).Draw(t, "offset"))).Format(time.RFC3339Nano)
			if got := outcome(ParseTime([]byte(text), time.UTC)); got != want.Time().Format(time.RFC3339Nano) {
				t.Fatalf("%s gave %s", text, got)
			}
		}
	})
}

var timeGrammar = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?(?:[Zz]|([-+](?:[01]\d|2[0-3]))(?::?([0-5]\d))?)?$`)

// referenceTime is the reference implementation of ParseTime in UTC.
func referenceTime(text string) (time.Time, bool) {
	m := timeGrammar.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, false
	}
	for i, otherwise := range map[int]string{3: ":00", 4: "+00", 5: "00"} {
		if m[i] == "" {
			m[i] = otherwise
		}
	}
	t, err := time.Parse(time.RFC3339Nano, m[1]+"T"+m[2]+m[3]+m[4]+":"+m[5])
	return t.UTC(), err == nil && t.UTC().Year() >= 1 && t.UTC().Year() <= 9998
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2024-02-29T23:59:59.123456780+01:30", "0001-01-01 00:00", "2100-02-28t10:00:00z", "1969-12-31T23:59:59.5Z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		instant, reason := ParseTime([]byte(text), time.UTC)
		got := outcome(instant, reason)
		if want, ok := referenceTime(text); ok != (reason == "") || ok && got != want.Format(time.RFC3339Nano) {
			t.Fatalf("%q gave %s, want %s, %t", text, got, want, ok)
		}
		if reason == "" && isCanonicalTime([]byte(text)) != (got == text) {
			t.Fatalf("isCanonicalTime is wrong about %q", text)
		}
	})
}

func FuzzEpoch(f *testing.F) {
	for _, seed := range []string{"1704067200123", "-1.5e3", "0.0000001", "1e15", "007"} {
		f.Add(seed)
	}
	grammar := regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d+)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		got, want := outcome(ParseEpoch([]byte(text), "ms")), string(record.BadTime)
		if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(exponent) > 4 {
			return // too much for math/big
		}
		if grammar.MatchString(text) {
			nanos, _ := new(big.Rat).SetString(text)
			nanos.Mul(nanos, big.NewRat(1e6, 1))
			seconds, rest := new(big.Int).DivMod(nanos.Num(), big.NewInt(1e9), new(big.Int))
			switch {
			case !nanos.IsInt():
				want = string(record.FractionDigits)
			case !seconds.IsInt64() || seconds.Int64() < firstSecond || seconds.Int64() >= endSecond:
				want = string(record.YearRange)
			default:
				want = time.Unix(seconds.Int64(), rest.Int64()).UTC().Format(time.RFC3339Nano)
			}
		}
		if got != want {
			t.Fatalf("%q gave %s, want %s", text, got, want)
		}
	})
}
