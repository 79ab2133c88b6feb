package protobuf

import (
	"math"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/jsonout"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const proto3 = `syntax = "proto3"; `

func schemaOf(text string) format.Schema {
	return format.Schema{Type: format.SchemaProtobuf, Text: text}
}

func number(field protowire.Number, v int64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), uint64(v)))
}

// numbers encodes fields 1, 2 and so on.
func numbers(values ...int64) (encoded string) {
	for i, v := range values {
		encoded += number(protowire.Number(i+1), v)
	}
	return encoded
}

func sized(field protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), content))
}

func nest(depth int, field protowire.Number) (encoded string) {
	for range depth {
		encoded = sized(field, encoded)
	}
	return encoded
}

// holding returns a schema whose one field, v, has a type from a built-in file.
func holding(file, name string) string {
	return proto3 + `import "` + file + `.proto"; message M { ` + name + ` v = 1; }`
}

var (
	chain        = proto3 + `message M { M m = 1; }`
	withTime     = holding("google/protobuf/timestamp", "google.protobuf.Timestamp")
	withDuration = holding("google/protobuf/duration", "google.protobuf.Duration")
	withValue    = holding("google/protobuf/struct", "google.protobuf.Value")
	withDateTime = holding("google/type/datetime", "google.type.DateTime")
	withDecimal  = holding("confluent/types/decimal", "confluent.type.Decimal")
)

// rules has a schema, a body, and its JSON or reject code.
var rules = [][3]string{
	{proto3 + `message M { float snake_case = 9 [json_name = "x"]; string s = 1; bytes b = 2; bool t = 3; repeated int32 r = 4;
		map<bool, M> m = 5; optional int32 o = 6; M child = 7; }`, "", `{"snake_case":0,"s":"","b":"","t":false,"r":[],"m":{}}`},
	{proto3 + `message M { enum E { option allow_alias = true; A = 0; B = 0; } repeated E e = 1; }`, sized(1, "\x00\x07"), `{"e":["A",7]}`},
	{proto3 + `message M { int32 a = 1; }`, number(3, 1) + number(1, 5) + number(2, 1), `{"a":5,"@unknown":"GAEQAQ=="}`},
	{proto3 + `message M { float a = 1; }`, number(1, 5), "not-decodable"},
	{proto3 + `message M { string a = 1; }`, sized(1, "\xff"), "invalid-utf8"},
	{proto3 + `message M { string a = 1; }`, "\x0a\xff\xff\xff\xff\x0f", "not-decodable"},
	{proto3 + `message M { repeated float a = 1; }`, sized(1, "12345"), "not-decodable"},
	{proto3 + `message M { map<int32, int32> a = 1; }`, sized(1, numbers(1, 2, 3)), "not-decodable"},
	{proto3 + `message M {}`, "\x00", "not-decodable"},
	{proto3 + `message M {}`, "\x0c", "not-decodable"},
	{proto3 + `message M {}`, strings.Repeat("\x0b", 20000), "not-decodable"},
	// Registries print a map that was registered as a descriptor in this way.
	{proto3 + `package p; message M { repeated .p.M.AEntry a = 1; message AEntry { option map_entry = true; string key = 1; int32 value = 2; } }`,
		sized(1, sized(1, "k")+number(2, 1)), `{"a":{"k":1}}`},
	{proto3 + `message M { int32 a = 1 [(undeclared.option) = {x: 1}]; } service S { rpc R(No) returns (No); }`, "", `{"a":0}`},
	{`message M { required int32 a = 1; optional int32 b = 2 [default = 7]; optional E e = 3 [default = X]; enum E { X = 1; } }`, number(1, 0), `{"a":0}`},
	{`message M { required int32 a = 1; }`, "", "not-decodable"},
	{`message M { repeated group G = 1 { optional int32 a = 2; } }`, "\x0b\x10\x05\x0c\x0b\x0c", `{"g":[{"a":5},{}]}`},
	{`message M { extensions 2 to max; } extend M { optional int32 x = 2; }`, number(2, 1), `{"@unknown":"EAE="}`},
	{`edition = "2023"; message M { int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT]; M c = 3 [features.message_encoding = DELIMITED]; }`,
		"\x1b\x1c", `{"b":0,"c":{"b":0}}`},
	{`edition = "2023"; option features.field_presence = IMPLICIT; message M { int32 a = 1; }`, "", `{"a":0}`},
	{`/*` + strings.Repeat("{", 101) + `*/ option go_package = "` + strings.Repeat("(", 101) + `"; message M {}`, "", `{}`},
	{chain, nest(63, 1), strings.Repeat(`{"m":`, 63) + "{}" + strings.Repeat("}", 63)},
	{chain, nest(64, 1), "too-deep"},
	{withTime, sized(1, ""), `{"v":"1970-01-01T00:00:00Z"}`},
	{withTime, sized(1, numbers(math.MaxInt64)), "not-decodable"},
	{withTime, sized(1, numbers(0, 1e9)), "not-decodable"},
	{withDuration, sized(1, numbers(100)), `{"v":100}`},
	{withDuration, sized(1, ""), `{"v":0}`},
	{withDuration, sized(1, numbers(0, -1)), `{"v":-0.000000001}`},
	{withDuration, sized(1, numbers(1, -1)), "not-decodable"},
	{withValue, sized(1, ""), `{"v":null}`},
	{withValue, sized(1, sized(3, "a")+number(4, 1)), `{"v":true}`},
	{withDecimal, sized(1, sized(1, "\x05")+number(3, -2)), `{"v":500}`},
	{withDecimal, sized(1, sized(1, "\x05")+number(3, 1<<30)), "number-range"},
	{withDateTime, sized(1, numbers(2024, 3, 1, 12)), `{"v":"2024-03-01T12:00:00"}`},
	{withDateTime, sized(1, numbers(2024, 3, 1, 12)+sized(8, numbers(3600))), `{"v":"2024-03-01T11:00:00Z"}`},
	{withDateTime, sized(1, numbers(2024, 3, 1)+sized(9, sized(1, "CET"))),
		`{"v":{"year":2024,"month":3,"day":1,"hours":0,"minutes":0,"seconds":0,"nanos":0,"time_zone":{"id":"CET","version":""}}}`},
	{holding("google/type/date", "google.type.Date"), sized(1, numbers(2023, 2, 29)), `{"v":{"year":2023,"month":2,"day":29}}`},
	{holding("google/protobuf/any", "google.protobuf.Any"), sized(1, sized(1, "t")+sized(2, "raw")), `{"v":{"type_url":"t","value":"cmF3"}}`},
	{holding("google/protobuf/wrappers", "google.protobuf.UInt64Value"), sized(1, numbers(-1)), `{"v":18446744073709551615}`},
	{proto3 + `package google.protobuf; message Timestamp { string seconds = 1; }`, "", `{"seconds":""}`},
}

