package avro

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/jsonout"
)

// Decoder reads the messages of one schema. It is safe for concurrent use.
type Decoder struct{ root *node }

// AppendJSON appends the JSON of body, which must be exactly one value. With a reason, it returns dst as it was.
func (d *Decoder) AppendJSON(dst, body []byte) ([]byte, record.Reason) {
	r := newReader(dst, body)
	r.value(d.root, 0)
	if len(r.in) > 0 {
		r.stop(record.NotDecodable)
	}
	return r.result(dst)
}

// AppendFramedJSON is AppendJSON for what follows the schema id. Confluent's serializers leave the
// length out if the whole schema is "bytes".
func (d *Decoder) AppendFramedJSON(dst, rest []byte) ([]byte, record.Reason) {
	if d.root.kind != kindBytes {
		return d.AppendJSON(dst, rest)
	}
	r := newReader(dst, nil)
	r.bytes(d.root, rest)
	r.fits(0)
	return r.result(dst)
}

// reader writes JSON while it reads a value. Once it has stopped it has no input, so every read gives zero.
type reader struct {
	in, out []byte
	limit   int           // on len(out)
	stopped record.Reason // why the value's end was not found
	flaw    record.Reason // the first part of the value that has no JSON
}

func newReader(dst, in []byte) reader {
	return reader{in: in, out: dst, limit: len(dst) + jsonout.MaxBytes}
}

func (r *reader) result(dst []byte) ([]byte, record.Reason) {
	if reason := cmp.Or(r.stopped, r.flaw); reason != "" {
		return dst, reason
	}
	return r.out, ""
}

func (r *reader) stop(reason record.Reason) {
	r.in, r.stopped = nil, cmp.Or(r.stopped, reason)
}

// wrote takes the output of a function that can fail, and notes the flaw if it did.
func (r *reader) wrote(out []byte, ok bool, flaw record.Reason) {
	if r.out = out; !ok {
		r.flaw = cmp.Or(r.flaw, flaw)
	}
}

// fits reports whether there is room for n more bytes, and stops if not.
func (r *reader) fits(n int64) bool {
	if n > int64(r.limit-len(r.out)) {
		r.stop(record.TooLarge)
	}
	return r.stopped == ""
}

func (r *reader) long() int64 {
	v, n := binary.Varint(r.in)
	if n <= 0 {
		r.stop(record.NotDecodable)
		return 0
	}
	r.in = r.in[n:]
	return v
}

// index reads which of n choices follows.
func (r *reader) index(n int) (int64, bool) {
	i := r.long()
	if i < 0 || i >= int64(n) {
		r.stop(record.NotDecodable)
	}
	return i, r.stopped == ""
}

func (r *reader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.in)) {
		r.stop(record.NotDecodable)
		return nil
	}
	taken := r.in[:n]
	r.in = r.in[n:]
	return taken
}

