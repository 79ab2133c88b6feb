package protobuf

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/jsonout"
)

// form is how a message is written.
type form uint8

const (
	object    form = iota
	onlyField      // the value of its one field
	anyValue       // the value of the field that is set, or null
	timestamp
	duration
	scaledDecimal
	calendarDate
	timeOfDay
	dateTime
)

// wellKnown lists the types that are plain values, each with the shape that it must have. A schema
// can declare anything under these names.
var wellKnown = map[protoreflect.FullName]struct {
	form  form
	shape string
}{
	"google.protobuf.DoubleValue": {onlyField, "1:double"},
	"google.protobuf.FloatValue":  {onlyField, "1:float"},
	"google.protobuf.Int64Value":  {onlyField, "1:int64"},
	"google.protobuf.UInt64Value": {onlyField, "1:uint64"},
	"google.protobuf.Int32Value":  {onlyField, "1:int32"},
	"google.protobuf.UInt32Value": {onlyField, "1:uint32"},
	"google.protobuf.BoolValue":   {onlyField, "1:bool"},
	"google.protobuf.StringValue": {onlyField, "1:string"},
	"google.protobuf.BytesValue":  {onlyField, "1:bytes"},
	"google.protobuf.Struct":      {onlyField, "1:[]google.protobuf.Struct.FieldsEntry"},
	"google.protobuf.ListValue":   {onlyField, "1:[]google.protobuf.Value"},
	"google.protobuf.Value":       {anyValue, "1:enum 2:double 3:string 4:bool 5:google.protobuf.Struct 6:google.protobuf.ListValue"},
	"google.protobuf.Timestamp":   {timestamp, "1:int64 2:int32"},
	"google.protobuf.Duration":    {duration, "1:int64 2:int32"},
	"confluent.type.Decimal":      {scaledDecimal, "1:bytes 2:uint32 3:int32"},
	"google.type.Date":            {calendarDate, "1:int32 2:int32 3:int32"},
	"google.type.TimeOfDay":       {timeOfDay, "1:int32 2:int32 3:int32 4:int32"},
	"google.type.DateTime":        {dateTime, "1:int32 2:int32 3:int32 4:int32 5:int32 6:int32 7:int32 8:google.protobuf.Duration 9:google.type.TimeZone"},
}

// The ranges that Timestamp and Duration state for their seconds.
const (
	minTimestamp = -62135596800 // 0001-01-01T00:00:00Z
	maxTimestamp = 253402300799 // 9999-12-31T23:59:59Z
	maxDuration  = 315576000000
)

func formOf(d protoreflect.MessageDescriptor) form {
	known, ok := wellKnown[d.FullName()]
	if !ok {
		return object
	}
	var shape []string
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		name := f.Kind().String()
		if f.Message() != nil {
			name = string(f.Message().FullName())
		}
		if f.Cardinality() == protoreflect.Repeated {
			name = "[]" + name
		}
		shape = append(shape, fmt.Sprintf("%d:%s", f.Number(), name))
	}
	if strings.Join(shape, " ") != known.shape {
		return object
	}
	return known.form
}

// wellKnown writes a message as a plain value. It returns false if this message is to be an object.
func (r *reader) wellKnown(m *message, sent []span, depth int) bool {
	parts := r.parts(m, sent)
	if !r.going() {
		return true
	}
	switch m.form {
	case onlyField:
		r.field(&m.fields[0], parts[0], depth)
	case anyValue:
		for i := range m.fields {
			if parts[i] != nil {
				r.single(&m.fields[i], parts[i], depth)
				return true
			}
		}
		r.out = append(r.out, "null"...)
	case timestamp:
		seconds, nanos := r.int64(parts[0]), r.int32(parts[1])
		if seconds < minTimestamp || seconds > maxTimestamp || nanos < 0 || nanos >= 1e9 {
			r.stop(record.NotDecodable)
			break
		}
		r.out = jsonout.Timestamp(r.out, time.Unix(seconds, int64(nanos)))
	case duration:
		r.duration(r.int64(parts[0]), int64(r.int32(parts[1])))
	case scaledDecimal:
		var ok bool
		if r.out, ok = jsonout.Decimal(r.out, r.last(parts[0]), int64(r.int32(parts[2]))); !ok {
			r.stop(record.NumberRange)
		}
	default:
		return r.civilTime(m, &parts)
	}
	return true
}

func (r *reader) int64(spans []span) int64 {
	v, _ := protowire.ConsumeVarint(r.last(spans))
	return int64(v)
}

func (r *reader) int32(spans []span) int { return int(int32(r.int64(spans))) }

// duration writes a number of seconds.
func (r *reader) duration(seconds, nanos int64) {
	if seconds < -maxDuration || seconds > maxDuration || nanos <= -1e9 || nanos >= 1e9 || seconds < 0 && nanos > 0 || seconds > 0 && nanos < 0 {
		r.stop(record.NotDecodable)
		return
	}
	if seconds < 0 || nanos < 0 {
		r.out, seconds, nanos = append(r.out, '-'), -seconds, -nanos
	}
	r.out = bytes.TrimSuffix(bytes.TrimRight(fmt.Appendf(r.out, "%d.%09d", seconds, nanos), "0"), []byte("."))
}

// civilTime writes a Date, TimeOfDay or DateTime, if it is a whole and real one. A DateTime in a
// named zone is not, since its instant depends on the machine's table of zones.
func (r *reader) civilTime(m *message, parts *[maxParts][]span) bool {
	given := [7]int{1970, 1, 1} // from year to nanosecond
	fields := given[:]
	if m.form == timeOfDay {
		fields = given[3:]
	}
	for i := range min(len(fields), len(m.fields)) {
		fields[i] = r.int32(parts[i])
	}
	t := time.Date(given[0], time.Month(given[1]), given[2], given[3], given[4], given[5], given[6], time.UTC)
	offset, zone := parts[7], parts[8]
	switch {
	case given != [7]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond()},
		t.Year() < 1 || t.Year() > 9999, zone != nil:
		return false
	case m.form == calendarDate:
		r.out = jsonout.Date(r.out, t)
	case m.form == timeOfDay:
		r.out, _ = jsonout.TimeOfDay(r.out, t.UnixNano(), time.Nanosecond)
	case offset == nil:
		r.out = jsonout.LocalTimestamp(r.out, t)
	default:
		const maxOffset = 18 * 60 * 60
		if m.fields[7].message.form != duration {
			return false
		}
		ahead := r.parts(m.fields[7].message, offset)
		seconds := r.int64(ahead[0])
		if seconds < -maxOffset || seconds > maxOffset || r.int32(ahead[1]) != 0 {
			return false
		}
		r.out = jsonout.Timestamp(r.out, t.Add(-time.Duration(seconds)*time.Second))
	}
	return true
}
