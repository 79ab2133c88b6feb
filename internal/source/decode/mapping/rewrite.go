package mapping

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

const (
	maxNesting = 64 // of definitions and arguments; gojq walks through them all to read a variable
	// gojq makes room for all of a function's variables in one instruction. A function of more than
	// freeFrameNodes is charged for that.
	freeFrameNodes = 16
)

// rewriter builds the tree that runs from the tree that was parsed, which it leaves as it is. It
// resolves every name, so that nothing runs that it does not know.
type rewriter struct {
	program *Program
	refused *refusal // the first

	scope     []signature // the functions, variables and labels that are visible
	open      []signature // the functions whose bodies are being rewritten
	inPrelude bool
	nesting   int
	nodes     int // of the function or argument that is being rewritten
	bindings  int

	included map[signature]bool
	prelude  []*gojq.FuncDef // each after those that it calls
}

func rewrite(q *gojq.Query) (*Program, *refusal) {
	r := rewriter{program: &Program{}, included: map[signature]bool{}}
	const noModules = "a mapping has no modules, since an audit would need their files; copy the definitions into the program"
	switch {
	case q.Meta != nil:
		r.refuse("module", noModules)
	case len(q.Imports) > 0 && q.Imports[0].IncludePath != "":
		r.refuse("include", noModules)
	case len(q.Imports) > 0:
		r.refuse("import", noModules)
	}
	body := r.query(q)
	r.program.query = &gojq.Query{FuncDefs: r.prelude, Term: group(body).Term}
	return r.program, r.refused
}

// refuse notes the fault, and returns a tree to go on with.
func (r *rewriter) refuse(name, message string) *gojq.Query {
	if r.refused == nil {
		name, marked := strings.CutSuffix(name, marker)
		r.refused = &refusal{name, marked, message}
	}
	return identity()
}

// enter opens a scope, and returns a function that closes it.
func (r *rewriter) enter() (leave func()) {
	n := len(r.scope)
	return func() { r.scope = r.scope[:n] }
}

func (r *rewriter) query(q *gojq.Query) *gojq.Query {
	if q == nil {
		return nil
	}
	r.nodes++
	if len(q.FuncDefs) == 0 {
		return r.expression(q)
	}
	defer r.enter()()
	var definitions []*gojq.FuncDef
	for _, d := range q.FuncDefs {
		r.scope = append(r.scope, signature{d.Name, len(d.Args)})
		definitions = append(definitions, r.definition(localName(d.Name), d))
	}
	return group(&gojq.Query{FuncDefs: definitions, Term: group(r.expression(q)).Term})
}

// localName keeps a program's functions from hiding those that the rewriter calls.
func localName(name string) string {
	if name[0] == '$' {
		return name
	}
	return "local " + name
}

func (r *rewriter) definition(name string, d *gojq.FuncDef) *gojq.FuncDef {
	defer r.enter()()
	out := &gojq.FuncDef{Name: name}
	for _, arg := range d.Args {
		r.scope = append(r.scope, signature{name: arg})
		out.Args = append(out.Args, localName(arg))
	}
	r.open = append(r.open, signature{d.Name, len(d.Args)})
	out.Body = r.frame(d.Body)
	r.open = r.open[:len(r.open)-1]
	return out
}

// frame rewrites the body of a function, or an argument, which gojq makes into a function.
func (r *rewriter) frame(q *gojq.Query) *gojq.Query {
	if r.nesting == maxNesting {
		return r.refuse("", fmt.Sprintf("definitions, arguments and operators are nested over %d deep", maxNesting))
	}
	outer := r.nodes
	r.nodes = 0
	r.nesting++
	body := r.query(q)
	if r.nodes > freeFrameNodes {
		body = pipe(callOwn("_frame", number(r.nodes)), body)
	}
	r.nesting--
	r.nodes = outer + 1
	return body
}

