package canon

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"slices"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Decoder turns chunks of source messages into batches. It is not safe for concurrent use.
type Decoder struct {
	canon   *Canonicalizer
	profile profile.Profile
	windows windowIndex

	envelope  envelope // of the message at hand
	converted convertedMessage
}

// NewDecoder returns a Decoder for p, and for the secret that p names, if it names one.
func NewDecoder(p profile.Profile, secret *Secret) (*Decoder, error) {
	c, err := New(p, secret)
	if err != nil {
		return nil, err
	}
	return &Decoder{canon: c, profile: p, windows: newWindowIndex()}, nil
}

// Decode resets into and fills it from chunk, adding base to every offset. The batch shares
// no memory with the chunk.
func (d *Decoder) Decode(chunk *record.Chunk, base int64, into *record.Batch) {
	d.DecodeWith(nil, chunk, base, into)
}

// DecodeWith is Decode for a log with mappings. Since they can make much of little, and take long, it may stop early. The batch's Next
// then tells where the rest of the chunk begins.
func (d *Decoder) DecodeWith(c Converter, chunk *record.Chunk, base int64, into *record.Batch) {
	into.Reset()
	into.Next, into.SpansBytes = chunk.Next+base, len(d.profile.Aggregate)*record.SpanBytes
	reserve(into, chunk.Messages)
	d.windows.reset()
	env := &d.envelope
	*env = envelope{sources: sources{
		useKey:       chunk.Kafka && d.profile.StationFrom == profile.FromKey,
		useTimestamp: chunk.Kafka && d.profile.TimeFrom == profile.FromTimestamp,
	}}
	tookLong := false
	for i := range chunk.Messages {
		m := &chunk.Messages[i]
		env.key, env.timestamp = m.Key, m.Timestamp
		reason := unreadable(m)
		switch {
		case reason != "":
		case c == nil || !c.Converts(m.Offset+base):
			var data []byte
			if data, reason = d.appendRecord(into.Data, m.Value, chunk.Kafka, env); reason == "" {
				data = append(data, '\n')
				d.place(into, m.Offset+base, d.canon.fields.Station, d.canon.fields.Time, len(into.Data), len(data), d.addSpans(into, len(into.Data), len(data)))
				into.Data = data
			}
		case len(into.Data) > maxConvertedBatchBytes || tookLong:
			into.Next = m.Offset + base
			return
		default:
			reason = d.convert(c, m, base, chunk.Kafka, env, into)
			tookLong = reason == record.MappingLimit
		}
		if reason != "" {
			into.Rejects = append(into.Rejects, reject(m, base, reason))
		}
	}
}

// reserve makes room in an empty batch for as many records as there are messages. Growing step by step would allocate five times as much.
func reserve(into *record.Batch, messages []record.Message) {
	if cap(into.Records) >= len(messages) {
		return
	}
	size := len(messages)
	for i := range messages {
		size += min(len(messages[i].Value), record.MaxBytes)
	}
	into.Records, into.Data = slices.Grow(into.Records, len(messages)), slices.Grow(into.Data, size)
	into.Spans = slices.Grow(into.Spans, min(len(messages)*into.SpansBytes, size/4))
}

// Batches is DecodeWith for a whole chunk. It yields into once for each part.
func (d *Decoder) Batches(c Converter, chunk *record.Chunk, base int64, into *record.Batch) iter.Seq[*record.Batch] {
	return func(yield func(*record.Batch) bool) {
		for part := chunk; ; part = chunk.Between(into.Next-base, chunk.Next) {
			d.DecodeWith(c, part, base, into)
			if !yield(into) || into.Next-base == chunk.Next {
				return
			}
		}
	}
}

// place adds the record that is in the batch's data from start up to end.
func (d *Decoder) place(into *record.Batch, offset int64, station []byte, t record.Instant, start, end int, spansEnd uint32) {
	into.Records = append(into.Records, record.Record{})
	r := &into.Records[len(into.Records)-1]
	r.Offset, r.Time, r.Start, r.End, r.SpansEnd = offset, t, uint32(start), uint32(end), spansEnd
	r.Window = d.windows.place(into, station, t.Millis(), &d.profile)
}

// addSpans adds the spans of the record that was just written, and returns its Record.SpansEnd.
func (d *Decoder) addSpans(into *record.Batch, start, end int) uint32 {
	spans, ok := d.canon.appendSpans(into.Spans, start, end)
	if !ok {
		return 0
	}
	into.Spans = spans
	return uint32(len(spans))
}

// unreadable returns the reason to reject a message whatever its value is, or "".
func unreadable(m *record.Message) record.Reason {
	switch {
	case m.Origin != nil && m.Origin.Reject != "":
		return m.Origin.Reject
	case m.Origin != nil && m.Origin.Oversize != nil:
		return record.TooLarge
	case m.Value == nil:
		return record.Tombstone
	}
	return ""
}

// CutRegistryPrefix returns a Kafka value without the Schema Registry's zero byte and schema id, if it has those.
func CutRegistryPrefix(value []byte) (body []byte, prefixed bool) {
	const prefixBytes = 5
	if len(value) >= prefixBytes && value[0] == 0 {
		return value[prefixBytes:], true
	}
	return value, false
}

func (d *Decoder) appendRecord(dst, body []byte, kafka bool, env *envelope) ([]byte, record.Reason) {
	prefixed := false
	if kafka {
		body, prefixed = CutRegistryPrefix(body)
	}
	out, reason := d.canon.appendMessage(dst, body, env)
	if reason == record.NotJSON && (prefixed || isAvro(body)) {
		reason = record.SchemaEncoded
	}
	return out, reason
}

// isAvro recognizes an Avro container and Avro's single-object encoding.
func isAvro(value []byte) bool {
	return bytes.HasPrefix(value, []byte("Obj\x01")) || bytes.HasPrefix(value, []byte("\xC3\x01"))
}

func reject(m *record.Message, base int64, reason record.Reason) record.Reject {
	r := record.Reject{Offset: m.Offset + base, Reason: reason, Line: m.Line}
	if reason == record.Tombstone {
		return r
	}
	original := m.Value
	if m.Origin != nil {
		original = m.Origin.Bytes
	}
	switch {
	case m.Origin != nil && m.Origin.Oversize != nil:
		r.Oversize = new(*m.Origin.Oversize)
	case len(original) > record.MaxBytes:
		r.Oversize = &record.Oversize{Length: int64(len(original)), SHA256: sha256.Sum256(original)}
	}
	if r.Oversize != nil {
		original = original[:min(len(original), record.KeptPrefixBytes)]
	}
	r.Data = append([]byte{}, original...)
	return r
}
