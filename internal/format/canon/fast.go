package canon

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/record"
)

// appendFast is the fast path of appendGeneral, for a record of a known shape. It returns false for
// any record that might be rejected.
func (c *Canonicalizer) appendFast(dst, raw []byte, env *envelope) (out []byte, ok bool) {
	t := c.shapes.match(raw)
	if t == nil || len(raw) > record.MaxBytes || !c.droppedAreValid(raw, t) {
		return nil, false
	}
	var stamp []byte
	if c.fields.Time, stamp, ok = c.fastTime(raw, t, env); !ok {
		return nil, false
	}
	if env.useKey {
		c.fields.Station, ok = env.key, checkKey(env.key) == ""
	} else {
		c.fields.Station, ok = c.fastStation(raw, t)
	}
	out, c.written = dst, t
	for pieces := t.pieces; ok; pieces = pieces[1:] {
		var done int
		out, done = appendPlainPieces(out, pieces, c.shapes.scalars, raw)
		pieces = pieces[done:]
		out = append(out, pieces[0].text...)
		switch index := pieces[0].scalar; {
		case index == none:
			return out, len(out)-len(dst) <= record.MaxBytes
		case index == theKey:
			out = appendString(out, env.key)
		case index == theTime && stamp != nil:
			out = append(out, stamp...)
		case index == theTime:
			out = append(AppendTime(append(out, '"'), c.fields.Time), '"')
		default:
			s := &c.shapes.scalars[index]
			s.outStart = len(out)
			if s.plain > 0 {
				out = append(out, raw[s.start:s.plain]...)
			} else {
				out, ok = c.rewrite(out, raw[s.start:s.end])
			}
			s.outEnd = len(out)
		}
	}
	return nil, false
}

// appendPlainPieces appends pieces until it meets one that is long or whose scalar is not plain. It
// returns how many it appended. For speed, it copies fixed-size blocks and calls no function.
func appendPlainPieces(dst []byte, pieces []piece, scalars []scalar, raw []byte) ([]byte, int) {
	type words = [shortBytes]byte
	room, at, i := dst[:cap(dst)], len(dst), 0
	for ; i < len(pieces); i++ {
		p := &pieces[i]
		if p.scalar < 0 || len(p.text) > shortBytes || at+2*shortBytes > len(room) {
			break
		}
		s := &scalars[p.scalar]
		if s.plain == 0 || s.plain-s.start > shortBytes || s.start+shortBytes > len(raw) {
			break
		}
		text, value := p.short, words(raw[s.start:])
		*(*words)(room[at:]) = text
		at += len(p.text)
		*(*words)(room[at:]) = value
		s.outStart = at
		at += s.plain - s.start
		s.outEnd = at
	}
	return room[:at], i
}

// appendSpans appends the spans of the last record, which was written from start up to end, if it knows them.
// Spans that would add more than a quarter to the record's size are not worth their memory.
func (c *Canonicalizer) appendSpans(spans record.Spans, start, end int) (_ record.Spans, ok bool) {
	t := c.written
	if t == nil || !t.spanned || end-start > record.MaxSpannedBytes || len(t.aggregate)*record.SpanBytes > (end-start)/4 {
		return spans, false
	}
	for _, index := range t.aggregate {
		if index == none {
			spans = spans.With(0, 0)
		} else {
			s := &c.shapes.scalars[index]
			spans = spans.With(s.outStart-start, s.outEnd-start)
		}
	}
	return spans, true
}

// rewrite appends the canonical form of a string or number that is not plain.
func (c *Canonicalizer) rewrite(dst, value []byte) ([]byte, bool) {
	if value[0] != '"' {
		return appendNumber(dst, value)
	}
	var err error
	c.unescaped, err = jsontext.AppendUnquote(c.unescaped[:0], value)
	return appendString(dst, c.unescaped), err == nil
}

func (c *Canonicalizer) droppedAreValid(raw []byte, t *template) bool {
	for _, i := range t.dropped {
		if s := c.shapes.scalars[i]; s.plain == 0 && raw[s.start] == '"' && !jsontext.Value(raw[s.start:s.end]).IsValid() {
			return false
		}
	}
	return true
}

func (c *Canonicalizer) fastStation(raw []byte, t *template) (station []byte, ok bool) {
	s := &c.shapes.scalars[t.station]
	if s.plain > 0 {
		station = raw[s.start:s.plain]
	} else {
		if c.station, ok = c.rewrite(c.station[:0], raw[s.start:s.end]); !ok || bytes.IndexByte(c.station, '\\') >= 0 {
			return nil, false
		}
		station = c.station
	}
	if station[0] > '9' { // true, false or null
		return nil, false
	}
	station = unquoted(station)
	return station, checkStation(station) == ""
}

// fastTime returns the record's time. It also returns the time's JSON text if that is canonical.
func (c *Canonicalizer) fastTime(raw []byte, t *template, env *envelope) (instant record.Instant, stamp []byte, ok bool) {
	var reason record.Reason
	if env.useTimestamp {
		instant, reason = kafkaTime(env.timestamp)
		return instant, nil, reason == ""
	}
	s := &c.shapes.scalars[t.time]
	value := raw[s.start:s.end]
	if value[0] != '"' {
		instant, reason = ParseEpoch(value, c.unit)
		return instant, nil, reason == ""
	}
	text := unquoted(value) // Text with an escape does not parse as a time, so it needs no unescaping.
	instant, reason = c.parseTimeString(text)
	if isCanonicalTime(text) {
		stamp = value
	}
	return instant, stamp, reason == ""
}

// isCanonicalTime reports whether a valid time is written as AppendTime would write it.
func isCanonicalTime(text []byte) bool {
	const plainBytes = len("2006-01-02T15:04:05Z")
	n := len(text)
	return n >= plainBytes && text[n-1] == 'Z' && text[10] == 'T' && (n == plainBytes || text[n-2] != '0')
}

// checkFast is the fast path of checkGeneral, for a record of a known shape. A Checker learns
// shapes only from canonical records, so checkFast needs to check only the scalars.
func (c *Checker) checkFast(line []byte) (ok bool) {
	f, t := &c.canon.fields, c.canon.shapes.match(line)
	if t == nil || len(line) > record.MaxBytes {
		return false
	}
	for i := range c.canon.shapes.scalars {
		if s := &c.canon.shapes.scalars[i]; s.plain != s.end {
			value := line[s.start:s.end]
			if c.scratch, ok = c.canon.rewrite(c.scratch[:0], value); !ok || !bytes.Equal(c.scratch, value) {
				return false
			}
		}
	}
	var stamp []byte
	if f.Time, stamp, ok = c.canon.fastTime(line, t, &envelope{}); !ok || stamp == nil {
		return false
	}
	c.setValues(line, t)
	f.Station, ok = c.canon.fastStation(line, t)
	return ok
}

func (c *Checker) setValues(line []byte, t *template) {
	for i, index := range t.aggregate {
		c.Values[i] = nil
		if index != none {
			s := &c.canon.shapes.scalars[index]
			c.Values[i] = line[s.start:s.end]
		}
	}
}
