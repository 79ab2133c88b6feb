package canon

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	kindObject jsontext.Kind = '{'
	kindArray  jsontext.Kind = '['
	kindString jsontext.Kind = '"'
	kindNumber jsontext.Kind = '0'
	kindNull   jsontext.Kind = 'n'
)

// maxIdleNodes limits the memory that a tree keeps after an unusually wide record.
const maxIdleNodes = 1 << 14

// node is a JSON value, and its key if it is a member of an object.
type node struct {
	key      []byte
	kind     jsontext.Kind
	text     []byte // a string's content, or any other scalar as it was written
	children []node // sorted as in RFC 8785 if the node is an object
	scalar   int    // its index in the tree's scalars, or none
}

// tree is a parsed record. Its memory is reused for the next one.
type tree struct {
	root    node
	scalars []scalar // the position of each scalar in the input

	input   bytes.Reader
	decoder jsontext.Decoder
	open    []node // the children of containers that are still being read
	closed  []node // the backing array of every node's children
	texts   []byte // the backing array of every node's key and text

	badString, duplicate bool
}

// lenient makes the decoder check only the grammar, so that parse can apply the reject codes in the
// order of docs/format.md.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (t *tree) parse(raw []byte) (reason record.Reason) {
	if t.root, reason = t.parseValue(raw); reason != "" {
		return reason
	}
	switch {
	case t.root.kind != kindObject:
		return record.NotObject
	case t.badString && !utf8.Valid(raw):
		return record.InvalidUTF8
	case t.badString:
		return record.LoneSurrogate
	case t.duplicate:
		return record.DuplicateKey
	}
	return ""
}

func (t *tree) parseValue(raw []byte) (node, record.Reason) {
	if cap(t.open)+cap(t.closed) > maxIdleNodes {
		t.open, t.closed, t.scalars = nil, nil, nil
	}
	t.open, t.closed, t.texts, t.scalars = t.open[:0], t.closed[:0], t.texts[:0], t.scalars[:0]
	t.badString, t.duplicate = false, false
	t.input.Reset(raw)
	t.decoder.Reset(&t.input, lenient...)
	value, reason := t.readValue(1)
	if reason != "" {
		return node{}, reason
	}
	if _, err := t.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return node{}, record.NotJSON
	}
	return value, ""
}

func (t *tree) readValue(depth int) (node, record.Reason) {
	if kind := t.decoder.PeekKind(); kind == kindObject || kind == kindArray {
		return t.readContainer(kind, depth)
	}
	value, err := t.decoder.ReadValue()
	if err != nil {
		return node{}, record.NotJSON
	}
	end := int(t.decoder.InputOffset())
	t.scalars = append(t.scalars, scalar{start: end - len(value), end: end})
	return node{kind: value.Kind(), text: t.keepText(value), scalar: len(t.scalars) - 1}, ""
}

// keepText copies a scalar into t.texts and returns the copy. It unquotes strings.
func (t *tree) keepText(value jsontext.Value) []byte {
	start := len(t.texts)
	var err error
	if value.Kind() != kindString {
		t.texts = append(t.texts, value...)
	} else if t.texts, err = jsontext.AppendUnquote(t.texts, value); err != nil {
		t.badString = true
	}
	return t.texts[start:]
}

func (t *tree) readContainer(kind jsontext.Kind, depth int) (node, record.Reason) {
	if _, err := t.decoder.ReadToken(); err != nil {
		return node{}, record.NotJSON
	}
	if depth > record.MaxDepth {
		return node{}, record.TooDeep
	}
	first := len(t.open)
	for next := t.decoder.PeekKind(); next != '}' && next != ']'; next = t.decoder.PeekKind() {
		var key []byte
		if kind == kindObject {
			name, err := t.decoder.ReadValue()
			if err != nil {
				return node{}, record.NotJSON
			}
			key = t.keepText(name)
		}
		child, reason := t.readValue(depth + 1)
		if reason != "" {
			return node{}, reason
		}
		child.key = key
		t.open = append(t.open, child)
	}
	if _, err := t.decoder.ReadToken(); err != nil {
		return node{}, record.NotJSON
	}
	children := t.keep(t.open[first:])
	t.open = t.open[:first]
	if kind == kindObject {
		t.sortMembers(children)
	}
	return node{kind: kind, children: children, scalar: none}, ""
}

// keep returns a copy of nodes followed by more.
func (t *tree) keep(nodes []node, more ...node) []node {
	start := len(t.closed)
	t.closed = append(append(t.closed, nodes...), more...)
	return t.closed[start:]
}

func (t *tree) sortMembers(members []node) {
	slices.SortFunc(members, func(a, b node) int { return CompareKeys(a.key, b.key) })
	for i := 1; i < len(members); i++ {
		t.duplicate = t.duplicate || bytes.Equal(members[i-1].key, members[i].key)
	}
}

// CompareKeys orders UTF-8 keys as RFC 8785 does: by their UTF-16 code units.
func CompareKeys(a, b []byte) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(utf16Rank(a[i]), utf16Rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}

// utf16Rank sorts U+E000 to U+FFFF, which begin with 0xEE or 0xEF, after the characters that need
// surrogates. That is the only difference between the orders of UTF-8 and UTF-16.
func utf16Rank(b byte) int {
	if b == 0xEE || b == 0xEF {
		return int(b) + 0x100
	}
	return int(b)
}

// index returns the index of the member key in n.children. It returns -1 if n is not an object or
// has no such member.
func (n *node) index(key string) int {
	if n == nil || n.kind != kindObject {
		return -1
	}
	for i := range n.children {
		if string(n.children[i].key) == key {
			return i
		}
	}
	return -1
}

// blank reports whether a field is absent, null or the empty string.
func (n *node) blank() bool {
	return n == nil || n.kind == kindNull || n.kind == kindString && len(n.text) == 0
}

// find returns the value at path, or nil.
func (t *tree) find(path profile.Path) *node {
	n := &t.root
	for _, key := range path {
		i := n.index(key)
		if i < 0 {
			return nil
		}
		n = &n.children[i]
	}
	return n
}

func (t *tree) remove(path profile.Path) {
	last := len(path) - 1
	parent := t.find(path[:last])
	if i := parent.index(path[last]); i >= 0 {
		parent.children = slices.Delete(parent.children, i, i+1)
	}
}

// setString stores text at path, and creates any missing objects on the way. It returns false if
// the path leads through a value that is not an object.
func (t *tree) setString(path profile.Path, text []byte) bool {
	n := &t.root
	for _, key := range path {
		if n.kind != kindObject {
			return false
		}
		if n.index(key) < 0 {
			start := len(t.texts)
			t.texts = append(t.texts, key...)
			children := t.keep(n.children, node{key: t.texts[start:], kind: kindObject, scalar: none})
			t.sortMembers(children)
			n.children = children
		}
		n = &n.children[n.index(key)]
	}
	n.kind, n.text, n.children = kindString, text, nil
	return true
}
