package textform

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/expect"
)

type decoder func(message []byte, yield func([]byte)) record.Reason

func lines(precision time.Duration) decoder {
	return func(message []byte, yield func([]byte)) record.Reason { return LineProtocol(message, precision, yield) }
}

func packs(received int64) decoder {
	return func(message []byte, yield func([]byte)) record.Reason { return SenML(message, received, yield) }
}

// check holds each message against its values, or else its reject code.
func check(t *testing.T, decode decoder, cases map[string]string) {
	t.Helper()
	for message, want := range cases {
		var got []string
		if reason := decode([]byte(message), func(value []byte) { got = append(got, string(value)) }); reason != "" {
			got = []string{string(reason)}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%.200q\ngave %.300s\nwant %s", message, got, want)
		}
	}
}

var texts = map[string]string{
	"4.30": "4.30", " -7\r\n": "-7", "+007.50E-3": "7.50E-3", ".5": "0.5", "5.": "5", "000": "0", "18446744073709551617": "18446744073709551617",
	"4,3": `"4,3"`, "4.3 °C": `"4.3 °C"`, "NaN": `"NaN"`, "true": `"true"`, "0x10": `"0x10"`, "1e": `"1e"`, "1e+": `"1e+"`, "-": `"-"`, ".": `"."`, `"a"`: `"\"a\""`,
	"": "not-decodable", " \n": "not-decodable", "\xff": "invalid-utf8",
}

func TestText(t *testing.T) {
	check(t, Text, texts)
	check(t, Text, map[string]string{strings.Repeat("1", record.MaxBytes+1): "too-large"})
}

var nanosecondLines = map[string]string{
	`fridge,device=f1 temperature=4.0,door=t,starts=12i 1772323200000000000`: `{"measurement":"fridge","tags":{"device":"f1"},` +
		`"fields":{"temperature":4.0,"door":true,"starts":12},"timestamp":"2026-03-01T00:00:00Z"}`,
	`a\ b,c\,=d\= e="say \"é\"",f=18446744073709551615u,g=-.5e3,h=0.12345678901234567890 -1`: `{"measurement":"a b","tags":{"c,":"d="},` +
		`"fields":{"e":"say \"é\"","f":18446744073709551615,"g":-0.5e3,"h":0.12345678901234567890},"timestamp":"1969-12-31T23:59:59.999999999Z"}`,
	"# note\n\na,v=1 v=1\r\nb v=F\n": `{"measurement":"a","tags":{"v":"1"},"fields":{"v":1},"timestamp":null} ` +
		`{"measurement":"b","tags":{},"fields":{"v":false},"timestamp":null}`,
	"# nothing": "", "a v=1\nb": "not-decodable", "a": "not-decodable", "a,t=1": "not-decodable", "a v=": "not-decodable", "a v=NaN": "not-decodable",
	"a v=1e999": "not-decodable", "a v=0x1p2": "not-decodable", "a v=1_0": "not-decodable", "a v=9223372036854775808i": "not-decodable",
	"a v=1 1.5": "not-decodable", "a v=1 -": "not-decodable", "a v=1 1 2": "not-decodable", `{"a": 1}`: "not-decodable",
	"a v=1,w=1,v=2": "duplicate-key", "a,t=1,t=2 v=1": "duplicate-key", "a v=\"\xff\"": "invalid-utf8",
}

func TestLineProtocol(t *testing.T) {
	check(t, lines(time.Nanosecond), nanosecondLines)
	const want = `{"measurement":"a","tags":{},"fields":{"v":1},"timestamp":"2026-03-01T00:00:00Z"}`
	check(t, lines(time.Microsecond), map[string]string{"a v=1 1772323200000000": want})
	check(t, lines(time.Millisecond), map[string]string{"a v=1 1772323200000": want})
	check(t, lines(time.Second), map[string]string{"a v=1 1772323200": want, "a v=1 1772323200000000000": "year-range"})
}

var senmlPacks = map[string]string{
	`[{"bn":"f1:","bt":1772323200,"bv":4,"n":"temp","u":"Cel","t":0.5,"v":0.1}]`: `[{"base":"f1:","n":"f1:temp","t":"2026-03-01T00:00:00.5Z","u":"Cel","v":4.1}]`,
	`[{"bn":"a","bu":"W","bv":0.1,"bt":1.7723232e9,"bver":10},{"v":0.2,"t":1e-9},{"bn":"","bv":0,"n":"b","u":"V","v":1.50,"ut":60,"z":[1],"y":2}]`: `[` +
		`{"base":"a","n":"a","t":"2026-03-01T00:00:00.000000001Z","u":"W","v":0.3},` +
		`{"base":"","n":"b","t":"2026-03-01T00:00:00Z","u":"V","v":1.50,"ut":60,"y":2,"z":[1]}]`,
	`[{"n":"a","bv":5,"vb":false},{"n":"a","t":-0.25,"vs":""},{"n":"a","vd":"aGk","bs":9007199254740992,"s":1}]`: `[` +
		`{"base":"","n":"a","t":"2026-03-01T00:00:00.25Z","vb":false},{"base":"","n":"a","t":"2026-03-01T00:00:00Z","vs":""},` +
		`{"base":"","n":"a","t":"2026-03-01T00:00:00.25Z","vd":"aGk","s":9007199254740993}]`,
	`[{"n":"a","t":268435456,"v":1e2}]`: `[{"base":"","n":"a","t":"1978-07-04T21:24:16Z","v":1e2}]`,
	`[{"n":"a","t":268435455,"v":1}]`:   `[{"base":"","n":"a","t":"2034-09-01T21:24:15.25Z","v":1}]`,

	`[]`: `[]`, ``: "not-decodable", `{"n":"a","v":1}`: "not-decodable", `[null]`: "not-decodable", `[{"n":"a","v":1}] 1`: "not-decodable",
	`[{"v":1}]`: "not-decodable", `[{"n":"a"}]`: "not-decodable", `[{"n":"a","v":1,"vb":true}]`: "not-decodable", `[{"n":"a","v":"1"}]`: "not-decodable",
	`[{"n":"a","v":null}]`: "not-decodable", `[{"n":1,"v":1}]`: "not-decodable", `[{"n":"a","v":1,"x_":1}]`: "not-decodable",
	`[{"n":"a","v":1,"base":1}]`: "not-decodable", `[{"n":"a","v":1,"bver":11}]`: "not-decodable",
	`[{"n":"a","bv":1,"v":1e999999999999999999999}]`: "not-decodable", `[{"n":"a","v":1,"v":2}]`: "duplicate-key",
	`[{"n":"a","v":1,"t":1772323200000}]`: "year-range", `[{"n":"a","v":1,"t":1e-10}]`: "fraction-digits",
}

func TestSenML(t *testing.T) {
	check(t, packs(1772323200250), senmlPacks)
	check(t, packs(-1), map[string]string{
		`[{"n":"a","t":-5,"v":1}]`: `[{"base":"","n":"a","t":null,"v":1}]`,

		`[{"bn":"` + strings.Repeat("a", 100_000) + `"}` + strings.Repeat(`,{"v":1}`, 100) + `]`: "too-large",
	})
}

func FuzzValuesAreStrictJSON(f *testing.F) {
	for _, cases := range []map[string]string{texts, nanosecondLines, senmlPacks} {
		for message := range cases {
			f.Add([]byte(message))
		}
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		for _, decode := range []decoder{Text, lines(time.Millisecond), packs(0)} {
			decode(message, func(value []byte) {
				expect.Equal(t, "whether this is JSON: "+string(value), jsontext.Value(value).IsValid(), true)
			})
		}
	})
}
