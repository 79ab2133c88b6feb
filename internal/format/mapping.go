package format

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for the list of presets
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/base/text"
)

// The decoders, which turn a message's bytes into JSON values.
const (
	DecodeJSON         = "json"
	DecodeAvro         = "avro"
	DecodeProtobuf     = "protobuf"
	DecodeLineProtocol = "line-protocol"
	DecodeSenML        = "senml"
	DecodeText         = "text"
)

// The ways to decode a message's key.
const (
	KeyBySchema = "schema"
	KeyAsText   = "text"
	KeyAsHex    = "hex"
)

// Bounds on what stands between messages and their records.
const (
	// MappingVersion names the rules of the decoders and of jq. A change to what any message yields takes a new one.
	MappingVersion  = 1
	MaxProgramBytes = 64 << 10
	// MaxMessageRecords is the most records that one message can yield.
	MaxMessageRecords = 10_000
)

// Decoding says how messages become records.
type Decoding struct {
	Decode string `json:"decode"`
	// Key is how keys are decoded. If it is empty, they are decoded by schema if values name theirs, and else as text.
	Key string `json:"key,omitzero"`
	// Precision is the unit of the times in line protocol, which is ns if it is empty.
	Precision string `json:"precision,omitzero"`
	// Schema is that of every message. Without it, each message of Avro or Protobuf names a schema entry.
	Schema *Schema `json:"schema,omitzero"`
	// Preset runs before Program. Both are jq.
	Preset  *Preset `json:"preset,omitzero"`
	Program string  `json:"program,omitzero"`
}

// Preset is a mapping that epochseal ships, in full.
type Preset struct {
	Name    string `json:"name"`
	Program string `json:"program"`
}

// shippedPresets has a line for each text of a preset in any release: its name and its hash. Lines are only ever added.
//
//go:embed presets.txt
var shippedPresets string

// Shipped reports whether p is, to the letter, a preset of that name in this or an earlier release.
func (p *Preset) Shipped() bool {
	return slices.Contains(strings.Split(shippedPresets, "\n"), fmt.Sprintf("%s %x", p.Name, sha256.Sum256([]byte(p.Program))))
}

// PlainJSON is the Decoding of a log without a mapping entry: each message is one record, as it stands.
var PlainJSON = Decoding{Decode: DecodeJSON}

// Or returns d, with the decoder of other if d names none.
func (d Decoding) Or(other Decoding) Decoding {
	if d.Decode == "" {
		d.Decode, d.Key, d.Precision, d.Schema = other.Decode, cmp.Or(d.Key, other.Key), cmp.Or(d.Precision, other.Precision), other.Schema
	}
	return d
}

// Equal reports whether both decode alike, to the letter.
func (d Decoding) Equal(other Decoding) bool { return reflect.DeepEqual(d, other) }

// String describes d in words that are safe to print. They leave out nothing of a program that the operator wrote.
func (d Decoding) String() string {
	parts := []string{"decoded as " + text.Safe(d.Decode)}
	if d.Precision != "" {
		parts[0] += " with times in " + text.Safe(d.Precision)
	}
	if d.Schema != nil {
		parts[0] += fmt.Sprintf(" by the schema with hash %s", d.Schema.ShortHash())
	}
	if d.Key != "" {
		parts[0] += fmt.Sprintf(", with keys as %.20q", d.Key)
	}
	if d.Preset != nil && d.Preset.Shipped() {
		parts = append(parts, fmt.Sprintf("mapped by the preset %q, as epochseal ships it", d.Preset.Name))
	} else if d.Preset != nil {
		parts = append(parts, fmt.Sprintf("mapped by a preset %.40q THAT THIS RELEASE DOES NOT KNOW, which is %q", d.Preset.Name, d.Preset.Program))
	}
	if d.Program != "" {
		parts = append(parts, fmt.Sprintf("mapped by %q", d.Program))
	}
	return strings.Join(parts, ", then ")
}

// Valid reports whether an entry can hold d. Whether it compiles is up to package decode.
func (d Decoding) Valid() bool {
	programs := []string{d.Program}
	if d.Preset != nil {
		programs = append(programs, d.Preset.Program)
	}
	return d.Decode != "" && (d.Schema == nil || d.Schema.Valid()) &&
		!slices.ContainsFunc(programs, func(program string) bool { return len(program) > MaxProgramBytes || !utf8.ValidString(program) })
}

// Mapping is the entry that says how a log's messages become records, from an offset on.
type Mapping struct {
	Version     int   `json:"version"`
	FirstOffset int64 `json:"firstOffset"`
	Decoding
	// Aggregate has the fields that are aggregated beyond the profile's, in order. It holds for the checkpoints whose
	// last offset is FirstOffset or later.
	Aggregate []string `json:"aggregate,omitempty"`
}

// Entry encodes m.
func (m Mapping) Entry() Entry {
	return Entry{Raw: wrap(KindMapping, m, Payload{}), Kind: KindMapping, Mapping: &m}
}

func (m Mapping) valid() bool {
	return m.Version == MappingVersion && inRange(m.FirstOffset) && m.Valid()
}

// laterMapping returns a mapping's version if only a later release can read it, and else 0.
func laterMapping(text []byte) int {
	if version, err := strconv.Atoi(string(text)); err == nil && version > MappingVersion {
		return version
	}
	return 0
}

// SameAs reports whether the two differ in nothing but their offsets.
func (m Mapping) SameAs(other *Mapping) bool {
	return m.Equal(other.Decoding) && slices.Equal(m.Aggregate, other.Aggregate)
}

// Mappings are those of one log, in order.
type Mappings []*Mapping

// At returns the mapping that is in force at an offset.
func (all Mappings) At(offset int64) *Mapping {
	for _, m := range slices.Backward(all) {
		if m.FirstOffset <= offset {
			return m
		}
	}
	return &noMapping
}

var noMapping = Mapping{Version: MappingVersion, Decoding: PlainJSON}

// Latest returns the mapping that is in force from the last one's offset on.
func (all Mappings) Latest() *Mapping { return all.At(MaxNumber) }

// MostRecords returns how many records any one message up to an offset can have yielded.
func (all Mappings) MostRecords(offset int64) int64 {
	if slices.ContainsFunc(all, func(m *Mapping) bool { return m.FirstOffset <= offset && m.Decoding != PlainJSON }) {
		return MaxMessageRecords
	}
	return 1
}

// FewestMessages returns how many messages it takes to yield the records of w.
func (all Mappings) FewestMessages(w *Window) int64 {
	return (w.Records-1)/all.MostRecords(w.OffsetEnd) + 1
}

// Allow reports whether the offsets of w have room for its records.
func (all Mappings) Allow(w *Window) bool {
	return all.FewestMessages(w) <= w.OffsetEnd-w.OffsetStart+1
}
