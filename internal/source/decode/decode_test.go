package decode_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode"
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
	return testenv.Must(decode.Preview("meters", *testenv.Must(o.Resolve())))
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

func TestALocalSchemaReadsMessagesWithoutFraming(t *testing.T) {
	path := filepath.Join(t.TempDir(), "reading.avsc")
	expect.NoError(t, os.WriteFile(path, []byte(`{"type":"record","name":"R","fields":[{"name":"n","type":"long"}]}`), 0o600))
	plan := planOf(decode.Options{Schema: path})
	expect.Equal(t, "the record", converted(plan, record.Message{Value: []byte{3}}), `{"n":-2}`)
	expect.Equal(t, "a framed message", converted(plan, record.Message{Value: []byte{0, 0, 0, 0, 1, 3}}), string(record.NotDecodable))
}

func TestAllLinesOfAMessageShareTheBoundsOfOneRun(t *testing.T) {
	plan := planOf(decode.Options{Decode: format.DecodeLineProtocol, Map: "last(range(200000)) as $n | ."})
	line := "fridge,device=f1 temperature=4 1\n"
	expect.Equal(t, "one line is mapped", strings.Contains(converted(plan, record.Message{Value: []byte(line)}), `"temperature":4`), true)
	expect.Equal(t, "many lines", converted(plan, record.Message{Value: []byte(strings.Repeat(line, 20_000))}), string(record.MappingLimit))
}
