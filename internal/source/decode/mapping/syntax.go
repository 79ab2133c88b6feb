package mapping

import (
	"slices"
	"strconv"

	"github.com/itchyny/gojq"
)

// These functions build and inspect gojq's syntax trees.

func mustParse(program string) *gojq.Query {
	q, err := gojq.Parse(program)
	if err != nil {
		panic(err)
	}
	return q
}

func term(t gojq.Term) *gojq.Query { return &gojq.Query{Term: &t} }

func identity() *gojq.Query { return term(gojq.Term{Type: gojq.TermTypeIdentity}) }

func null() *gojq.Query { return term(gojq.Term{Type: gojq.TermTypeNull}) }

func group(q *gojq.Query) *gojq.Query { return term(gojq.Term{Type: gojq.TermTypeQuery, Query: q}) }

func number(n int) *gojq.Query {
	return term(gojq.Term{Type: gojq.TermTypeNumber, Number: strconv.Itoa(n)})
}

func literal(s string) *gojq.Query {
	return term(gojq.Term{Type: gojq.TermTypeString, Str: &gojq.String{Str: s}})
}

// call calls a function, or reads a variable.
func call(name string, args ...*gojq.Query) *gojq.Query {
	return term(gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}})
}

// callOwn calls the Go side of a builtin.
func callOwn(name string, args ...*gojq.Query) *gojq.Query { return call(ownName(name), args...) }

func pipe(left, right *gojq.Query) *gojq.Query {
	return &gojq.Query{Left: left, Op: gojq.OpPipe, Right: right}
}

// array lists one or more elements.
func array(elements []*gojq.Query) *gojq.Query {
	all := elements[0]
	for _, element := range elements[1:] {
		all = &gojq.Query{Left: all, Op: gojq.OpComma, Right: element}
	}
	return term(gojq.Term{Type: gojq.TermTypeArray, Array: &gojq.Array{Query: all}})
}

// bare returns q's term if there is no more to q than that.
func bare(q *gojq.Query) *gojq.Term {
	if q.Term == nil || len(q.FuncDefs) > 0 || len(q.Term.SuffixList) > 0 {
		return nil
	}
	return q.Term
}

func constantString(q *gojq.Query) (string, bool) {
	if t := bare(q); t != nil && t.Type == gojq.TermTypeString && t.Str.Queries == nil {
		return t.Str.Str, true
	}
	return "", false
}

// isFixed reports whether q has one output, which does not depend on its input.
func isFixed(q *gojq.Query) bool {
	t := bare(q)
	if _, ok := constantString(q); ok || t == nil {
		return ok
	}
	return t.Type == gojq.TermTypeNumber || t.Type == gojq.TermTypeNull || t.Type == gojq.TermTypeFunc && t.Func.Name[0] == '$'
}

// endsInCall reports whether q has no branches at its end, but a key or a call of a function.
func endsInCall(q *gojq.Query) bool {
	if q.Op == gojq.OpPipe {
		return endsInCall(q.Right)
	}
	switch t := q.Term; {
	case t == nil:
		return false
	case t.Type == gojq.TermTypeQuery:
		return endsInCall(t.Query)
	default:
		return len(t.SuffixList) > 0 || t.Type == gojq.TermTypeIndex || t.Type == gojq.TermTypeFunc && t.Func.Name[0] != '$'
	}
}

// constantKey returns the key of .name, ."name" or .["name"].
func constantKey(index *gojq.Index) (string, bool) {
	switch {
	case index == nil || index.IsSlice:
		return "", false
	case index.Name != "":
		return index.Name, true
	case index.Str != nil:
		return index.Str.Str, index.Str.Queries == nil
	}
	return constantString(index.Start)
}

// constantPath returns ["a", "b"] for .a.b, and nil for what is more than a chain of keys.
func constantPath(q *gojq.Query) *gojq.Query {
	if q.Term == nil || len(q.FuncDefs) > 0 || q.Term.Type != gojq.TermTypeIndex {
		return nil
	}
	var keys []*gojq.Query
	for _, suffix := range slices.Concat([]*gojq.Suffix{{Index: q.Term.Index}}, q.Term.SuffixList) {
		key, ok := constantKey(suffix.Index)
		if !ok {
			return nil
		}
		keys = append(keys, literal(key))
	}
	return array(keys)
}

// constantPaths returns the paths of ".a, .b.c", and nil if one of them is not constant.
func constantPaths(q *gojq.Query) []*gojq.Query {
	if path := constantPath(q); path != nil {
		return []*gojq.Query{path}
	}
	if q.Op != gojq.OpComma || len(q.FuncDefs) > 0 {
		return nil
	}
	left, right := constantPaths(q.Left), constantPaths(q.Right)
	if left == nil || right == nil {
		return nil
	}
	return append(left, right...)
}
