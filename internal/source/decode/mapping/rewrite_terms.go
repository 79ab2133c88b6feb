package mapping

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

func (r *rewriter) term(t *gojq.Term) *gojq.Query {
	suffixes := t.SuffixList
	var out *gojq.Query
	if t.Type == gojq.TermTypeIndex {
		out, suffixes = identity(), slices.Concat([]*gojq.Suffix{{Index: t.Index}}, suffixes)
	} else {
		out = r.primary(t)
	}
	for i := 0; i < len(suffixes); i++ {
		r.nodes++
		suffix, source := suffixes[i], out
		if suffix.Optional {
			out = try(out, nil)
			continue
		}
		then := func(step *gojq.Query) *gojq.Query { return pipe(source, step) }
		if i+1 < len(suffixes) && suffixes[i+1].Optional {
			// A question mark covers only the step before it.
			i++
			then = func(step *gojq.Query) *gojq.Query { return pipe(source, try(step, nil)) }
		}
		out = r.suffix(suffix, then)
	}
	return out
}

// suffix rewrites one index, slice or iteration. then puts that step after the steps before it.
func (r *rewriter) suffix(s *gojq.Suffix, then func(step *gojq.Query) *gojq.Query) *gojq.Query {
	indexed := func(index gojq.Index) *gojq.Query { return term(gojq.Term{Type: gojq.TermTypeIndex, Index: &index}) }
	if _, ok := constantKey(s.Index); ok {
		return then(indexed(*s.Index))
	}
	var key *gojq.Query
	switch {
	case s.Iter:
		return then(pipe(callOwn("_iterate"), term(gojq.Term{Type: gojq.TermTypeIdentity, SuffixList: []*gojq.Suffix{s}})))
	case s.Index.IsSlice:
		bounds := []*gojq.Query{null(), null()}
		for i, bound := range []*gojq.Query{s.Index.End, s.Index.Start} {
			if bound != nil {
				bounds[i] = r.query(bound)
			}
		}
		return r.withValues(bounds, func(v []*gojq.Query) *gojq.Query {
			return then(pipe(callOwn("_sliced", v...), indexed(gojq.Index{IsSlice: true, Start: v[1], End: v[0]})))
		})
	case s.Index.Str != nil:
		key = r.text(s.Index.Str)
	default:
		key = r.query(s.Index.Start)
	}
	return r.withValues([]*gojq.Query{key}, func(v []*gojq.Query) *gojq.Query {
		return then(pipe(callOwn("_indexed", v...), indexed(gojq.Index{Start: v[0]})))
	})
}

func try(body, handler *gojq.Query) *gojq.Query {
	if handler == nil {
		handler = call("empty")
	}
	return term(gojq.Term{Type: gojq.TermTypeTry, Try: &gojq.Try{Body: body, Catch: pipe(callOwn("_caught"), handler)}})
}

// primary rewrites a term without its suffixes.
func (r *rewriter) primary(t *gojq.Term) *gojq.Query {
	defer r.enter()()
	out := gojq.Term{Type: t.Type}
	switch t.Type {
	case gojq.TermTypeIdentity, gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse:
	case gojq.TermTypeNumber:
		if len(t.Number) > maxDigits {
			return r.refuse(t.Number, "a number in a program may have up to 1,000 digits")
		}
		out.Number = t.Number
	case gojq.TermTypeRecurse:
		return r.library("recurse")
	case gojq.TermTypeFunc:
		return r.call(t.Func)
	case gojq.TermTypeString:
		return r.text(t.Str)
	case gojq.TermTypeFormat:
		return r.format(t.Format)
	case gojq.TermTypeUnary:
		return r.unary(t.Unary)
	case gojq.TermTypeObject:
		return r.object(t.Object)
	case gojq.TermTypeArray:
		out.Array = &gojq.Array{Query: r.query(t.Array.Query)}
	case gojq.TermTypeQuery:
		out.Query = r.query(t.Query)
	case gojq.TermTypeTry:
		return try(r.query(t.Try.Body), r.query(t.Try.Catch))
	default:
		return r.control(t)
	}
	return term(out)
}

