// Package decode turns messages into the JSON values that become their records, as the mapping and schema entries of a
// log say. Writers and auditors share it, so all that it does is a function of those entries and the message.
// docs/decoders.md and docs/mapping.md specify it.
package decode

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/source/decode/mapping"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
)

// Plan is what the entries of one log say about its messages. It never changes, and is safe for concurrent use.
type Plan struct {
	Mappings format.Mappings

	topic       string
	stages      map[*format.Mapping]*stage
	schemas     map[registry.ID]*namedSchema
	schemaBytes int
}

// stage is a compiled format.Decoding.
type stage struct {
	format.Decoding
	precision time.Duration
	// local is nil unless there is a Schema, and program unless there is a preset or a program.
	local                bodyDecoder
	program              *mapping.Program
	usesKey, usesHeaders bool
}

// valuesNameSchemas reports whether the values that d decodes name entries of kind schema.
func valuesNameSchemas(d *format.Decoding) bool {
	return d.Schema == nil && (d.Decode == format.DecodeAvro || d.Decode == format.DecodeProtobuf)
}

func keysNameSchemas(d *format.Decoding) bool {
	return d.Key == format.KeyBySchema || d.Key == "" && valuesNameSchemas(d)
}

// UsesRegistry reports whether a writer needs a registry for the schemas that d meets.
func UsesRegistry(d format.Decoding) bool { return valuesNameSchemas(&d) || keysNameSchemas(&d) }

// Decoders lists the values of format.Decoding.Decode.
var Decoders = []string{format.DecodeJSON, format.DecodeAvro, format.DecodeProtobuf, format.DecodeLineProtocol, format.DecodeSenML, format.DecodeText}

var precisions = map[string]time.Duration{"": time.Nanosecond, "ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "s": time.Second}

func compile(d format.Decoding) (s *stage, err error) {
	s = &stage{Decoding: d, precision: precisions[d.Precision]}
	switch {
	case !d.Valid():
		return nil, fmt.Errorf("a mapping has up to %d KiB of UTF-8, and a schema up to %d", format.MaxProgramBytes>>10, format.MaxSchemaBytes>>10)
	case !slices.Contains(Decoders, d.Decode):
		return nil, fmt.Errorf("there is no decoder %.40q; choose among %s", d.Decode, strings.Join(Decoders, ", "))
	case d.Decode == format.DecodeLineProtocol && s.precision == 0:
		return nil, fmt.Errorf("line protocol has no precision %.40q; choose among ns, us, ms and s", d.Precision)
	case !slices.Contains([]string{"", format.KeyBySchema, format.KeyAsText, format.KeyAsHex}, d.Key):
		return nil, fmt.Errorf("a key is not decoded as %.40q; choose among schema, text and hex", d.Key)
	case d.Decode != format.DecodeLineProtocol && d.Precision != "":
		return nil, errors.New("only line protocol has a precision")
	case d.Schema != nil && (d.Schema.Type != d.Decode || d.Decode == format.DecodeJSON):
		return nil, fmt.Errorf("a schema of type %.40q is none for the decoder %s", d.Schema.Type, d.Decode)
	case d.Schema != nil:
		if s.local, err = compileSchema(*d.Schema); err != nil {
			return nil, err
		}
	}
	var programs []string
	if d.Preset != nil {
		programs = append(programs, d.Preset.Program)
	}
	if d.Program != "" {
		// Compiled alone, a program cannot close the parenthesis around it, and an error has its own line and column.
		if _, err := mapping.Compile(d.Program); err != nil {
			return nil, fmt.Errorf("the mapping's jq does not compile: %w", err)
		}
		programs = append(programs, d.Program)
	}
	if len(programs) == 0 {
		return s, nil
	}
	if s.program, err = mapping.Compile("(" + strings.Join(programs, "\n) | (") + "\n)"); err != nil {
		return nil, err
	}
	s.usesKey, s.usesHeaders = s.program.Uses("$key"), s.program.Uses("$headers")
	return s, nil
}

// Preview returns the plan of a log that has d from its first offset on. If d cannot be used, the error is of class fault.Usage.
func Preview(topic string, d format.Decoding) (*Plan, error) {
	s, err := compile(d)
	if err != nil {
		return nil, fault.Usagef("%w", err)
	}
	m := &format.Mapping{Version: format.MappingVersion, Decoding: d}
	return &Plan{Mappings: format.Mappings{m}, topic: topic, stages: map[*format.Mapping]*stage{m: s}}, nil
}

// NewPlan returns the plan of a topic's log that has the given entries.
func NewPlan(topic string, entries ...format.Entry) (*Plan, error) {
	return (&Plan{topic: topic}).With(entries...)
}

// With returns p with further entries of its log. It ignores those that are neither a mapping nor a schema.
func (p *Plan) With(entries ...format.Entry) (*Plan, error) {
	next := &Plan{slices.Clone(p.Mappings), p.topic, map[*format.Mapping]*stage{}, map[registry.ID]*namedSchema{}, p.schemaBytes}
	maps.Copy(next.stages, p.stages)
	maps.Copy(next.schemas, p.schemas)
	for _, e := range entries {
		switch {
		case e.Mapping != nil && e.Mapping.Version != format.MappingVersion:
			return nil, fault.Haltf("a mapping of version %d: %w", e.Mapping.Version, format.ErrVersion)
		case e.Mapping != nil:
			s, err := compile(e.Mapping.Decoding)
			if err != nil {
				return nil, fault.Evidencef("the mapping from offset %d on cannot be used: %w", e.Mapping.FirstOffset, err)
			}
			next.Mappings, next.stages[e.Mapping] = append(next.Mappings, e.Mapping), s
		case e.Schema != nil:
			id, err := registry.ParseID(e.Schema.ID)
			if err != nil || next.schemas[id] != nil {
				return nil, fault.Evidencef("the schema from offset %d on has an id that is malformed or taken", e.Schema.FirstOffset)
			}
			next.schemas[id], next.schemaBytes = newNamedSchema(e.Schema), next.schemaBytes+len(e.Raw)
		}
	}
	return next, nil
}

// Converter returns p as the canonical decoder takes it, which is nil if no message is converted.
func (p *Plan) Converter() canon.Converter {
	if len(p.Mappings) == 0 {
		return nil
	}
	return p
}

// Converts implements canon.Converter.
func (p *Plan) Converts(offset int64) bool { return p.Mappings.At(offset).Decoding != format.PlainJSON }
