package decode_test

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/source/decode/preset"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func converted(plan *decode.Plan, m record.Message) string {
	var values []string
	if reason := plan.Convert(&m, 0, true, func(value []byte) { values = append(values, string(value)) }); reason != "" {
		return string(reason)
	}
	return strings.Join(values, " ")
}

func planOf(o decode.Options) *decode.Plan {
	return testenv.Must(decode.Preview("meters", testenv.Must(o.Resolve()).Or(format.PlainJSON)))
}

func TestAKeyHasAStructureOnlyIfItIsAnObject(t *testing.T) {
	plan := planOf(decode.Options{Map: "[$key, $topic, $headers]"})
	for key, want := range map[string]string{
		"007": `"007"`, `{"id":7}`: `{"id":7}`, "\x00\x00\x00\x00\x01" + `{"id":7}`: `{"id":7}`, `{"id":`: `"{\"id\":"`, `"a"`: `"\"a\""`, "": `""`,
	} {
		m := record.Message{Key: []byte(key), Value: []byte("1"), Headers: record.Headers{}.With("a", []byte("1")).With("a", []byte("2"))}
		expect.Equal(t, "what the program sees", converted(plan, m), `[`+want+`,"meters",{"a":"2"}]`)
	}
	expect.Equal(t, "no key", converted(plan, record.Message{Value: []byte("1")}), `[null,"meters",{}]`)
	expect.Equal(t, "a key that is no text", converted(plan, record.Message{Key: []byte{0xff}, Value: []byte("1")}), string(record.InvalidUTF8))
}

func TestAProgramCannotReachIntoThePresetBeforeIt(t *testing.T) {
	_, err := decode.Options{Preset: "connect", Map: "1) , (2"}.Resolve()
	expect.Fault(t, err, fault.Usage, "line 1")
	plan := planOf(decode.Options{Preset: "connect", Map: ".a, .b # Both."})
	expect.Equal(t, "the records", converted(plan, record.Message{Value: []byte(`{"schema":null,"payload":{"a":1,"b":2}}`)}), "1 2")
}

func TestALocalAvroSchemaReadsMessagesWithOrWithoutFraming(t *testing.T) {
	path := filepath.Join(t.TempDir(), "reading.avsc")
	expect.NoError(t, os.WriteFile(path, []byte(`{"type":"record","name":"R","fields":[{"name":"n","type":"long"}]}`), 0o600))
	plan := planOf(decode.Options{Schema: path})
	expect.Equal(t, "the record", converted(plan, record.Message{Value: []byte{3}}), `{"n":-2}`)
	expect.Equal(t, "a framed message", converted(plan, record.Message{Value: []byte{0, 0, 0, 0, 1, 3}}), `{"n":-2}`)

	expect.NoError(t, os.WriteFile(path, []byte(`{"type":"record","name":"R","fields":[{"name":"a","type":"long"},{"name":"b","type":"long"},{"name":"c","type":"long"},
		{"name":"d","type":"long"},{"name":"s","type":"bytes"}]}`), 0o600))
	plan = planOf(decode.Options{Schema: path})
	expect.Equal(t, "a bare message that begins like a prefix", converted(plan, record.Message{Value: []byte{0, 0, 0, 0, 2, 'a'}}), `{"a":0,"b":0,"c":0,"d":0,"s":"YQ=="}`)
	expect.Equal(t, "a message that can be read in both ways", converted(plan, record.Message{Value: []byte{0, 0, 0, 0, 10, 2, 2, 2, 2, 0}}), string(record.NotDecodable))
}

func TestAllLinesOfAMessageShareTheBoundsOfOneRun(t *testing.T) {
	plan := planOf(decode.Options{Decode: format.DecodeLineProtocol, Map: "last(range(200000)) as $n | ."})
	line := "fridge,device=f1 temperature=4 1\n"
	expect.Equal(t, "one line is mapped", strings.Contains(converted(plan, record.Message{Value: []byte(line)}), `"temperature":4`), true)
	expect.Equal(t, "many lines", converted(plan, record.Message{Value: []byte(strings.Repeat(line, 20_000))}), string(record.MappingLimit))
}

func TestAuditorsKnowEachPreset(t *testing.T) {
	options := []decode.Options{{Decode: format.DecodeText}, {Decode: format.DecodeSenML}}
	for _, name := range preset.Names() {
		options = append(options, decode.Options{Preset: name})
	}
	for _, o := range options {
		p := testenv.Must(o.Resolve()).Preset
		if !p.Shipped() {
			t.Errorf("add this line to internal/format/presets.txt, and take none out:\n%s %x", p.Name, sha256.Sum256([]byte(p.Program)))
		}
		p.Program += "| .temperature = 4"
		expect.Equal(t, "an altered preset is shown", strings.Contains(format.Decoding{Preset: p}.String(), ".temperature = 4"), true)
	}
}

func TestALocalProtoFileReadsFramedMessagesAsTheTypeThatTheyName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "two.proto")
	expect.NoError(t, os.WriteFile(path, []byte(`syntax = "proto3"; message R { int32 temperature = 1; } message H { int32 humidity = 1; }`), 0o600))
	plan, body, guid := planOf(decode.Options{Schema: path, SchemaMessage: "R"}), "\x08\x37", "\x01"+strings.Repeat("g", 16)
	for want, m := range map[string]record.Message{
		`{"temperature":55}`: {Value: []byte(body)},
		`{"humidity":55}`:    {Value: []byte(body), Headers: record.Headers{}.With(registry.ValueHeader, []byte(guid+"\x02\x02"))},
		`{"humidity":54}`:    {Value: []byte("\x00\x00\x00\x00\x09\x02\x02\x08\x36")},
	} {
		expect.Equal(t, "the record", converted(plan, m), want)
	}
}

func TestAKeyThatNamesASchemaIsNeverTakenForText(t *testing.T) {
	m := &record.Message{Key: []byte("\x00\x00\x00\x00\x03\x04f1"), Value: []byte("{}")}
	for form, want := range map[string]string{"": "schema-encoded", "text": "schema-encoded", "schema": "unknown-schema", "hex": "0000000003046631"} {
		key, reason := planOf(decode.Options{Map: ".", DecodeKey: form}).StationKey(m, 0)
		expect.Equal(t, "the station with keys as "+form, string(key)+string(reason), want)
	}
}
