package protobuf

import (
	"cmp"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/epochseal/epochseal/internal/format/record"
)

// unknown is the field and slot of what the schema does not declare. It sorts last.
const unknown = math.MaxInt32

// span is one occurrence of a field: where its value lies in the body. That of an unknown field includes its tag.
type span struct {
	slot, field int32
	start, end  int32
}

// scan finds the fields of a message that was sent in parts, which Protobuf merges. They come in the
// order of their slots, and within a slot as sent. They lie on top of r.spans, from where the caller drops them.
func (r *reader) scan(m *message, parts []span) []span {
	base := len(r.spans)
	for _, part := range parts {
		for at := part.start; at < part.end; {
			s, next, ok := m.cutField(r.body[:part.end], at)
			if !ok {
				r.stop(record.NotDecodable)
				return nil
			}
			r.spans, at = append(r.spans, s), next
		}
	}
	spans := r.spans[base:]
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.start, b.start)) })
	return spans
}

// cutField reads the field at body[at:], and returns where the next begins.
func (m *message) cutField(body []byte, at int32) (s span, next int32, ok bool) {
	number, wire, tagSize := protowire.ConsumeTag(body[at:])
	if tagSize < 0 || number > protowire.MaxValidNumber {
		return s, 0, false
	}
	start := at + int32(tagSize)
	var content []byte
	var size int
	switch wire {
	case protowire.BytesType:
		content, size = protowire.ConsumeBytes(body[start:])
	case protowire.StartGroupType:
		content, size = protowire.ConsumeGroup(number, body[start:])
	default:
		size = protowire.ConsumeFieldValue(number, wire, body[start:])
	}
	if size < 0 {
		return s, 0, false
	}
	next = start + int32(size)
	index, declared := m.numbers[number]
	if !declared {
		return span{slot: unknown, field: unknown, start: at, end: next}, next, true
	}
	f := &m.fields[index]
	s = span{slot: f.slot, field: index, start: start, end: next}
	switch wire {
	case protowire.BytesType:
		s.start = next - int32(len(content))
	case protowire.StartGroupType:
		s.end = start + int32(len(content))
	}
	return s, next, wire == f.wire || wire == protowire.BytesType && f.packable()
}

// cutSlot splits off the first slot of spans. Of a oneof, only the member that was set last counts.
func cutSlot(spans []span) (counted, rest []span) {
	end := 1
	for end < len(spans) && spans[end].slot == spans[0].slot {
		end++
	}
	start := end - 1
	for start > 0 && spans[start-1].field == spans[start].field {
		start--
	}
	return spans[start:end], spans[end:]
}

// cutNumber reads one number of a wire type, and returns its size, which is negative if it is malformed.
func cutNumber(wire protowire.Type, b []byte) (uint64, int) {
	switch wire {
	case protowire.Fixed32Type:
		v, size := protowire.ConsumeFixed32(b)
		return uint64(v), size
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(b)
	}
	return protowire.ConsumeVarint(b)
}

// last returns the bytes of a field's last occurrence, which is the one that counts, or nil.
func (r *reader) last(spans []span) []byte {
	if len(spans) == 0 {
		return nil
	}
	s := spans[len(spans)-1]
	return r.body[s.start:s.end]
}

// maxParts is the most fields that a map's entry or a well-known type has.
const maxParts = 9

// parts scans a map's entry or a well-known type, and returns the occurrences of each field. Their
// JSON has no place for unknown fields, so it stops at one.
func (r *reader) parts(m *message, sent []span) (parts [maxParts][]span) {
	for spans := r.scan(m, sent); len(spans) > 0; {
		var counted []span
		if counted, spans = cutSlot(spans); counted[0].field == unknown {
			r.stop(record.NotDecodable)
		} else {
			parts[counted[0].field] = counted
		}
	}
	return parts
}
