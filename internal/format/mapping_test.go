package format_test

import (
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestMappingAndSchemaEntriesAreAsTheGoldenOnes(t *testing.T) {
	schema := format.Schema{Type: format.SchemaProtobuf, Text: `import "a.proto";`, References: []format.SchemaReference{{Name: "a.proto", Text: "message A {}"}}}
	local := schema
	local.Message = "A"
	var lines []byte
	for _, entry := range []format.Entry{
		format.Mapping{Version: 1, Decoding: format.PlainJSON, Aggregate: []string{"humidity"}}.Entry(),
		format.Mapping{Version: 1, FirstOffset: 7, Decoding: format.Decoding{Decode: format.DecodeLineProtocol, Precision: "s", Preset: &format.Preset{Name: "p", Program: ".[]"}, Program: ".a"}}.Entry(),
		format.Mapping{Version: 1, FirstOffset: 8, Decoding: format.Decoding{Decode: format.DecodeProtobuf, Schema: &local}}.Entry(),
		format.SchemaEntry{FirstOffset: 9, ID: "12", Schema: schema}.Entry(),
	} {
		expect.Equal(t, "the entry when it is read", testenv.Must(format.ParseEntry(entry.Raw)), entry)
		lines = append(append(lines, entry.Raw...), '\n')
	}
	testenv.Golden(t, "testdata/mapping-v1.ndjson", lines)
}

func TestAMappingHasOneSpellingAndALaterVersionIsLeftUnread(t *testing.T) {
	for _, raw := range []string{
		`{"aggregate":[],"decode":"json","firstOffset":0,"kind":"mapping","version":1}`,
		`{"decode":"json","firstOffset":-1,"kind":"mapping","version":1}`,
		`{"decode":"json","firstOffset":0,"kind":"mapping","program":"","version":1}`,
		`{"decode":"json","firstOffset":0,"kind":"mapping","other":1,"version":1}`,
		`{"firstOffset":0,"id":"","kind":"schema","schema":{"text":"","type":"avro"}}`,
	} {
		if _, err := format.ParseEntry([]byte(raw)); err == nil {
			t.Errorf("%s is read", raw)
		}
	}
	expect.Equal(t, "a later version", testenv.Must(format.ParseEntry([]byte(`{"kind":"mapping","other":1,"version":2}`))).Mapping, &format.Mapping{Version: 2})
}
