package format

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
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
	// Precision is the unit of the times in line protocol.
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

// PlainJSON is the Decoding of a log without a mapping entry: each message is one record, as it stands.
var PlainJSON = Decoding{Decode: DecodeJSON}

// Equal reports whether both decode alike, to the letter.
func (d Decoding) Equal(other Decoding) bool { return reflect.DeepEqual(d, other) }

// String describes d in words that are safe to print.
func (d Decoding) String() string {
	parts := []string{"decoded as " + text.Safe(d.Decode)}
	if d.Precision != "" {
		parts[0] += " with times in " + text.Safe(d.Precision)
	}
	if d.Schema != nil {
		parts[0] += fmt.Sprintf(" by the schema with hash %s", d.Schema.ShortHash())
	}
	if d.Preset != nil {
		parts = append(parts, fmt.Sprintf("mapped by the preset %.40q with hash %s", d.Preset.Name, shortHash([]byte(d.Preset.Program))))
	}
	if d.Program != "" {
		const shown = 300
		if parts = append(parts, fmt.Sprintf("mapped by %.*q", shown, d.Program)); utf8.RuneCountInString(d.Program) > shown {
			parts[len(parts)-1] += " and more"
		}
	}
	return strings.Join(parts, ", then ")
}

func shortHash(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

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