func (r *rewriter) expression(q *gojq.Query) *gojq.Query {
	switch {
	case q.Term != nil:
		return r.term(q.Term)
	case q.Left == nil:
		return r.refuse("", `the program has no expression; "." passes the value on as it is`)
	case operators[q.Op] != "":
		return r.library(operators[q.Op], q.Left, q.Right)
	case updates[q.Op] != "":
		name := r.newVariable()
		operand := r.query(q.Right)
		defer r.enter()()
		r.scope = append(r.scope, signature{name: name})
		update := r.library(updates[q.Op], identity(), call(name))
		return bind(operand, name, call(r.include(signature{"_modify", 2}), r.paths(q.Left), update))
	case q.Op == gojq.OpModify:
		return call(r.include(signature{"_modify", 2}), r.paths(q.Left), r.frame(q.Right))
	case q.Op == gojq.OpAssign:
		if path := constantPath(q.Left); path != nil {
			return callOwn("setpath", path, r.frame(q.Right))
		}
		return call(r.include(signature{"_assign", 2}), r.paths(q.Left), r.frame(q.Right))
	}
	out := &gojq.Query{Left: r.query(q.Left), Op: q.Op}
	if q.Op == gojq.OpPipe && q.Patterns == nil && !endsInCall(out.Left) {
		// gojq's optimizer joins the last instruction of "(1, $x)" with the first of a constant or variable
		// after the pipe, although the other branch jumps between them. That corrupts its stack.
		out.Left = pipe(out.Left, callOwn("_pass"))
	}
	defer r.enter()()
	out.Patterns = r.patterns(q.Patterns)
	out.Right = r.query(q.Right)
	return out
}

// paths rewrites an expression that gojq runs for its paths. At the end of each, gojq compares the
// value with the one that the path leads to.
func (r *rewriter) paths(q *gojq.Query) *gojq.Query { return pipe(r.frame(q), callOwn("_scan")) }

func (r *rewriter) patterns(patterns []*gojq.Pattern) (out []*gojq.Pattern) {
	for _, p := range patterns {
		out = append(out, r.pattern(p))
	}
	return out
}

func (r *rewriter) pattern(p *gojq.Pattern) *gojq.Pattern {
	if p == nil {
		return nil
	}
	r.nodes++
	if p.Name != "" {
		r.scope = append(r.scope, signature{name: p.Name})
	}
	out := &gojq.Pattern{Name: p.Name, Array: r.patterns(p.Array)}
	for _, member := range p.Object {
		r.nodes++
		if strings.HasPrefix(member.Key, "$") {
			r.scope = append(r.scope, signature{name: member.Key})
		}
		out.Object = append(out.Object, &gojq.PatternObject{
			Key: member.Key, KeyString: r.keyString(member.KeyString), KeyQuery: r.keyQuery(member.KeyQuery), Val: r.pattern(member.Val),
		})
	}
	return out
}

func (r *rewriter) keyQuery(q *gojq.Query) *gojq.Query {
	if q == nil {
		return nil
	}
	return pipe(r.query(q), callOwn("_key"))
}

func (r *rewriter) keyString(s *gojq.String) *gojq.String {
	if s == nil || s.Queries == nil {
		return s
	}
	return &gojq.String{Queries: []*gojq.Query{group(pipe(r.text(s), callOwn("_key")))}}
}

func (r *rewriter) newVariable() string {
	r.bindings++
	r.nodes++
	return "$ " + strconv.Itoa(r.bindings)
}

func bind(source *gojq.Query, name string, body *gojq.Query) *gojq.Query {
	return group(&gojq.Query{Left: source, Op: gojq.OpPipe, Patterns: []*gojq.Pattern{{Name: name}}, Right: body})
}

// withValues lets body use each rewritten argument twice, by binding it to a variable. As in jq, the
// last argument varies slowest.
func (r *rewriter) withValues(args []*gojq.Query, body func(values []*gojq.Query) *gojq.Query) *gojq.Query {
	values, names := slices.Clone(args), make([]string, len(args))
	for i, arg := range args {
		if !isFixed(arg) {
			names[i] = r.newVariable()
			values[i] = call(names[i])
		}
	}
	out := body(values)
	for i, name := range names {
		if name != "" {
			out = bind(args[i], name, out)
		}
	}
	return out
}
