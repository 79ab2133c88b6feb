package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/avro"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/jsonout"
	"github.com/epochseal/epochseal/internal/test/registrytest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func schemaOf(text string) format.Schema { return format.Schema{Type: format.SchemaAvro, Text: text} }

func longs(values ...int64) string {
	var b []byte
	for _, v := range values {
		b = binary.AppendVarint(b, v)
	}
	return string(b)
}

func sized(s string) string { return longs(int64(len(s))) + s }

func logical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

const (
	chain = `{"type":"record","name":"L","fields":[{"name":"n","type":["null","L"]}]}`
	nulls = `{"type":"array","items":"null"}`
	ints  = `{"type":"array","items":"int"}`
	table = `{"type":"map","values":"int"}`
)

// rules has a schema, a body, and its JSON or reject code.
var rules = [][3]string{
	{`"float"`, "\x66\x66\x46\x40", `3.1`},
	{`"float"`, "\x00\x00\x00\x80", `0`},
	{`"float"`, "\xff\xff\x7f\x7f", `3.4028235e+38`},
	{`"double"`, "\x00\x00\x00\x00\x00\x00\xf0\xff", `null`},
	{`"string"`, sized("<\u2028\x01\n\x7f"), "\"<\u2028\\u0001\\n\x7f\""},
	{`"bytes"`, sized("raw"), `"cmF3"`},
	{logical("long", "timestamp-millis"), longs(-1), `"1969-12-31T23:59:59.999Z"`},
	{logical("long", "timestamp-millis"), longs(math.MaxInt64), `"292278994-08-17T07:12:55.807Z"`},
	{logical("long", "timestamp-millis"), longs(math.MinInt64), `"-292275055-05-16T16:47:04.192Z"`},
	{logical("long", "timestamp-nanos"), longs(1), `"1970-01-01T00:00:00.000000001Z"`},
	{logical("long", "local-timestamp-micros"), longs(10), `"1970-01-01T00:00:00.00001"`},
	{logical("long", "local-timestamp-nanos"), longs(10), `"1970-01-01T00:00:00.00000001"`},
	{logical("long", "time-micros"), longs(86400e6), `"24:00:00"`},
	{logical("long", "time-micros"), longs(86400e6 + 1), "not-decodable"},
	{logical("int", "timestamp-millis"), longs(5), `5`},
	{logical("long", "no-such-type"), longs(5), `5`},
	{logical("bytes", "big-decimal"), sized(sized("\xff\x06") + longs(2)), `-2.50`},
	{logical("bytes", "big-decimal"), sized(sized("\x01") + longs(1<<30)), "number-range"},
	{logical("bytes", "decimal"), sized("\x01"), `"AQ=="`},
	{`{"type":"bytes","logicalType":"decimal","precision":2,"scale":3}`, sized("\x01"), `"AQ=="`},
	{`{"type":"bytes","logicalType":"decimal","precision":2}`, sized("\x01"), `1`},
	{`{"type":"bytes","logicalType":"decimal","precision":2}`, sized(strings.Repeat("\x01", 513)), "number-range"},
	{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, "0123456789abcdef", `"30313233-3435-3637-3839-616263646566"`},
	{`{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`, "\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00", `{"months":1,"days":2,"milliseconds":3}`},
	{`{"type":"record","name":"a-b","fields":[{"name":"größe","type":"int","default":null}]}`, longs(1), `{"größe":1}`},
	{`{"type":"record","name":"R","namespace":"n","fields":[{"name":"a","type":{"type":"enum","name":"E","symbols":["X","Y"]}},{"name":"b","type":"E"},{"name":"c","type":{"type":"n.E"}}]}`,
		longs(0, 1, 1), `{"a":"X","b":"Y","c":"Y"}`},
	{ints, longs(-2, 2, 1, 2, 1, 3, 0), `[1,2,3]`},
	{ints, longs(-2, 3, 1, 2, 0), "not-decodable"},
	{ints, longs(math.MinInt64, 0, 0), "not-decodable"},
	{ints, longs(math.MaxInt64, 1), "not-decodable"},
	{nulls, longs(2, 0), `[null,null]`},
	{nulls, longs(math.MaxInt64, 0), "too-large"},
	{table, longs(0), `{}`},
	{table, longs(2) + sized("a") + longs(1) + sized("a") + longs(2, 0), "duplicate-key"},
	{chain, strings.Repeat("\x02", 63) + "\x00", strings.Repeat(`{"n":`, 64) + "null" + strings.Repeat("}", 64)},
	{chain, strings.Repeat("\x02", 64) + "\x00", "too-deep"},
	{`{"type":"enum","name":"E","symbols":["X"]}`, longs(1), "not-decodable"},
	{`["null","int"]`, longs(-1), "not-decodable"},
	{`"string"`, sized("\xff"), "invalid-utf8"},
	{`"string"`, longs(math.MaxInt64), "not-decodable"},
	{`"string"`, longs(-1), "not-decodable"},
	{`"int"`, longs(1 << 31), "not-decodable"},
	{`"int"`, longs(1, 1), "not-decodable"},
	{`"int"`, "", "not-decodable"},
	{`"boolean"`, "\x02", "not-decodable"},
}