func (r *rewriter) control(t *gojq.Term) *gojq.Query {
	out := gojq.Term{Type: t.Type}
	switch t.Type {
	case gojq.TermTypeIf:
		out.If = &gojq.If{Cond: r.query(t.If.Cond), Then: r.query(t.If.Then)}
		for _, branch := range t.If.Elif {
			out.If.Elif = append(out.If.Elif, &gojq.IfElif{Cond: r.query(branch.Cond), Then: r.query(branch.Then)})
		}
		out.If.Else = r.query(t.If.Else)
	case gojq.TermTypeReduce:
		e := t.Reduce
		out.Reduce = &gojq.Reduce{Query: r.query(e.Query), Start: r.query(e.Start), Patterns: r.patterns(e.Patterns), Update: r.query(e.Update)}
	case gojq.TermTypeForeach:
		e := t.Foreach
		out.Foreach = &gojq.Foreach{
			Query: r.query(e.Query), Start: r.query(e.Start), Patterns: r.patterns(e.Patterns), Update: r.query(e.Update), Extract: r.query(e.Extract),
		}
	case gojq.TermTypeLabel:
		r.scope = append(r.scope, signature{name: "label " + t.Label.Ident})
		out.Label = &gojq.Label{Ident: t.Label.Ident, Body: r.query(t.Label.Body)}
		return group(term(out))
	case gojq.TermTypeBreak:
		out.Break = strings.TrimSuffix(t.Break, marker)
		if !slices.Contains(r.scope, signature{name: "label " + out.Break}) {
			return r.refuse(t.Break, "the label "+out.Break+" is not defined")
		}
	default:
		return r.refuse("", "a mapping cannot use this syntax: "+t.String())
	}
	return term(out)
}

func (r *rewriter) unary(u *gojq.Unary) *gojq.Query {
	operand := r.term(u.Term)
	switch t := bare(operand); {
	case t != nil && t.Type == gojq.TermTypeNumber:
		return term(gojq.Term{Type: gojq.TermTypeUnary, Unary: &gojq.Unary{Op: u.Op, Term: t}})
	case u.Op == gojq.OpSub:
		return pipe(operand, r.library("_negate"))
	}
	return pipe(operand, r.library("_plus"))
}

func (r *rewriter) object(o *gojq.Object) *gojq.Query {
	out := &gojq.Object{}
	for _, member := range o.KeyVals {
		r.nodes++
		rewritten := &gojq.ObjectKeyVal{Key: member.Key, KeyString: r.keyString(member.KeyString), KeyQuery: r.keyQuery(member.KeyQuery)}
		if strings.HasPrefix(member.Key, "$") {
			if member.Val == nil {
				r.variable(member.Key)
			} else {
				rewritten.Key, rewritten.KeyQuery = "", r.keyQuery(call(member.Key))
			}
		}
		rewritten.Val = r.query(member.Val)
		out.KeyVals = append(out.KeyVals, rewritten)
	}
	return pipe(term(gojq.Term{Type: gojq.TermTypeObject, Object: out}), callOwn("_object"))
}

// text rewrites a string, which is the sum of its parts.
func (r *rewriter) text(s *gojq.String) *gojq.Query {
	if s.Queries == nil {
		return literal(s.Str)
	}
	var sum *gojq.Query
	for _, part := range s.Queries {
		rewritten := r.query(part)
		if part.Term.Str == nil {
			rewritten = pipe(rewritten, r.format(s.Format))
		}
		if sum != nil {
			rewritten = r.guarded("_add", sum, rewritten)
		}
		sum = rewritten
	}
	return sum
}

func (r *rewriter) format(marked string) *gojq.Query {
	switch name := strings.TrimSuffix(marked, marker); {
	case name == "" || name == "@text":
		return r.library("tostring")
	case slices.Contains(formats, name):
		return r.guarded("format", literal(name[1:]))
	default:
		return r.refuse(marked, name+" is not defined; the formats are "+strings.Join(formats, ", "))
	}
}