// decode returns the JSON or the reject code, and checks what holds for every message.
func decode(t interface{ Fatalf(string, ...any) }, appendJSON func(dst, body []byte) ([]byte, record.Reason), body string) string {
	const before = "kept,"
	out, reason := appendJSON([]byte(before), []byte(body))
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
		} else if got := decode(t, d.AppendJSON, rule[1]); got != rule[2] {
			t.Errorf("%s of %.30x is %s, not %s", rule[0], rule[1], got, rule[2])
		}
	}
}

func TestMessageIndexes(t *testing.T) {
	schema := schemaOf(proto3 + `message A { int32 a = 1; } message B { map<int32, int32> b = 1; message C { int32 c = 1; } }`)
	schema.Message = "B.C"
	d := testenv.Must(Compile(schema))
	for rest, want := range map[string]string{
		"\x00": `{"a":0}`, "\x02\x00": `{"a":0}`, "\x02\x02": `{"b":{}}`, "\x04\x02\x02\x08\x01": `{"c":1}`,
		"": "", "\x01": "", "\x02": "", "\x02\x01": "", "\x02\x04": "", "\x04\x02\x00": "", "\xfe\xff\xff\xff\x0f\x00\x00": "",
	} {
		if want == "" {
			want = "not-decodable"
		}
		if got := decode(t, d.AppendFramedJSON, rest); got != want {
			t.Errorf("%x gives %s, not %s", rest, got, want)
		}
	}
	if got := decode(t, d.AppendJSON, ""); got != `{"c":0}` {
		t.Errorf("a bare body gives %s", got)
	}
}

func TestMessagesThatExplode(t *testing.T) {
	wide := testenv.Must(Compile(schemaOf(proto3 + `message M { repeated M ` + strings.Repeat("m", 10000) + ` = 1; }`)))
	if got := decode(t, wide.AppendJSON, strings.Repeat(sized(1, ""), 500)); got != "too-large" {
		t.Errorf("defaults give %.50s", got)
	}
	lists := ""
	for range record.MaxDepth {
		lists = sized(6, sized(1, lists))
	}
	if got := decode(t, testenv.Must(Compile(schemaOf(withValue))).AppendJSON, sized(1, lists)); got != "too-deep" {
		t.Errorf("nested lists give %.50s", got)
	}
}

const mixed = proto3 + `message M {
	sint32 a = 1; optional uint32 b = 2; repeated sint64 c = 3; int32 d = 4; uint64 e = 5;
	string f = 6; M g = 7; repeated M h = 8; map<int32, M> i = 9;
	oneof o { bool j = 10; M k = 11; }
	sfixed32 l = 12; repeated fixed32 m = 13; sfixed64 n = 14; }`