// decode returns the JSON or the reject code, and checks what holds for every message.
func decode(t interface{ Fatalf(string, ...any) }, d *Decoder, body []byte) string {
	const before = "kept,"
	out, reason := d.AppendJSON([]byte(before), body)
	got, kept := strings.CutPrefix(string(out), before)
	if !kept || reason != "" && got != "" || reason == "" && !jsontext.Value(got).IsValid() || len(got) > jsonout.MaxBytes {
		t.Fatalf("the output is %.200q, and the reason %q", out, reason)
	}
	return got + string(reason)
}

func TestRules(t *testing.T) {
	for _, rule := range rules {
		d, err := Compile(schemaOf(rule[0]))
		if err != nil {
			t.Errorf("%s: %v", rule[0], err)
		} else if got := decode(t, d, []byte(rule[1])); got != rule[2] {
			t.Errorf("%s of %.30x is %s, not %s", rule[0], rule[1], got, rule[2])
		}
	}
}

func TestTheBoundOnOutputIsExact(t *testing.T) {
	testenv.Slow(t)
	d := testenv.Must(Compile(schemaOf(`"string"`)))
	for length, want := range map[int]record.Reason{jsonout.MaxBytes - 2: "", jsonout.MaxBytes - 1: record.TooLarge} {
		if _, reason := d.AppendJSON([]byte("kept"), []byte(sized(strings.Repeat("a", length)))); reason != want {
			t.Errorf("%d bytes give %q", length, reason)
		}
	}
}

func TestTypesThatNeverEnd(t *testing.T) {
	doubling := `"null"`
	for i := range 50 {
		second := fmt.Sprintf(`"R%d"`, i-1)
		if i == 0 {
			second = doubling
		}
		doubling = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"%s","type":%s},{"name":"b","type":%s}]}`, i, strings.Repeat("a", 200), doubling, second)
	}
	for schema, want := range map[string]string{
		doubling: "too-large",
		`{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`: "too-deep",
	} {
		if got := decode(t, testenv.Must(Compile(schemaOf(schema))), nil); got != want {
			t.Errorf("got %.50s, want %s", got, want)
		}
	}
}

func TestBadSchemas(t *testing.T) {
	for schema, want := range map[string]string{
		"{\n\"type\":\n}": "line 3",
		`"Missing"`:       "Missing",
		`{"type":"record","name":"R","fields":[{"name":"a","type":"int"},{"name":"a","type":"int"}]}`: "duplicate",
		"[" + strings.Repeat("0,", maxSchemaValues) + "0]":                                            "JSON values",
		`[["int"]]`: "union",
		strings.Repeat(`{"type":"array","items":`, 500) + `"int"` + strings.Repeat("}", 500): "nested over 400",
		`{"type":"fixed","size":1,"name":"` + strings.Repeat("a", 513) + `"}`:                "over 512 bytes",
		strings.Repeat(" ", format.MaxSchemaBytes) + `"int"`:                                 "over 1 MiB",
	} {
		if _, err := Compile(schemaOf(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gives %v, without %q", schema, err, want)
		}
	}
	if _, err := Compile(format.Schema{Type: format.SchemaJSON, Text: `{"type":"string"}`}); err == nil {
		t.Error("a JSON Schema passed for Avro")
	}
}

func TestReadSchemaFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.avsc")
	for saved, want := range map[string]format.Schema{"\ufeff\"int\"\r\n": schemaOf("\"int\"\n"), `"nothing"`: {}} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadSchemaFile(path); !cmp.Equal(got, want) || (err != nil) != (want.Text == "") {
			t.Errorf("%q gives %+v, %v", saved, got, err)
		}
	}
}

// drawType returns a schema, and a generator of its values that marshal to the right JSON.
func drawType(t *rapid.T, name string, inUnion bool) (string, *rapid.Generator[any]) {
	kinds := []string{"boolean", "int", "long", "double", "string", "bytes"}
	if len(name) < 4 {
		kinds = append([]string{"record", "array", "map"}, kinds...)
	}
	if !inUnion {
		kinds = append([]string{"union"}, kinds...)
	}
	switch kind := rapid.SampledFrom(kinds).Draw(t, "kind"); kind {
	case "union":
		schema, values := drawType(t, name, true)
		return `["null",` + schema + `]`, rapid.OneOf(values, rapid.Just[any](nil))
	case "array":
		schema, values := drawType(t, name+"i", false)
		return `{"type":"array","items":` + schema + `}`, rapid.SliceOfN(values, 0, 3).AsAny()
	case "map":
		schema, values := drawType(t, name+"v", false)
		return `{"type":"map","values":` + schema + `}`, rapid.MapOfN(rapid.StringN(0, 3, -1), values, 0, 3).AsAny()
	case "record":
		a, as := drawType(t, name+"a", false)
		b, bs := drawType(t, name+"b", false)
		return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"a","type":%s},{"name":"b","type":%s}]}`, name, a, b),
			rapid.Custom(func(t *rapid.T) any { return map[string]any{"a": as.Draw(t, "a"), "b": bs.Draw(t, "b")} })
	default:
		return `"` + kind + `"`, map[string]*rapid.Generator[any]{
			"boolean": rapid.Bool().AsAny(), "int": rapid.Int32().AsAny(), "long": rapid.Int64().AsAny(),
			"double": rapid.Float64().AsAny(), "string": rapid.String().AsAny(), "bytes": rapid.SliceOf(rapid.Byte()).AsAny(),
		}[kind]
	}
}

