// Package preset holds the mappings that epochseal ships. A log has the program in full, so a preset
// can be improved without changing what an audit computes. docs/mapping.md describes each.
package preset

import (
	"embed"
	"maps"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/format"
)

// Preset is a decoder and a program for one kind of message.
type Preset struct {
	Name, Summary string
	Decode        string // a value of --decode
	// Program is one jq expression that ends in a line break. It can stand in parentheses before a pipe.
	Program string
	Schema  *format.Schema // if Decode needs one
}

//go:embed programs
var files embed.FS

// presets lists each preset's files: those with the definitions that it shares, and then its own.
var presets = map[string]struct{ summary, decode, files string }{
	"the-things-stack":     {"Uplinks of The Things Stack, with a payload formatter", "json", "record the-things-stack"},
	"chirpstack":           {"Uplink events of ChirpStack 4, with a codec", "json", "record chirpstack"},
	"telegraf":             {"Telegraf's JSON, singly or in batches", "json", "record telegraf"},
	"debezium":             {"The rows of Debezium's change events", "json", "instant logical-types debezium"},
	"cloudevents":          {"CloudEvents 1.0 with JSON data: structured, in batches or in binary mode", "json", "record cloudevents"},
	"connect":              {"The payload of Kafka Connect's JSON envelope", "json", "instant logical-types connect"},
	"sparkplug-b":          {"Sparkplug B with named metrics, as JSON", "json", "record instant sparkplug-b"},
	"sparkplug-b-protobuf": {"Sparkplug B with named metrics, as Protobuf", "protobuf", "record instant sparkplug-b"},
	"senml":                {"SenML packs in JSON", "senml", "record senml"},
}

// Names lists the presets in order.
func Names() []string { return slices.Sorted(maps.Keys(presets)) }

// Get returns the preset of that name.
func Get(name string) (Preset, bool) {
	entry, ok := presets[name]
	if !ok {
		return Preset{}, false
	}
	var parts []string
	for file := range strings.FieldsSeq(entry.files) {
		parts = append(parts, read(file+".jq"))
	}
	p := Preset{Name: name, Summary: entry.summary, Decode: entry.decode, Program: strings.Join(parts, "\n")}
	if name == "sparkplug-b-protobuf" {
		p.Schema = &format.Schema{Type: format.SchemaProtobuf, Text: read("sparkplug-b.proto"), Message: "sparkplug.Payload"}
	}
	return p, true
}

// DefaultFor returns the program for a decoder whose values are no records, for when the user gives
// none. For other decoders it returns "".
func DefaultFor(decode string) string {
	switch decode {
	case "text":
		return read("text.jq")
	case "senml":
		p, _ := Get("senml")
		return p.Program
	}
	return ""
}

func read(name string) string {
	content, err := files.ReadFile("programs/" + name)
	if err != nil {
		panic(err) // The names are constants, and the files are embedded.
	}
	return string(content)
}
