package file

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// notANumber is what Python and others write into JSON for a missing value.
var notANumber = []byte("NaN")

// objectConverter writes a station and a canonical time into JSON records. It does not validate
// them: text that is not an object passes through, and package canon rejects it.
type objectConverter struct {
	station, time profile.Path
	stationValue  []byte
	parts         []profile.Path
	times         *timeRewriter

	finder            memberFinder
	texts             [][]byte
	value             []byte
	object, fieldText []byte // for field
}

func (c *objectConverter) convert(dst, text []byte) ([]byte, record.Reason) {
	text = bytes.Trim(bytes.TrimPrefix(text, byteOrderMark), " \t\x1a")
	if bytes.HasSuffix(text, []byte("},")) {
		text = text[:len(text)-1]
	}
	start := len(dst)
	dst = appendWithoutNaN(dst, text)
	if c.stationValue != nil {
		if m := c.finder.find(dst[start:], c.station); m.isBlank(dst[start:]) {
			dst = m.set(dst, start, c.stationValue)
		}
	}
	if c.times == nil {
		return dst, ""
	}
	texts, ok := c.timeTexts(dst[start:])
	if !ok {
		return dst, ""
	}
	var reason record.Reason
	if c.value, reason = c.times.append(c.value[:0], texts, c.field); reason != "" {
		return dst[:start], reason
	}
	for _, part := range c.parts {
		if !slices.Equal(part, c.time) {
			dst = c.finder.find(dst[start:], part).remove(dst, start)
		}
	}
	return c.finder.find(dst[start:], c.time).set(dst, start, c.value), ""
}

func (c *objectConverter) rewriter() *timeRewriter { return c.times }

func (c *objectConverter) timeOf(text []byte) ([][]byte, bool) {
	c.value = appendWithoutNaN(c.value[:0], text)
	return c.timeTexts(c.value)
}

func (c *objectConverter) field(path profile.Path) []byte {
	c.fieldText = c.finder.find(c.object, path).appendText(c.fieldText[:0], c.object)
	return c.fieldText
}

// timeTexts returns the text of each part of the time. An absent part is empty. It returns false if
// object is not a JSON object.
func (c *objectConverter) timeTexts(object []byte) ([][]byte, bool) {
	c.object = object
	c.texts = slices.Grow(c.texts[:0], len(c.parts))[:len(c.parts)]
	for i, part := range c.parts {
		m := c.finder.find(object, part)
		if m.broken {
			return nil, false
		}
		c.texts[i] = m.appendText(c.texts[i][:0], object)
	}
	return c.texts, true
}

// appendWithoutNaN appends text with null for each NaN outside its strings.
func appendWithoutNaN(dst, text []byte) []byte {
	if !bytes.Contains(text, notANumber) || text[0] != '{' {
		return append(dst, text...)
	}
	for len(text) > 0 {
		n := 1
		switch {
		case text[0] == '"':
			n = stringEnd(text)
		case bytes.HasPrefix(text, notANumber):
			dst, text = append(dst, "null"...), text[len(notANumber):]
			continue
		}
		dst, text = append(dst, text[:n]...), text[n:]
	}
	return dst
}

// stringEnd returns the length of the JSON string that text begins with. A string that is
// not closed ends with its line.
func stringEnd(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"', '\n':
			return i + 1
		}
	}
	return len(text)
}

// member locates a field's value in an object, or the position at which to insert it.
type member struct {
	after      int // the end of the token before the field's name
	start, end int
	absent     profile.Path // the missing keys, which set inserts at start
	alone      bool         // whether the object that lacks those keys is empty
	broken     bool         // whether the text, or a value on the path, is not an object
}

func (m member) isBlank(object []byte) bool {
	value := string(object[m.start:m.end])
	return !m.broken && (m.absent != nil || value == "null" || value == `""`)
}