func TestAgreesWithTheLibrarysEncoder(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		schema, values := drawType(t, "R", false)
		value := values.Draw(t, "value")
		body := testenv.Must(avro.MustParse(schema).Encode(value))
		d := testenv.Must(Compile(schemaOf(schema)))
		got, want := jsontext.Value(decode(t, d, body)), jsontext.Value(testenv.Must(json.Marshal(value)))
		for _, v := range []*jsontext.Value{&got, &want} {
			if err := v.Canonicalize(jsontext.CanonicalizeRawInts(false)); err != nil {
				t.Fatalf("%s: %v", *v, err)
			}
		}
		if strings.ReplaceAll(string(got), "-0", "0") != strings.ReplaceAll(string(want), "-0", "0") {
			t.Fatalf("%s gives %s, not %s", schema, got, want)
		}
		if cut := body[:rapid.IntRange(0, len(body)-1).Draw(t, "cut")]; decode(t, d, cut) != "not-decodable" {
			t.Fatalf("%s accepts %x, which is a part of %x", schema, cut, body)
		}
	})
}

func FuzzDecoder(f *testing.F) {
	for _, rule := range rules {
		f.Add(rule[0], []byte(rule[1]))
	}
	data := registrytest.Generated()
	for _, schema := range data.Schemas {
		if schema.Subject == "avro-types-value" {
			f.Add(schema.Text, data.Topic("avro-types")[0].Value[5:])
		}
	}
	f.Fuzz(func(t *testing.T, schema string, body []byte) {
		if d, err := Compile(schemaOf(schema)); err == nil {
			decode(t, d, body)
		}
	})
}

const flat = `{"type":"record","name":"Reading","fields":[{"name":"station","type":"string"},
	{"name":"time","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"temperature","type":"float"},
	{"name":"humidity","type":["null","double"]},{"name":"pressure","type":"double"},{"name":"wind","type":"int"},
	{"name":"quality","type":{"type":"enum","name":"Q","symbols":["GOOD","BAD"]}},{"name":"heated","type":"boolean"}]}`

// BenchmarkFlatRecord compares the decoder with the library's, whose result is then marshalled.
func BenchmarkFlatRecord(b *testing.B) {
	library := avro.MustParse(flat)
	body := testenv.Must(library.Encode(map[string]any{
		"station": "station-0042", "time": time.UnixMilli(1709294400250), "temperature": float32(3.1),
		"humidity": 81.5, "pressure": 1013.27, "wind": 270, "quality": "GOOD", "heated": false,
	}))
	b.Run("decoder", func(b *testing.B) {
		d := testenv.Must(Compile(schemaOf(flat)))
		var out []byte
		var reason record.Reason
		b.ReportAllocs()
		for b.Loop() {
			if out, reason = d.AppendJSON(out[:0], body); reason != "" {
				b.Fatal(reason)
			}
		}
	})
	b.Run("library", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			var value any
			testenv.Must(library.Decode(body, &value))
			testenv.Must(json.Marshal(value))
		}
	})
}
