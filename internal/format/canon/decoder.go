package canon

import (
	"bytes"
	"crypto/sha256"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Decoder turns chunks of source messages into batches. It is not safe for concurrent use.
type Decoder struct {
	canon   *Canonicalizer
	profile profile.Profile
	windows windowIndex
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
	into.Reset()
	into.Next = chunk.Next + base
	d.windows.reset()
	env := envelope{sources: sources{
		useKey:       chunk.Kafka && d.profile.StationFrom == profile.FromKey,
		useTimestamp: chunk.Kafka && d.profile.TimeFrom == profile.FromTimestamp,
	}}
	for i := range chunk.Messages {
		m := &chunk.Messages[i]
		env.key, env.timestamp = m.Key, m.Timestamp
		data, reason := d.appendRecord(into.Data, m, chunk.Kafka, &env)
		if reason != "" {
			into.Rejects = append(into.Rejects, reject(m, base, reason))
			continue
		}
		data = append(data, '\n')
		into.Records = append(into.Records, record.Record{})
		r := &into.Records[len(into.Records)-1]
		r.Offset, r.Time = m.Offset+base, d.canon.fields.Time
		r.Start, r.End = uint32(len(into.Data)), uint32(len(data))
		r.Window = d.windows.place(into, d.canon.fields.Station, r.Time.Millis(), &d.profile)
		into.Data = data
	}
}

// registryPrefixBytes is the length of the Schema Registry's zero byte and schema id.
const registryPrefixBytes = 5

func (d *Decoder) appendRecord(dst []byte, m *record.Message, kafka bool, env *envelope) ([]byte, record.Reason) {
	switch {
	case m.Origin != nil && m.Origin.Reject != "":
		return dst, m.Origin.Reject
	case m.Origin != nil && m.Origin.Oversize != nil:
		return dst, record.TooLarge
	case m.Value == nil:
		return dst, record.Tombstone
	}
	body := m.Value
	prefixed := kafka && len(body) >= registryPrefixBytes && body[0] == 0
	if prefixed {
		body = body[registryPrefixBytes:]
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