// appendText appends a string's content, or the text of another value. It appends nothing for a blank one.
func (m member) appendText(dst, object []byte) []byte {
	switch value := object[m.start:m.end]; {
	case m.broken || m.isBlank(object):
		return dst
	case value[0] == '"':
		dst, _ = jsontext.AppendUnquote(dst, value) // An invalid string later matches nothing.
		return dst
	default:
		return append(dst, value...)
	}
}

// set writes value into the object at dst[base:].
func (m member) set(dst []byte, base int, value []byte) []byte {
	if m.broken {
		return dst
	}
	if m.absent != nil {
		var added []byte
		for i, key := range m.absent {
			if i > 0 {
				added = append(added, '{')
			}
			added = append(appendString(added, []byte(key)), ':')
		}
		value = append(append(added, value...), bytes.Repeat([]byte("}"), len(m.absent)-1)...)
		if !m.alone {
			value = append(value, ',')
		}
	}
	return slices.Replace(dst, base+m.start, base+m.end, value...)
}

// remove takes the member, with one comma, out of the object at dst[base:].
func (m member) remove(dst []byte, base int) []byte {
	if m.broken || m.absent != nil {
		return dst
	}
	end := base + m.end
	if rest := bytes.TrimLeft(dst[end:], " \t\r\n"); dst[base+m.after-1] == '{' && bytes.HasPrefix(rest, []byte(",")) {
		end = len(dst) - len(rest) + 1
	}
	return slices.Delete(dst, base+m.after, end)
}

type memberFinder struct {
	decoder jsontext.Decoder
	buffer  bytes.Buffer
	key     []byte
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (f *memberFinder) find(object []byte, path profile.Path) member {
	f.buffer = *bytes.NewBuffer(object)
	d := &f.decoder
	d.Reset(&f.buffer, lenient...)
	var after int
	for i, key := range path {
		if token, err := d.ReadToken(); err != nil || token.Kind() != '{' {
			return member{broken: true}
		}
		inside := int(d.InputOffset())
		for found := false; !found; {
			after = int(d.InputOffset())
			if d.PeekKind() == '}' {
				return member{start: inside, end: inside, absent: path[i:], alone: after == inside}
			}
			name, err := d.ReadValue()
			f.key, _ = jsontext.AppendUnquote(f.key[:0], name) // An invalid name matches no key.
			if found = string(f.key) == key; err != nil || !found && d.SkipValue() != nil {
				return member{broken: true}
			}
		}
	}
	value, err := d.ReadValue()
	end := int(d.InputOffset())
	return member{after: after, start: end - len(value), end: end, broken: err != nil}
}

// appendString appends valid UTF-8 as a JSON string.
func appendString(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // It fails only on invalid UTF-8.
	return dst
}

// jsonSplitter returns a splitter that finds values by their brackets alone. A bad record, a
// trailing comma or a comment therefore does not affect other records. In the form JSONArray, the array's
// closing bracket ends the input.
func jsonSplitter(form Form) splitter {
	between := map[Form]string{JSON: " \t\r\n,[]\x1a\ufeff", JSONArray: " \t\r\n,", Values: " \t\r\n,\x1a\ufeff"}[form]
	return func(data []byte, atEOF bool) extent {
		length := 0
		next := len(data) - len(bytes.TrimLeft(data, between))
		if next == 0 {
			if data[0] == ']' && form == JSONArray {
				return extent{last: true}
			}
			if length = valueEnd(data); length == len(data) && !atEOF {
				return extent{}
			}
			next = length
		}
		return extent{length: length, next: next, breaks: bytes.Count(data[:next], []byte("\n"))}
	}
}

// valueEnd returns the length of the value, or of the stray text, that data begins with.
func valueEnd(data []byte) int {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case depth == 0 && i > 0 && (c == ',' || c == ']' || c == '{' || c == '\n' || c == '\r'):
			return i
		case c == '"':
			i += stringEnd(data[i:]) - 1
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth <= 0 {
				return i + 1
			}
		}
	}
	return len(data)
}
