package protobuf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/jsonout"
)

// unknownKey holds the fields that the schema does not declare. No field can have that name.
const unknownKey = `"@unknown":`

// maxPooledSpans keeps one large message from holding on to its memory.
const maxPooledSpans = 1 << 12

// Decoder reads the messages of one schema. It is safe for concurrent use.
type Decoder struct {
	bare    *message
	indexed []indexed
}

// AppendJSON appends the JSON of body, read as the schema's Message or, without one, as its first
// message. With a reason, it returns dst as it was.
func (d *Decoder) AppendJSON(dst, body []byte) ([]byte, record.Reason) {
	return appendJSON(dst, d.bare, body)
}

// AppendFramedJSON is AppendJSON for what follows the schema id: the indexes that choose a message, and its body.
func (d *Decoder) AppendFramedJSON(dst, rest []byte) ([]byte, record.Reason) {
	count, size := binary.Varint(rest)
	if size <= 0 || count < 0 {
		return dst, record.NotDecodable
	}
	rest = rest[size:]
	// No indexes stand for the first message.
	chosen, choices := d.indexed[0], d.indexed
	for range count {
		index, size := binary.Varint(rest)
		if size <= 0 || index < 0 || index >= int64(len(choices)) {
			return dst, record.NotDecodable
		}
		chosen, rest = choices[index], rest[size:]
		choices = chosen.nested
	}
	if chosen.plan == nil {
		return dst, record.NotDecodable
	}
	return appendJSON(dst, chosen.plan, rest)
}

var readers = sync.Pool{New: func() any { return &reader{} }}

func appendJSON(dst []byte, m *message, body []byte) ([]byte, record.Reason) {
	if len(body) > jsonout.MaxBytes {
		return dst, record.TooLarge
	}
	r := readers.Get().(*reader)
	*r = reader{body: body, out: dst, limit: len(dst) + jsonout.MaxBytes, spans: append(r.spans[:0], span{end: int32(len(body))})}
	r.message(m, r.spans, 0)
	r.going()
	out, reason := r.out, r.stopped
	if *r = (reader{spans: r.spans}); cap(r.spans) <= maxPooledSpans {
		readers.Put(r)
	}
	if reason != "" {
		return dst, reason
	}
	return out, ""
}

// reader writes the JSON of one body. Its methods take the number of objects and arrays that are open as depth.
type reader struct {
	body, out []byte
	limit     int    // on len(out)
	spans     []span // a stack, with the fields of each message that is open
	stopped   record.Reason
}

func (r *reader) stop(reason record.Reason) { r.stopped = cmp.Or(r.stopped, reason) }

// going reports whether to read on. It is asked after each value, and so bounds the output.
func (r *reader) going() bool {
	if len(r.out) > r.limit {
		r.stop(record.TooLarge)
	}
	return r.stopped == ""
}

// open begins an object or array, and reports whether to read on.
func (r *reader) open(bracket byte, depth int) bool {
	if depth >= record.MaxDepth {
		r.stop(record.TooDeep)
	}
	r.out = append(r.out, bracket)
	return r.going()
}

// next ends a member of an object or array, and reports whether to read on.
func (r *reader) next() bool {
	going := r.going()
	r.out = append(r.out, ',')
	return going
}

func (r *reader) message(m *message, sent []span, depth int) {
	base := len(r.spans)
	if m.form == object || !r.wellKnown(m, sent, depth) {
		r.object(m, r.scan(m, sent), depth)
	}
	r.spans = r.spans[:base]
}

// object merges the fields that were sent with those that are always written. It never visits the
// others, so that its work is bounded by its input and output.
func (r *reader) object(m *message, spans []span, depth int) {
	if !r.open('{', depth) {
		return
	}
	required := 0
	for always := m.always; len(spans) > 0 || len(always) > 0; {
		var index int32
		var counted []span
		if len(spans) > 0 && (len(always) == 0 || spans[0].slot <= always[0]) {
			counted, spans = cutSlot(spans)
			index = counted[0].field
		} else {
			index = always[0]
		}
		if len(always) > 0 && always[0] == index {
			always = always[1:]
		}
		if index == unknown {
			r.unknown(counted)
		} else {
			f := &m.fields[index]
			if f.required {
				required++
			}
			r.out = append(r.out, f.key...)
			r.field(f, counted, depth+1)
		}
		if !r.next() {
			return
		}
	}
	if required < m.required {
		r.stop(record.NotDecodable)
	}
	r.out = jsonout.Close(r.out, '}')
}

