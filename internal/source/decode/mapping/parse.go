package mapping

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/record"
)

// parser reads strict JSON into gojq's values. Numbers stay text, and most strings share the memory
// of the input. Its reject codes are those of package canon, and a fuzz test holds it to them.
type parser struct {
	*meter
	text string
	at   int

	fault                record.Reason // ends the parse
	badString, duplicate bool
}

func (m *meter) parse(text string) (any, record.Reason) {
	if len(text) > maxOutputBytes {
		return nil, record.TooLarge
	}
	p := parser{meter: m, text: text}
	m.allocate(size(text))
	v := p.value(1)
	switch p.peek(); {
	case p.fault != "":
		return nil, p.fault
	case p.at < len(text):
		return nil, record.NotJSON
	case p.badString && !utf8.ValidString(text):
		return nil, record.InvalidUTF8
	case p.badString:
		return nil, record.LoneSurrogate
	case p.duplicate:
		return nil, record.DuplicateKey
	}
	return v, ""
}

func (p *parser) fail(reason record.Reason) any {
	if p.fault == "" {
		p.fault = reason
	}
	p.at = len(p.text)
	return nil
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if b := p.text[p.at]; b > ' ' || b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return b
		}
	}
	return 0
}

func (p *parser) accept(b byte) bool {
	if p.peek() != b {
		return false
	}
	p.at++
	return true
}

func (p *parser) value(depth int) any {
	if !p.allocate(elementBytes) {
		return p.fail(record.MappingLimit)
	}
	switch b := p.peek(); {
	case b == '"':
		return p.string()
	case b == 'n':
		return p.word("null", nil)
	case b == 't':
		return p.word("true", true)
	case b == 'f':
		return p.word("false", false)
	case b != '{' && b != '[':
		start := p.at
		if p.at = numberEnd(p.text, start); p.at < 0 {
			return p.fail(record.NotJSON)
		}
		return json.Number(p.text[start:p.at])
	case depth > record.MaxDepth:
		return p.fail(record.TooDeep)
	case b == '{':
		return p.object(depth)
	}
	return p.array(depth)
}

func (p *parser) word(word string, v any) any {
	if !strings.HasPrefix(p.text[p.at:], word) {
		return p.fail(record.NotJSON)
	}
	p.at += len(word)
	return v
}

func (p *parser) array(depth int) any {
	p.at++
	elements := []any{}
	for !p.accept(']') {
		if len(elements) > 0 && !p.accept(',') {
			return p.fail(record.NotJSON)
		}
		elements = append(elements, p.value(depth+1))
	}
	return elements
}

func (p *parser) object(depth int) any {
	p.at++
	members := map[string]any{}
	count := 0
	for ; !p.accept('}'); count++ {
		if count > 0 && !p.accept(',') || p.peek() != '"' {
			return p.fail(record.NotJSON)
		}
		key := p.string()
		if !p.accept(':') {
			return p.fail(record.NotJSON)
		}
		members[key] = p.value(depth + 1)
	}
	p.duplicate = p.duplicate || len(members) < count
	p.makeObject(int64(count))
	return members
}

func (p *parser) string() string {
	text, start, plain := p.text, p.at, true
	for i := start + 1; i < len(text); i++ {
		switch b := text[i]; {
		case verbatim[b]:
		case b == '"':
			p.at = i + 1
			p.widest = max(p.widest, int64(i-start)/bytesPerStep)
			if plain {
				return text[start+1 : i]
			}
			return p.unquote(text[start:p.at])
		case b == '\\':
			i++
			fallthrough
		default:
			plain = false
		}
	}
	p.fail(record.NotJSON)
	return ""
}

func (p *parser) unquote(quoted string) string {
	content, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil {
		p.badString = true
		if !jsontext.Value(quoted).IsValid(jsontext.AllowInvalidUTF8(true)) {
			p.fail(record.NotJSON)
		}
	}
	return string(content)
}

// verbatim marks the ASCII characters that stand for themselves in a JSON string.
var verbatim = func() (table [256]bool) {
	for b := ' '; b < utf8.RuneSelf; b++ {
		table[b] = b != '"' && b != '\\'
	}
	return table
}()

// numberEnd returns the end of the JSON number at text[i], or -1 if there is none.
func numberEnd(text string, i int) int {
	has := func(a, b byte) bool { return i >= 0 && i < len(text) && (text[i] == a || text[i] == b) }
	if has('-', '-') {
		i++
	}
	if has('0', '0') {
		i++
	} else {
		i = digitsEnd(text, i)
	}
	if has('.', '.') {
		i = digitsEnd(text, i+1)
	}
	if has('e', 'E') {
		i++
		if has('+', '-') {
			i++
		}
		i = digitsEnd(text, i)
	}
	return i
}

func digitsEnd(text string, start int) int {
	i := start
	for i < len(text) && text[i]-'0' < 10 {
		i++
	}
	if i == start {
		return -1
	}
	return i
}

func isInteger(number string) bool { return !strings.ContainsAny(number, ".eE") }
