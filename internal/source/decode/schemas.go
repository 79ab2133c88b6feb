package decode

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/avro"
	"github.com/epochseal/epochseal/internal/source/decode/protobuf"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
)

// bodyDecoder is a compiled schema.
type bodyDecoder interface {
	AppendJSON(dst, body []byte) ([]byte, record.Reason)
	AppendFramedJSON(dst, rest []byte) ([]byte, record.Reason)
}

// asJSON is the decoder for a JSON Schema, whose messages are JSON already.
type asJSON struct{}

func (asJSON) AppendJSON(dst, body []byte) ([]byte, record.Reason) { return append(dst, body...), "" }
func (asJSON) AppendFramedJSON(dst, rest []byte) ([]byte, record.Reason) {
	return append(dst, rest...), ""
}

func compileSchema(s format.Schema) (bodyDecoder, error) {
	switch s.Type {
	case format.SchemaAvro:
		return avro.Compile(s)
	case format.SchemaProtobuf:
		return protobuf.Compile(s)
	case format.SchemaJSON:
		return asJSON{}, nil
	}
	return nil, fmt.Errorf("there is no decoder for a schema of type %.40q", s.Type)
}

// namedSchema is a schema entry. It is compiled when a message first names it.
type namedSchema struct {
	firstOffset int64
	decoder     func() (bodyDecoder, error)
}

func newNamedSchema(e *format.SchemaEntry) *namedSchema {
	return &namedSchema{e.FirstOffset, sync.OnceValues(func() (bodyDecoder, error) { return compileSchema(e.Schema) })}
}

func valueFrame(m *record.Message) (id registry.ID, rest []byte, framed bool) {
	return registry.Split(m.Value, m.Headers.Last(registry.ValueHeader))
}

func keyFrame(m *record.Message) (id registry.ID, rest []byte, framed bool) {
	return registry.Split(m.Key, m.Headers.Last(registry.KeyHeader))
}

func (p *Plan) appendFramed(dst []byte, id registry.ID, rest []byte, offset int64) ([]byte, record.Reason) {
	schema := p.schemas[id]
	if schema == nil || offset < schema.firstOffset {
		return dst, record.UnknownSchema
	}
	decoder, err := schema.decoder()
	if err != nil {
		return dst, record.BadSchema
	}
	return decoder.AppendFramedJSON(dst, rest)
}

// Registry gives schemas. Package registry has the client, and says what its errors mean.
type Registry interface {
	Fetch(context.Context, registry.ID) (format.Schema, error)
}

// Bounds on the schema entries of one log. Whoever can write to a topic could otherwise have it copy a whole registry.
const (
	maxSchemas     = 4096
	maxSchemaBytes = 16 << 20
)

// Learner takes the schemas that a log lacks from a registry.
type Learner struct {
	// Registry is nil if none was given.
	Registry Registry
	// From is the first offset for which a schema can be taken on. What was read before keeps its meaning.
	From int64
	// StationFromKey tells that keys are decoded even if no program uses them.
	StationFromKey bool
	// Warn is told of each schema that cannot be used, whose messages become rejects for that reason.
	Warn func(reason record.Reason, cause error)
}

// Learn returns an entry for each schema that the chunk's messages are the first to name, and the plan with them. If the
// registry gives no answer, it fails, so that no message is rejected for that.
func (l Learner) Learn(ctx context.Context, p *Plan, chunk *record.Chunk, base int64) (_ *Plan, entries []format.Entry, _ error) {
	// The chunk was read before the registry is asked. So its answer holds for all of the chunk, and for no later one.
	lacking := map[registry.ID]bool{}
	for i := 0; i < len(chunk.Messages) && len(p.Mappings) > 0; i++ {
		m := &chunk.Messages[i]
		offset := m.Offset + base
		s := p.stages[p.Mappings.At(offset)]
		if offset < l.From || m.Value == nil || s == nil {
			continue
		}
		named := [...]bool{valuesNameSchemas(&s.Decoding), keysNameSchemas(&s.Decoding) && (s.usesKey || l.StationFromKey)}
		for n, frame := range [...]func(*record.Message) (registry.ID, []byte, bool){valueFrame, keyFrame} {
			if !named[n] {
				continue
			}
			id, _, framed := frame(m)
			if !framed || p.schemas[id] != nil || lacking[id] {
				continue
			}
			entry, err := l.fetch(ctx, p, id, offset)
			if err != nil {
				return nil, nil, err
			}
			if lacking[id] = entry == nil; entry != nil {
				entries = append(entries, *entry)
				p, _ = p.With(*entry) // Its id parses, and its schema is not compiled yet.
				if _, err := p.schemas[id].decoder(); err != nil {
					l.Warn(record.BadSchema, fmt.Errorf("schema %s: %w", id, err))
				}
			}
		}
	}
	return p, entries, nil
}

// fetch returns nil if the registry has answered, and has no schema that the log can hold.
func (l Learner) fetch(ctx context.Context, p *Plan, id registry.ID, offset int64) (*format.Entry, error) {
	if l.Registry == nil {
		return nil, fault.Usagef("the message at offset %d of topic %s names schema %s, which its log does not have; give the registry with %s", offset, p.topic, id, fault.Flag("schema-registry"))
	}
	schema, err := l.Registry.Fetch(ctx, id)
	if err == nil && !schema.Valid() {
		err = fmt.Errorf("schema %s: %w", id, registry.ErrUnusable)
	}
	if errors.Is(err, registry.ErrUnknown) || errors.Is(err, registry.ErrUnusable) {
		l.Warn(record.UnknownSchema, err)
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("sealing waits for schema %s: %w", id, err)
	}
	entry := format.SchemaEntry{FirstOffset: offset, ID: id.String(), Schema: schema}.Entry()
	if len(p.schemas) == maxSchemas || p.schemaBytes+len(entry.Raw) > maxSchemaBytes {
		l.Warn(record.UnknownSchema, fmt.Errorf("schema %s: a log holds up to %d schemas of %d MiB in all; continue the pipeline under a new name", id, maxSchemas, maxSchemaBytes>>20))
		return nil, nil
	}
	return &entry, nil
}
