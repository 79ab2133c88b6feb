package textform

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
)

var epochUnits = map[time.Duration]string{time.Nanosecond: "ns", time.Microsecond: "us", time.Millisecond: "ms", time.Second: "s"}

// LineProtocol yields {"measurement","tags","fields","timestamp"} for each line of InfluxDB's line
// protocol. precision is the unit of its times: a nanosecond, microsecond, millisecond or second.
func LineProtocol(message []byte, precision time.Duration, yield func(value []byte)) record.Reason {
	if reason := checkText(message); reason != "" {
		return reason
	}
	l := line{decoder: lineprotocol.NewDecoderWithBytes(message), unit: epochUnits[precision]}
	for l.decoder.Next() {
		if reason := l.read(); reason != "" {
			return reason
		}
		yield(l.out)
	}
	return ""
}

// line writes one line at a time as JSON.
type line struct {
	decoder *lineprotocol.Decoder
	unit    string
	out     []byte
	keys    [][]byte // of the open object, quoted
}

func (l *line) read() record.Reason {
	measurement, err := l.decoder.Measurement()
	if err != nil {
		return record.NotDecodable
	}
	l.out = appendString(append(l.out[:0], `{"measurement":`...), measurement)
	if reason := l.object(`,"tags":{`, l.tag); reason != "" {
		return reason
	}
	if reason := l.object(`,"fields":{`, l.field); reason != "" {
		return reason
	}
	epoch, err := l.decoder.TimeBytes()
	if err != nil {
		return record.NotDecodable
	}
	if epoch == nil {
		l.out = append(l.out, `,"timestamp":null}`...)
		return ""
	}
	epoch, ok := appendNumber(nil, epoch)
	if !ok {
		return record.NotDecodable
	}
	instant, reason := canon.ParseEpoch(epoch, l.unit)
	if reason != "" {
		return reason
	}
	l.out = append(canon.AppendTime(append(l.out, `,"timestamp":"`...), instant), `"}`...)
	return ""
}

// object writes members until next has no more.
func (l *line) object(opening string, next func() (more, ok bool)) record.Reason {
	l.out, l.keys = append(l.out, opening...), l.keys[:0]
	for more := true; more; {
		var ok bool
		if more, ok = next(); !ok {
			return record.NotDecodable
		}
	}
	l.out = append(l.out, '}')
	slices.SortFunc(l.keys, bytes.Compare)
	if len(slices.CompactFunc(l.keys, bytes.Equal)) < len(l.keys) {
		return record.DuplicateKey
	}
	return ""
}

func (l *line) key(key []byte) {
	if len(l.keys) > 0 {
		l.out = append(l.out, ',')
	}
	start := len(l.out)
	l.out = append(appendString(l.out, key), ':')
	l.keys = append(l.keys, l.out[start:])
}

func (l *line) tag() (more, ok bool) {
	key, value, err := l.decoder.NextTag()
	if key == nil || err != nil {
		return false, err == nil
	}
	l.key(key)
	l.out = appendString(l.out, value)
	return true, true
}

func (l *line) field() (more, ok bool) {
	key, kind, text, err := l.decoder.NextFieldBytes()
	if key == nil || err != nil {
		return false, err == nil && len(l.keys) > 0
	}
	value, err := lineprotocol.NewValueFromBytes(kind, text)
	if err != nil {
		return false, false
	}
	l.key(key)
	switch kind {
	case lineprotocol.String:
		l.out = appendString(l.out, text)
	case lineprotocol.Bool:
		l.out = strconv.AppendBool(l.out, value.BoolV())
	default:
		l.out, ok = appendNumber(l.out, text)
		return true, ok
	}
	return true, true
}
