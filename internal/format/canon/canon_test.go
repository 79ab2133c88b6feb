package canon

import (
	"bytes"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// withValue returns a record that is canonical if value is.
func withValue(value string) string {
	return `{"station":"s","time":"2024-01-01T00:00:00Z","v":` + value + `}`
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// expect checks raw twice, so that the second check takes the fast path. It then checks the
// canonical form.
func expect(t *testing.T, c *Canonicalizer, raw, want string) Fields {
	t.Helper()
	var fields Fields
	for _, input := range []string{raw, raw, want, want} {
		var got []byte
		var reason record.Reason
		if got, fields, reason = c.Append([]byte("kept"), []byte(input)); reason != "" || string(got) != "kept"+want {
			t.Errorf("%.200s\n gave %.200s (%s)\n want kept%.200s", input, got, reason, want)
		}
	}
	return fields
}

func TestValues(t *testing.T) {
	c, huge := testenv.Must(New(profile.Default(), nil)), "1"+strings.Repeat("0", 400)
	for value, want := range map[string]string{
		`-0`: `0`, `-0.0`: `0`, `0e5`: `0`, `-1e-400`: `0`, `2.50`: `2.5`, `100.0`: `100`, `2.0E-1`: `0.2`,
		`0.000001`: `0.000001`, `0.0000001`: `1e-7`, `0.30000000000000004441`: `0.30000000000000004`,
		`1e20`: `100000000000000000000`, `1e21`: `1e+21`, `1000000000000000000000`: `1e+21`,
		`9007199254740992`: `9007199254740992`, `9007199254740993`: `"9007199254740993"`,
		`-9007199254740993`: `"-9007199254740993"`, `9007199254740993.0`: `9007199254740992`,
		// 2^60 is a double, but RFC 8785 writes it as another number.
		`1152921504606846976`: `"1152921504606846976"`, `1152921504606846976.0`: `1152921504606847000`,
		huge: `"` + huge + `"`,

		`"\u00e9\/\ud83d\ude00\u007f\u2028<"`: "\"é/😀\x7f\u2028<\"",
		`"\u000A\u001F\"\\"`:                  `"\n\u001f\"\\"`,
		`[ true , { } , null ]`:               `[true,{},null]`,
		`{"\ufb33":1,"😀":2,"":3}`:             "{\"\":3,\"😀\":2,\"\ufb33\":1}",
		nested(63):                            nested(63),
	} {
		expect(t, c, withValue(value), withValue(want))
	}
}

func TestStations(t *testing.T) {
	c := testenv.Must(New(profile.Default(), nil))
	for _, test := range [][3]string{
		{`"433"`, `"433"`, `433`},
		{`433.0`, `433`, `433`},
		{`-0`, `0`, `0`},
		{`1e21`, `1e+21`, `1e+21`},
		{`9007199254740993`, `"9007199254740993"`, `9007199254740993`},
		{`"K\u00f6ln"`, `"Köln"`, `Köln`},
		{`"a\"b"`, `"a\"b"`, `a"b`},
		{`"` + strings.Repeat(`\u0041`, 128) + `"`, `"` + strings.Repeat("A", 128) + `"`, strings.Repeat("A", 128)},
	} {
		got := expect(t, c, `{"time":0,"station":`+test[0]+`}`, `{"station":`+test[1]+`,"time":"1970-01-01T00:00:00Z"}`)
		if string(got.Station) != test[2] {
			t.Errorf("station of %s = %q, want %q", test[0], got.Station, test[2])
		}
	}
}

func TestNestedPaths(t *testing.T) {
	p := profile.Default()
	p.StationField, p.TimeField, p.EpochUnit = `sys.id`, `at\.utc.ms`, "ms"
	p.Drop = []string{"absent.x", "list.x", "raw", "sys.debug.x"}
	got := expect(t, testenv.Must(New(p, nil)),
		`{"sys":{"id":7,"debug":{"x":[1]}},"raw":1e999,"list":[{"x":1}],"at.utc":{"ms":"1500"}}`,
		`{"at.utc":{"ms":"1970-01-01T00:00:01.5Z"},"list":[{"x":1}],"sys":{"debug":{},"id":7}}`)
	if string(got.Station) != "7" || got.Time != (record.Instant{Sec: 1, Nsec: 5e8}) {
		t.Errorf("fields = %v", got)
	}
}

// Most of these records also have a fault whose code ranks lower.
var rejects = map[record.Reason][]string{
	record.TooLarge: {
		strings.Repeat("x", record.MaxBytes+1),
		withValue("[" + strings.Repeat("1e20,", record.MaxBytes/22) + "0]"),
	},
	record.NotJSON: {
		``, ` `, `{`, `{"a":1,"a":2`, "\xff", "\ufeff{}", `{}{}`, `{"a":1]`, `[}`, `{"a"}`, `{1:2}`, `{[]:2}`, `{"a":1,}`, `[x` + nested(70),
		withValue(`01`), withValue(`1.`), withValue(`1e`), withValue(`-`), withValue(`NaN`), withValue(`tru`), withValue("\"\t\""), withValue(`"\x"`),
	},
	record.TooDeep:       {withValue(nested(64)), strings.Repeat("[", 20000)},
	record.NotObject:     {`[]`, `null`, `1`, "\"\xff\""},
	record.InvalidUTF8:   {"{\"a\":\"\\ud800\",\"\xff\":1}", withValue("\"\xed\xa0\x80\""), withValue("\"\xc3\"")},
	record.LoneSurrogate: {`{"a":1,"a":"\udc00"}`, withValue(`"\ud800"`), withValue(`"\ud800\u0041"`)},
	record.DuplicateKey:  {`{"a":1,"\u0061":1}`, withValue(`[{"x":1,"y":2,"x":1}]`)},
	record.NoStation:     {`{}`, `{"station":null,"time":0}`, `{"station":"","time":0}`},
	record.BadStation: {
		`{"station":true,"time":0}`, `{"station":[]}`, `{"station":1e999,"time":0}`,
		`{"station":"` + strings.Repeat("é", 65) + `","time":0}`, `{"station":` + strings.Repeat("7", 129) + `,"time":0}`,
	},
	record.NoTime:         {`{"station":1,"v":1e999}`, `{"station":1,"time":null}`, `{"station":1,"time":""}`},
	record.BadTime:        {`{"station":1,"time":true}`, `{"station":1,"time":{}}`, `{"station":1,"time":"1e9"}`},
	record.LeapSecond:     {`{"station":1,"time":"2016-12-31T23:59:60Z"}`},
	record.FractionDigits: {`{"station":1,"time":1e-10}`},
	record.YearRange:      {`{"station":1,"time":1e999}`},
	record.NumberRange:    {withValue(`1e309`), withValue(`-1` + strings.Repeat("0", 400) + `.0`)},
}

func TestRejects(t *testing.T) {
	c := testenv.Must(New(profile.Default(), nil))
	c.Append(nil, []byte(withValue(`1`))) // Known shapes must not let a reject through.
	c.Append(nil, []byte(`{"station":1,"time":0}`))
	for want, inputs := range rejects {
		for _, raw := range inputs {
			if out, _, got := c.Append([]byte("kept"), []byte(raw)); got != want || string(out) != "kept" {
				t.Errorf("%.80q gave %.80q (%s), want %s", raw, out, got, want)
			}
		}
	}
}

func TestLargestRecord(t *testing.T) {
	c := testenv.Must(New(profile.Default(), nil))
	c.Append(nil, []byte(withValue(`1`)))
	padding := strings.Repeat("x", record.MaxBytes-len(withValue(`""`)))
	expect(t, c, withValue(`"`+padding+`"`), withValue(`"`+padding+`"`))

	c.Append(nil, []byte(`{"station":"s","time":0,"v":1}`))
	if _, _, reason := c.Append(nil, []byte(`{"station":"s","time":0,"v":"x`+padding+`"}`)); reason != record.TooLarge {
		t.Errorf("a record that its time makes too large gave %q", reason)
	}
}

func TestNewRefusesABadProfile(t *testing.T) {
	p := profile.Default()
	p.Drop = []string{"station"}
	if _, err := NewDecoder(p, nil); err == nil {
		t.Error("NewDecoder accepted a profile that drops the station")
	}
	if _, err := NewChecker(p); err == nil {
		t.Error("NewChecker accepted a profile that drops the station")
	}
}

func TestJCSVectors(t *testing.T) {
	dir, c := testenv.Data(t, "vectors/jcs"), testenv.Must(New(profile.Default(), nil))
	for _, name := range []string{"arrays", "french", "structures", "unicode", "values", "weird"} {
		input, output := testenv.Must(os.ReadFile(dir+"/input/"+name+".json")), testenv.Must(os.ReadFile(dir+"/output/"+name+".json"))
		expect(t, c, withValue(string(input)), withValue(string(output)))
	}
	count := 0
	for line := range bytes.Lines(testenv.Must(os.ReadFile(dir + "/es6-numbers-10k.txt"))) {
		bits, want, _ := strings.Cut(strings.TrimSpace(string(line)), ",")
		value := math.Float64frombits(testenv.Must(strconv.ParseUint(bits, 16, 64)))
		expect(t, c, withValue(strconv.FormatFloat(value, 'e', 17, 64)), withValue(want))
		count++
	}
	if count != 10000 {
		t.Errorf("read %d numbers, want 10000", count)
	}
}
