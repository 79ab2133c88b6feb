package registrytest

import (
	"embed"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

//go:embed testdata/generated.json testdata/schemas
var testdata embed.FS

// Data is what testdata/generate.py wrote with Confluent's Python serializers and fastavro.
type Data struct {
	Schemas    []Schema    `json:"schemas"`
	Messages   []Message   `json:"messages"`
	Containers []Container `json:"containers"`
}

// Message is a Kafka message, with the JSON that its key and value should give. Every value has a
// station and a time. A topic's name begins with its decoder's, and ends in "-guid" if headers name its schemas.
//
//	avro-id, avro-guid, protobuf-id, protobuf-guid  four readings with keys; a second schema adds humidity to the last two
//	protobuf-nested-id, protobuf-nested-guid        a nested message, with a reference
//	avro-references                                 references that have references
//	avro-types, protobuf-types                      many types
type Message struct {
	Topic     string            `json:"topic"`
	Key       []byte            `json:"key"`
	Value     []byte            `json:"value"`
	Headers   map[string][]byte `json:"headers"`
	KeyJSON   string            `json:"keyJSON"`
	ValueJSON string            `json:"valueJSON"`
}

// Container is an Avro container file of several blocks, with the JSON of its records.
type Container struct {
	Codec   string   `json:"codec"`
	Data    []byte   `json:"data"`
	Records []string `json:"records"`
}

// Generated returns a new copy of the generated data.
func Generated() Data {
	var data Data
	if err := json.Unmarshal(testenv.Must(testdata.ReadFile("testdata/generated.json")), &data); err != nil {
		panic(err)
	}
	return data
}

// Topic returns the messages of one topic, in order. It panics if there is no such topic.
func (d Data) Topic(name string) []Message {
	messages := slices.DeleteFunc(slices.Clone(d.Messages), func(m Message) bool { return m.Topic != name })
	if len(messages) == 0 {
		panic("no generated topic is named " + name)
	}
	return messages
}

// ProtoFiles writes the .proto files of the generated messages into a new folder, and returns it.
// They are reading.proto, reading_v2.proto, and site.proto, which imports common/place.proto.
func ProtoFiles(t testing.TB) string {
	t.Helper()
	folder := t.TempDir()
	if err := os.CopyFS(folder, testdata); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(folder, "testdata", "schemas")
}
