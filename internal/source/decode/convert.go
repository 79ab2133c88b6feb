package decode

import (
	"fmt"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/mapping"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
	"github.com/epochseal/epochseal/internal/source/decode/textform"
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Convert implements canon.Converter. The message must be one that p converts.
func (p *Plan) Convert(m *record.Message, offset int64, kafka bool, yield func(value []byte)) record.Reason {
	reason, _ := p.Explain(m, offset, kafka, yield)
	return reason
}

// Explain is Convert, with an error that tells people why the mapping has failed, if it has.
func (p *Plan) Explain(m *record.Message, offset int64, kafka bool, yield func(value []byte)) (reason record.Reason, cause error) {
	s := p.stages[p.Mappings.At(offset)]
	if len(m.Value) > record.MaxBytes {
		return record.TooLarge, nil
	}
	if s.program == nil {
		return p.values(s, m, offset, kafka, yield), nil
	}
	in := mapping.Input{Topic: p.topic, TimestampMillis: -1}
	if s.Decode == format.DecodeLineProtocol { // No other decoder gives several values.
		in.Spent = new(mapping.Spent)
	}
	if kafka {
		if reason = p.fillFromKafka(s, m, offset, &in); reason != "" {
			return reason, nil
		}
	}
	undecodable := p.values(s, m, offset, kafka, func(value []byte) {
		if in.Value = value; reason == "" {
			reason, cause = s.program.Run(in, yield)
		}
	})
	if undecodable != "" {
		return undecodable, nil
	}
	return reason, cause
}

// values calls yield with what the decoder makes of the message's value.
func (p *Plan) values(s *stage, m *record.Message, offset int64, kafka bool, yield func([]byte)) record.Reason {
	switch s.Decode {
	case format.DecodeLineProtocol:
		return textform.LineProtocol(m.Value, s.precision, yield)
	case format.DecodeText:
		return textform.Text(m.Value, yield)
	case format.DecodeSenML:
		received := int64(-1)
		if kafka {
			received = int64(m.Timestamp)
		}
		return textform.SenML(m.Value, received, yield)
	case format.DecodeJSON:
		value := m.Value
		if kafka {
			value, _ = canon.CutRegistryPrefix(value)
		}
		yield(value)
		return ""
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	var reason record.Reason
	if s.local != nil {
		*buffer, reason = s.appendLocal((*buffer)[:0], m)
	} else if id, rest, framed := valueFrame(m); framed {
		*buffer, reason = p.appendFramed((*buffer)[:0], id, rest, offset)
	} else {
		reason = record.NotDecodable
	}
	if reason == "" {
		yield(*buffer)
	}
	return reason
}

// appendLocal decodes a value by the stage's own schema, whichever schema its framing names, if it has any. Bare Avro can
// begin like a prefix, so a value that can be read in both ways is read in neither.
func (s *stage) appendLocal(dst []byte, m *record.Message) ([]byte, record.Reason) {
	_, rest, framed := valueFrame(m)
	if !framed {
		return s.local.AppendJSON(dst, m.Value)
	}
	out, reason := s.local.AppendFramedJSON(dst, rest)
	if m.Headers.Last(registry.ValueHeader) != nil {
		return out, reason
	}
	bare, bareReason := s.local.AppendJSON(nil, m.Value)
	switch {
	case bareReason != "":
		return out, reason
	case reason == "":
		return dst, record.NotDecodable
	}
	return append(dst, bare...), ""
}

// fillFromKafka sets those of a program's variables that it uses.
func (p *Plan) fillFromKafka(s *stage, m *record.Message, offset int64, in *mapping.Input) (reason record.Reason) {
	if in.TimestampMillis = int64(m.Timestamp); s.usesHeaders {
		for key, value := range m.Headers.All() {
			in.Headers = append(in.Headers, mapping.Header{Key: string(key), Value: value})
		}
	}
	if s.usesKey {
		in.Key, reason = p.key(s, m, offset)
	}
	return reason
}

// key returns the message's key as JSON, or nil if it has none. Only a schema or a JSON object gives it a structure. All
// else is text, so that the keys 007 and a7 are of one type.
func (p *Plan) key(s *stage, m *record.Message, offset int64) ([]byte, record.Reason) {
	id, rest, framed := keyFrame(m)
	switch {
	case m.Key == nil:
		return nil, ""
	case s.Key == format.KeyAsHex:
		return fmt.Appendf(nil, `"%x"`, m.Key), ""
	case framed && keysNameSchemas(&s.Decoding):
		return p.appendFramed(nil, id, rest, offset)
	case !framed:
		rest = m.Key
	}
	if value := jsontext.Value(rest); value.IsValid() && (framed || value.Kind() == '{') {
		return rest, ""
	} else if framed {
		return nil, record.SchemaEncoded
	}
	quoted, err := jsontext.AppendQuote(nil, m.Key)
	if err != nil {
		return nil, record.InvalidUTF8
	}
	return quoted, ""
}

// StationKey implements canon.Converter. A key with a schema must be a string or a number.
func (p *Plan) StationKey(m *record.Message, offset int64) ([]byte, record.Reason) {
	s := p.stages[p.Mappings.At(offset)]
	if _, _, framed := keyFrame(m); !framed && s.Key != format.KeyAsHex || m.Key == nil {
		return m.Key, ""
	}
	key, reason := p.key(s, m, offset)
	switch kind := jsontext.Value(key).Kind(); {
	case reason != "" || kind == '0':
		return key, reason
	case kind == 'n':
		return nil, ""
	}
	station, err := jsontext.AppendUnquote(nil, key)
	if err != nil {
		return nil, record.BadStation
	}
	return station, ""
}