// drawMixed draws a body of mixed whose fields come in any order, and any number of times.
func drawMixed(t *rapid.T, depth int) (body string) {
	for _, field := range rapid.SliceOfN(rapid.Int32Range(1, 14), 0, 12>>depth).Draw(t, "fields") {
		field, v := protowire.Number(field), rapid.Int64().Draw(t, "v")
		switch {
		case field == 3 && v%2 == 0:
			body += sized(field, number(1, v))
		case field == 6:
			body += sized(field, rapid.StringN(0, 3, -1).Draw(t, "text"))
		case field == 7 || field == 8 || field == 11:
			body += sized(field, drawMixed(t, depth+1))
		case field == 9:
			body += sized(field, number(1, v%3)+sized(2, drawMixed(t, depth+1)))
		case field == 12 || field == 13:
			body += string(protowire.AppendFixed32(protowire.AppendTag(nil, field, protowire.Fixed32Type), uint32(v)))
		case field == 14:
			body += string(protowire.AppendFixed64(protowire.AppendTag(nil, field, protowire.Fixed64Type), uint64(v)))
		default:
			body += number(field, v)
		}
	}
	return body
}

// plainly returns what marshals to the JSON of a value of the library's.
func plainly(v protoreflect.Value) any {
	members := map[string]any{}
	switch v := v.Interface().(type) {
	case protoreflect.Message:
		for i := range v.Descriptor().Fields().Len() {
			if f := v.Descriptor().Fields().Get(i); v.Has(f) || !f.HasPresence() {
				members[string(f.Name())] = plainly(v.Get(f))
			}
		}
	case protoreflect.Map:
		for key, value := range v.Range {
			members[key.String()] = plainly(value)
		}
	case protoreflect.List:
		var items []any
		for i := range v.Len() {
			items = append(items, plainly(v.Get(i)))
		}
		return items
	default:
		return v
	}
	return members
}

func TestAgreesWithTheLibrary(t *testing.T) {
	d := testenv.Must(Compile(schemaOf(mixed)))
	descriptor := testenv.Must(link(mixed, nil, nil)).Messages().Get(0)
	testenv.Check(t, func(t *rapid.T) {
		// Bodies that are joined merge, which makes fields recur.
		body := drawMixed(t, 0) + drawMixed(t, 0) + drawMixed(t, 0)
		if rapid.IntRange(0, 4).Draw(t, "whole") == 4 {
			body = body[:rapid.IntRange(0, len(body)).Draw(t, "cut")]
		}
		want := "not-decodable"
		if m := dynamicpb.NewMessage(descriptor); proto.Unmarshal([]byte(body), m) == nil {
			want = string(testenv.Must(json.Marshal(plainly(protoreflect.ValueOfMessage(m)), json.Deterministic(true))))
		}
		if got := decode(t, d.AppendJSON, body); got != want {
			t.Fatalf("%x gives\n%s, not\n%s", body, got, want)
		}
	})
}

func FuzzSchema(f *testing.F) {
	for _, rule := range rules {
		f.Add(rule[0], rule[1])
	}
	f.Fuzz(func(t *testing.T, schema, body string) {
		if d, err := Compile(schemaOf(schema)); err == nil {
			decode(t, d.AppendJSON, body)
		}
	})
}

func FuzzMessage(f *testing.F) {
	decoders := []*Decoder{testenv.Must(Compile(schemaOf(mixed)))}
	f.Add(uint8(0), "\x00"+numbers(1, 2, 3)+sized(9, number(1, 1)+sized(2, sized(11, ""))))
	for _, rule := range rules {
		f.Add(uint8(len(decoders)), "\x00"+rule[1])
		decoders = append(decoders, testenv.Must(Compile(schemaOf(rule[0]))))
	}
	f.Fuzz(func(t *testing.T, which uint8, rest string) {
		decode(t, decoders[int(which)%len(decoders)].AppendFramedJSON, rest)
	})
}

// BenchmarkFlatRecord compares the decoder with the library's, whose result is then marshalled.
func BenchmarkFlatRecord(b *testing.B) {
	const flat = proto3 + `import "google/protobuf/timestamp.proto"; message Reading {
		string station = 1; google.protobuf.Timestamp time = 2; float temperature = 3; optional double humidity = 4;
		double pressure = 5; int32 wind = 6; enum Q { GOOD = 0; } Q quality = 7; bool heated = 8; }`
	body := []byte(sized(1, "station-0042") + sized(2, numbers(1709294400, 250e6)) + "\x1d\x66\x66\x46\x40")
	body = protowire.AppendFixed64(append(body, 0x21), math.Float64bits(81.5))
	body = append(protowire.AppendFixed64(append(body, 0x29), math.Float64bits(1013.27)), number(6, 270)...)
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
		descriptor := testenv.Must(link(flat, noImports, nil)).Messages().Get(0)
		b.ReportAllocs()
		for b.Loop() {
			m := dynamicpb.NewMessage(descriptor)
			if err := proto.Unmarshal(body, m); err != nil {
				b.Fatal(err)
			}
			testenv.Must(json.Marshal(plainly(protoreflect.ValueOfMessage(m))))
		}
	})
}