// value reads a value that lies within depth objects and arrays.
func (r *reader) value(n *node, depth int) {
	switch n.kind {
	case kindNull:
		r.out = append(r.out, "null"...)
	case kindBoolean:
		if b := r.take(1); len(b) == 1 && b[0] <= 1 {
			r.out = strconv.AppendBool(r.out, b[0] == 1)
		} else {
			r.stop(record.NotDecodable)
		}
	case kindInt, kindLong:
		r.integer(n, r.long())
	case kindFloat:
		if b := r.take(4); b != nil {
			r.out = jsonout.Float(r.out, float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case kindDouble:
		if b := r.take(8); b != nil {
			r.out = jsonout.Float(r.out, math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	case kindString:
		r.text()
	case kindBytes:
		r.bytes(n, r.take(r.long()))
	case kindFixed:
		if n.meaning != duration || r.enter(depth+1) {
			r.bytes(n, r.take(n.size))
		}
	case kindEnum:
		if i, ok := r.index(len(n.names)); ok {
			r.out = append(r.out, n.names[i]...)
		}
	case kindUnion:
		if i, ok := r.index(len(n.children)); ok {
			r.value(n.children[i], depth)
		}
	case kindRecord:
		r.record(n, depth+1)
	case kindArray, kindMap:
		r.collection(n, depth+1)
	}
	r.fits(0)
}

func (r *reader) text() []byte {
	s := r.take(r.long())
	if r.fits(int64(len(s))) {
		out, ok := jsonout.String(r.out, s)
		r.wrote(out, ok, record.InvalidUTF8)
	}
	return s
}

func (r *reader) integer(n *node, v int64) {
	if n.kind == kindInt && v != int64(int32(v)) {
		r.stop(record.NotDecodable)
		return
	}
	switch n.meaning {
	case date:
		r.out = jsonout.Date(r.out, time.Unix(v*24*60*60, 0))
	case timeOfDay:
		out, ok := jsonout.TimeOfDay(r.out, v, n.unit)
		r.wrote(out, ok, record.NotDecodable)
	case timestamp:
		r.out = jsonout.Timestamp(r.out, sinceEpoch(v, n.unit))
	case localTimestamp:
		r.out = jsonout.LocalTimestamp(r.out, sinceEpoch(v, n.unit))
	default:
		r.out = strconv.AppendInt(r.out, v, 10)
	}
}

func sinceEpoch(n int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(n/perSecond, n%perSecond*int64(unit))
}

func (r *reader) bytes(n *node, b []byte) {
	if r.stopped != "" {
		return
	}
	switch n.meaning {
	case decimal:
		r.decimal(b, n.scale)
	case bigDecimal:
		parts := reader{in: b}
		unscaled, scale := parts.take(parts.long()), parts.long()
		if parts.stopped != "" || len(parts.in) > 0 {
			r.stop(record.NotDecodable)
			return
		}
		r.decimal(unscaled, scale)
	case uuidBytes:
		r.out, _ = jsonout.String(r.out, uuid.UUID(b).String())
	case duration:
		r.out = fmt.Appendf(r.out, `{"months":%d,"days":%d,"milliseconds":%d}`,
			binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), binary.LittleEndian.Uint32(b[8:]))
	default:
		if r.fits(int64(len(b))) {
			r.out = jsonout.Bytes(r.out, b)
		}
	}
}

func (r *reader) decimal(unscaled []byte, scale int64) {
	out, ok := jsonout.Decimal(r.out, unscaled, scale)
	r.wrote(out, ok, record.NumberRange)
}

// enter reports whether an object or array may be at depth, and stops if not.
func (r *reader) enter(depth int) bool {
	if depth > record.MaxDepth {
		r.stop(record.TooDeep)
	}
	return r.stopped == ""
}

func (r *reader) record(n *node, depth int) {
	if !r.enter(depth) {
		return
	}
	r.out = append(r.out, '{')
	for i, field := range n.children {
		r.out = append(r.out, n.names[i]...)
		r.value(field, depth)
		if r.stopped != "" {
			return
		}
		r.out = append(r.out, ',')
	}
	r.out = jsonout.Close(r.out, '}')
}

// collection reads an array or a map. Both come in blocks, and a block with a negative count states its size.
func (r *reader) collection(n *node, depth int) {
	if !r.enter(depth) {
		return
	}
	brackets := "[]"
	if n.kind == kindMap {
		brackets = "{}"
	}
	r.out = append(r.out, brackets[0])
	keys := make([][]byte, 0, 8)
	for count := r.long(); count != 0; count = r.long() {
		sized, end := count < 0, int64(0)
		if sized {
			size := r.long()
			count, end = -count, int64(len(r.in))-size
		}
		for left := count; left > 0 && r.stopped == ""; left-- {
			unread, written := len(r.in), len(r.out)
			if n.kind == kindMap {
				keys = append(keys, r.text())
				r.out = append(r.out, ':')
			}
			r.value(n.children[0], depth)
			r.out = append(r.out, ',')
			if len(r.in) == unread {
				// Items that take no input are all alike, so their size is known before they are written.
				r.fits(min(left-1, jsonout.MaxBytes) * int64(len(r.out)-written))
			}
		}
		if count < 0 || sized && end != int64(len(r.in)) {
			r.stop(record.NotDecodable)
		}
	}
	slices.SortFunc(keys, bytes.Compare)
	distinct := len(slices.CompactFunc(keys, bytes.Equal)) == len(keys)
	r.wrote(jsonout.Close(r.out, brackets[1]), distinct, record.DuplicateKey)
}
