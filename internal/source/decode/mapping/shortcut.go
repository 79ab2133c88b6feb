package mapping

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// A shortcut is a fast path for the commonest programs, which only rename, pick and drop members of a
// flat object. It moves their text, builds no values, and gives the bytes that gojq's path gives.
// Within these sizes that path can neither fail nor come near a bound, so nothing needs counting.
const (
	maxShortcutProgram = 2048
	maxShortcutValue   = 4096
)

// shortcut edits a row.
type shortcut func(r *row)

// row is a flat object, sorted by key. Its keys and strings need no escapes.
type row struct{ cells, spare []cell }

type cell struct{ key, json string }

// newShortcut returns nil unless q is a pipe of ".", ".a = .b", "del(.a, .b)", "{a: .b, c}" and
// `if has("a") then … else … end`. A constant string may stand for .b.
func newShortcut(q *gojq.Query) shortcut {
	if len(q.FuncDefs) > 0 || len(q.Patterns) > 0 {
		return nil
	}
	switch t := bare(q); {
	case q.Op == gojq.OpPipe:
		if first, second := newShortcut(q.Left), newShortcut(q.Right); first != nil && second != nil {
			return func(r *row) { first(r); second(r) }
		}
	case q.Op == gojq.OpAssign:
		key, ok := topKey(q.Left)
		if value := newOperand(q.Right); ok && value != nil {
			return func(r *row) { r.set(key, value(r)) }
		}
	case t == nil:
	case t.Type == gojq.TermTypeIdentity:
		return func(*row) {}
	case t.Type == gojq.TermTypeQuery:
		return newShortcut(t.Query)
	case t.Type == gojq.TermTypeObject:
		return pickShortcut(t.Object)
	case t.Type == gojq.TermTypeIf:
		return ifShortcut(t.If)
	case argumentOf("del", q) != nil:
		return dropShortcut(argumentOf("del", q))
	}
	return nil
}

// argumentOf returns a if q is name(a).
func argumentOf(name string, q *gojq.Query) *gojq.Query {
	if t := bare(q); t != nil && t.Type == gojq.TermTypeFunc && t.Func.Name == name && len(t.Func.Args) == 1 {
		return t.Func.Args[0]
	}
	return nil
}

func topKey(q *gojq.Query) (string, bool) {
	if t := bare(q); t != nil && t.Type == gojq.TermTypeIndex {
		key, ok := constantKey(t.Index)
		return key, ok && isVerbatim(key)
	}
	return "", false
}

// operand returns the text of a value.
type operand func(r *row) string

func newOperand(q *gojq.Query) operand {
	if key, ok := topKey(q); ok {
		return func(r *row) string { return r.get(key) }
	}
	if s, ok := constantString(q); ok && isVerbatim(s) {
		quoted := `"` + s + `"`
		return func(*row) string { return quoted }
	}
	return nil
}

func dropShortcut(q *gojq.Query) shortcut {
	if q.Op == gojq.OpComma && len(q.FuncDefs) == 0 {
		if first, second := dropShortcut(q.Left), dropShortcut(q.Right); first != nil && second != nil {
			return func(r *row) { first(r); second(r) }
		}
	}
	key, ok := topKey(q)
	if !ok {
		return nil
	}
	return func(r *row) {
		if i, found := r.find(key); found {
			r.cells = slices.Delete(r.cells, i, i+1)
		}
	}
}

func pickShortcut(o *gojq.Object) shortcut {
	type pick struct {
		key   string
		value operand
	}
	var picks []pick
	for _, member := range o.KeyVals {
		p := pick{member.Key, func(r *row) string { return r.get(member.Key) }}
		if member.Val != nil {
			p.value = newOperand(member.Val)
		}
		if p.key == "" || p.key[0] == '$' || p.value == nil || slices.ContainsFunc(picks, func(other pick) bool { return other.key == p.key }) {
			return nil
		}
		picks = append(picks, p)
	}
	slices.SortFunc(picks, func(a, b pick) int { return strings.Compare(a.key, b.key) })
	return func(r *row) {
		cells := r.spare[:0]
		for _, p := range picks {
			cells = append(cells, cell{p.key, p.value(r)})
		}
		r.cells, r.spare = cells, r.cells
	}
}

func ifShortcut(e *gojq.If) shortcut {
	has, otherwise := argumentOf("has", e.Cond), e.Else
	if has == nil || len(e.Elif) > 0 {
		return nil
	}
	if otherwise == nil {
		otherwise = identity()
	}
	key, ok := constantString(has)
	yes, no := newShortcut(e.Then), newShortcut(otherwise)
	if !ok || yes == nil || no == nil {
		return nil
	}
	return func(r *row) {
		if _, found := r.find(key); found {
			yes(r)
		} else {
			no(r)
		}
	}
}

func (r *row) find(key string) (int, bool) {
	return slices.BinarySearchFunc(r.cells, key, func(c cell, key string) int { return strings.Compare(c.key, key) })
}

func (r *row) get(key string) string {
	if i, found := r.find(key); found {
		return r.cells[i].json
	}
	return "null"
}

// set reports whether the key is new.
func (r *row) set(key, json string) bool {
	i, found := r.find(key)
	if found {
		r.cells[i].json = json
	} else {
		r.cells = slices.Insert(r.cells, i, cell{key, json})
	}
	return !found
}

// read reports whether value is an object that a row can hold.
func (r *row) read(value []byte) bool {
	if len(value) > maxShortcutValue {
		return false
	}
	p := parser{text: string(value)}
	r.cells = r.cells[:0]
	for more := p.accept('{'); more; more = p.accept(',') {
		key := p.verbatimScalar()
		if key == "" || key[0] != '"' || !p.accept(':') {
			return false
		}
		if json := p.verbatimScalar(); json == "" || !r.set(key[1:len(key)-1], json) {
			return false
		}
	}
	closed := len(r.cells) > 0 && p.accept('}')
	p.peek()
	return closed && p.at == len(value)
}

// verbatimScalar returns the text of the next value, or "" if that has parts or escapes.
func (p *parser) verbatimScalar() string {
	first := p.peek()
	rest, n := p.text[p.at:], 1
	switch {
	case first == '"':
		for n < len(rest) && verbatim[rest[n]] {
			n++
		}
		if n == len(rest) || rest[n] != '"' {
			return ""
		}
		n++
	case first <= '9':
		n = max(numberEnd(rest, 0), 0)
	case strings.HasPrefix(rest, "null"), strings.HasPrefix(rest, "true"):
		n = len("null")
	case strings.HasPrefix(rest, "false"):
		n = len("false")
	default:
		return ""
	}
	p.at += n
	return rest[:n]
}

func (r *row) appendTo(dst []byte) []byte {
	dst = append(dst, '{')
	for i, c := range r.cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(append(append(dst, '"'), c.key...), `":`...), c.json...)
	}
	return append(dst, '}')
}