func (r *reader) unknown(spans []span) {
	var sent []byte
	for _, s := range spans {
		sent = append(sent, r.body[s.start:s.end]...)
	}
	r.out = jsonout.Bytes(append(r.out, unknownKey...), sent)
}

// field writes the value that the occurrences in spans give to f, or its default if there are none.
func (r *reader) field(f *field, spans []span, depth int) {
	switch {
	case f.isMap:
		r.entries(f.message, spans, depth)
	case f.repeated:
		r.list(f, spans, depth)
	default:
		r.single(f, spans, depth)
	}
}

func (r *reader) single(f *field, spans []span, depth int) {
	switch {
	case f.message != nil:
		r.message(f.message, spans, depth)
	case f.kind == protoreflect.StringKind:
		r.text(r.last(spans))
	case f.kind == protoreflect.BytesKind:
		r.out = jsonout.Bytes(r.out, r.last(spans))
	case f.enum != nil && len(spans) == 0:
		r.out = appendNumber(r.out, f, uint64(f.enum.first))
	default:
		v, _ := cutNumber(f.wire, r.last(spans))
		r.out = appendNumber(r.out, f, v)
	}
}

func (r *reader) text(s []byte) {
	var ok bool
	if r.out, ok = jsonout.String(r.out, s); !ok {
		r.stop(record.InvalidUTF8)
	}
}

func (r *reader) list(f *field, spans []span, depth int) {
	if !r.open('[', depth) {
		return
	}
	for i, s := range spans {
		if !f.packable() {
			r.single(f, spans[i:i+1], depth+1)
			if !r.next() {
				return
			}
			continue
		}
		// A number that was not packed reads as a run of one.
		for run := r.body[s.start:s.end]; len(run) > 0; {
			v, size := cutNumber(f.wire, run)
			if size < 0 {
				r.stop(record.NotDecodable)
				return
			}
			if r.out, run = appendNumber(r.out, f, v), run[size:]; !r.next() {
				return
			}
		}
	}
	r.out = jsonout.Close(r.out, ']')
}

// entries writes a map in the order of its keys' text, since serializers write it in any order.
// Of the entries with one key, the last counts.
func (r *reader) entries(m *message, spans []span, depth int) {
	if !r.open('{', depth) {
		return
	}
	type entry struct {
		key []byte
		at  int
	}
	base := len(r.spans)
	keyField, valueField := &m.fields[0], &m.fields[1]
	entries := make([]entry, 0, 8)
	latest := map[string]int{}
	for at := range spans {
		key := r.last(r.parts(m, spans[at:at+1])[0])
		if r.spans = r.spans[:base]; !r.going() {
			return
		}
		if keyField.kind != protoreflect.StringKind {
			v, _ := cutNumber(keyField.wire, key)
			key = appendNumber(nil, keyField, v)
		}
		if i, met := latest[string(key)]; met {
			entries[i].at = at
		} else {
			latest[string(key)] = len(entries)
			entries = append(entries, entry{key, at})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	for _, e := range entries {
		r.text(e.key)
		r.out = append(r.out, ':')
		r.single(valueField, r.parts(m, spans[e.at:e.at+1])[1], depth+1)
		if r.spans = r.spans[:base]; !r.next() {
			return
		}
	}
	r.out = jsonout.Close(r.out, '}')
}

func appendNumber(dst []byte, f *field, v uint64) []byte {
	switch f.kind {
	case protoreflect.BoolKind:
		return strconv.AppendBool(dst, v != 0)
	case protoreflect.FloatKind:
		return jsonout.Float(dst, float64(math.Float32frombits(uint32(v))), 32)
	case protoreflect.DoubleKind:
		return jsonout.Float(dst, math.Float64frombits(v), 64)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return strconv.AppendUint(dst, uint64(uint32(v)), 10)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return strconv.AppendUint(dst, v, 10)
	case protoreflect.Sint32Kind:
		return strconv.AppendInt(dst, protowire.DecodeZigZag(uint64(uint32(v))), 10)
	case protoreflect.Sint64Kind:
		return strconv.AppendInt(dst, protowire.DecodeZigZag(v), 10)
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return strconv.AppendInt(dst, int64(v), 10)
	case protoreflect.EnumKind:
		if name, ok := f.enum.names[int32(v)]; ok {
			return append(dst, name...)
		}
	}
	return strconv.AppendInt(dst, int64(int32(v)), 10)
}
