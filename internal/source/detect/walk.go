package detect

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// leaf is a member of a record that is not an object.
type leaf struct {
	field *Field
	kind  jsontext.Kind
	text  []byte // a number's text, or a string's content
	// number is the value of text, if isNumber.
	number   float64
	isNumber bool
}

// node is a key at one place in the records. Records mostly have the same keys in the same order, so
// each node remembers which one came next.
type node struct {
	quoted      string
	path        profile.Path
	members     map[string]*node
	first, next *node
	field       *Field
}

// walk sets fs.leaves, and reports whether text looks like an object. It checks little of the syntax,
// which is the work of package canon, and so can afford to look at every record of a file.
func (fs *Fields) walk(text []byte) bool {
	fs.leaves = fs.leaves[:0]
	start := skipSpace(text, 0)
	if start == len(text) || text[start] != '{' {
		return false
	}
	end := fs.walkObject(text, start, &fs.root)
	return end > 0 && skipSpace(text, end) == len(text)
}

// walkObject returns the end of the object that begins at i, or 0.
func (fs *Fields) walkObject(text []byte, i int, parent *node) int {
	expected := &parent.first
	if i = skipSpace(text, i+1); i < len(text) && text[i] == '}' {
		return i + 1
	}
	for i < len(text) && text[i] == '"' {
		n := *expected
		if n != nil && len(text)-i > len(n.quoted) && string(text[i:i+len(n.quoted)]) == n.quoted {
			i += len(n.quoted)
		} else if end := stringEnd(text, i); end < len(text) {
			n, i = fs.member(parent, text[i:end]), end
		} else {
			return 0
		}
		if n != nil {
			*expected, expected = n, &n.next
		}
		if i = skipSpace(text, i); i == len(text) || text[i] != ':' {
			return 0
		}
		if i = fs.walkValue(text, skipSpace(text, i+1), n); i == 0 {
			return 0
		}
		if i = skipSpace(text, i); i < len(text) && text[i] == '}' {
			return i + 1
		}
		if i == len(text) || text[i] != ',' {
			return 0
		}
		i = skipSpace(text, i+1)
	}
	return 0
}

// walkValue returns the end of the value that begins at i, or 0. n is nil for a key beyond the limit.
func (fs *Fields) walkValue(text []byte, i int, n *node) int {
	if i == len(text) {
		return 0
	}
	if text[i] == '{' && n != nil && len(n.path) < record.MaxDepth {
		return fs.walkObject(text, i, n)
	}
	l := leaf{kind: jsontext.Kind(text[i])}
	var end int
	switch {
	case l.kind == '"':
		if l.text, end = stringAt(text, i); len(l.text) > 0 && l.text[0] <= '9' {
			l.number, l.isNumber = ParseNumber(l.text)
		}
	case l.kind == '-' || l.kind-'0' <= 9:
		var length int
		l.number, length, l.isNumber = scanNumber(text[i:])
		l.kind, l.text, end = '0', text[i:i+length], i+length
	default:
		end = valueEnd(text, i)
	}
	if end == i || end == len(text) {
		return 0
	}
	if n != nil && n.field == nil {
		n.field = fs.ensure(n.path)
	}
	if n != nil && n.field != nil {
		fs.leaves = slices.Grow(fs.leaves, 1)[:len(fs.leaves)+1]
		added := &fs.leaves[len(fs.leaves)-1]
		added.field, added.kind, added.text, added.number, added.isNumber = n.field, l.kind, l.text, l.number, l.isNumber
	}
	return end
}

// stringAt returns the content of the string that begins at i, and its end, or len(text).
func stringAt(text []byte, i int) (content []byte, end int) {
	for end = i + 1; end < len(text); end++ {
		if c := text[end]; c == '"' {
			return text[i+1 : end], end + 1
		} else if c == '\\' {
			end = stringEnd(text, i)
			content, _ = jsontext.AppendUnquote(nil, text[i:end]) // Package canon rejects an invalid string.
			break
		}
	}
	return content, end
}

func (fs *Fields) member(parent *node, quoted []byte) *node {
	const maxNodes, maxKeyBytes = 4 * maxFields, 2048
	n := parent.members[string(quoted)]
	if n == nil && fs.nodes < maxNodes && len(quoted) <= maxKeyBytes {
		key, _ := jsontext.AppendUnquote(nil, quoted) // Package canon rejects an invalid key.
		n = &node{quoted: string(quoted), path: append(slices.Clip(parent.path), string(key))}
		if parent.members == nil {
			parent.members = map[string]*node{}
		}
		parent.members[n.quoted] = n
		fs.nodes++
	}
	return n
}

func skipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	return i
}

// stringEnd returns the end of the string that begins at i, or len(text).
func stringEnd(text []byte, i int) int {
	for i++; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

// valueEnd returns the end of the literal, array or object that begins at i, or len(text).
func valueEnd(text []byte, i int) int {
	if text[i] != '[' && text[i] != '{' {
		for i < len(text) && text[i] != ',' && text[i] != '}' && text[i] > ' ' {
			i++
		}
		return i
	}
	for depth := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = stringEnd(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
