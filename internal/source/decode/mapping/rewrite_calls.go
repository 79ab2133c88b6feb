package mapping

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/itchyny/gojq"
)

//go:embed prelude.jq
var preludeText string

var prelude = sync.OnceValue(func() map[signature]*gojq.FuncDef {
	definitions := map[signature]*gojq.FuncDef{}
	for _, d := range mustParse(preludeText).FuncDefs {
		definitions[signature{d.Name, len(d.Args)}] = d
	}
	return definitions
})

func (r *rewriter) call(f *gojq.Func) *gojq.Query {
	s := signature{strings.TrimSuffix(f.Name, marker), len(f.Args)}
	_, isBuiltin := builtins[s]
	_, isMatcher := matchers[s]
	switch {
	case f.Name[0] == '$':
		return r.variable(f.Name)
	case slices.Contains(r.scope, s) && slices.Contains(r.open, s):
		return pipe(callOwn("_recursion"), call(localName(s.name), r.frames(f.Args)...))
	case slices.Contains(r.scope, s):
		return call(localName(s.name), r.frames(f.Args)...)
	case isMatcher:
		return r.matcher(s, f)
	case whyNot[s.name] != "":
		return r.refuse(f.Name, s.name+" "+whyNot[s.name])
	case !isBuiltin && prelude()[s] == nil, s.name[0] == '_' && !r.inPrelude:
		return r.refuse(f.Name, fmt.Sprintf("the function %s is not defined; docs/mapping.md lists those that are", s))
	case s.name == "strptime":
		if format, _ := constantString(f.Args[0]); zoneName.MatchString(format) {
			return r.refuse(f.Name, zoneNameRefusal)
		}
	}
	return r.library(s.name, f.Args...)
}

func (r *rewriter) variable(marked string) *gojq.Query {
	switch name := strings.TrimSuffix(marked, marker); {
	case slices.Contains(r.scope, signature{name: name}):
	case slices.Contains(messageVariables, name):
		if !slices.Contains(r.program.variables, name) {
			r.program.variables = append(r.program.variables, name)
		}
	case whyNot[name] != "":
		return r.refuse(marked, name+" "+whyNot[name])
	default:
		return r.refuse(marked, name+" is not defined; a message has "+strings.Join(messageVariables, ", "))
	}
	return call(marked)
}

func (r *rewriter) frames(args []*gojq.Query) (out []*gojq.Query) {
	for _, arg := range args {
		out = append(out, r.frame(arg))
	}
	return out
}

// library calls a builtin or a function of the prelude, with arguments that are not yet rewritten.
func (r *rewriter) library(name string, args ...*gojq.Query) *gojq.Query {
	s := signature{name, len(args)}
	switch b, isBuiltin := builtins[s]; {
	case name == "del":
		if paths := constantPaths(args[0]); paths != nil {
			return callOwn("delpaths", array(paths))
		}
	case name == "path":
		return call(name, r.paths(args[0]))
	case b.guard:
		values := make([]*gojq.Query, len(args))
		for i, arg := range args {
			values[i] = r.query(arg)
		}
		return r.guarded(name, values...)
	case b.call != nil:
		return callOwn(name, r.frames(args)...)
	case isBuiltin:
		return call(name, r.frames(args)...)
	}
	return call(r.include(s), r.frames(args)...)
}

// guarded calls gojq's function after its guard, with arguments that are already rewritten.
func (r *rewriter) guarded(name string, args ...*gojq.Query) *gojq.Query {
	return r.withValues(args, func(values []*gojq.Query) *gojq.Query {
		return pipe(callOwn(name, values...), call(name, values...))
	})
}

// include adds a function of the prelude to the program, and returns its name there.
func (r *rewriter) include(s signature) string {
	name := "prelude " + s.name
	if !r.included[s] {
		r.included[s] = true
		scope, open, inPrelude, nesting := r.scope, r.open, r.inPrelude, r.nesting
		r.scope, r.open, r.inPrelude, r.nesting = nil, nil, true, 0
		definition := r.definition(name, prelude()[s])
		r.scope, r.open, r.inPrelude, r.nesting = scope, open, inPrelude, nesting
		r.prelude = append(r.prelude, definition)
	}
	return name
}

func (r *rewriter) matcher(s signature, f *gojq.Func) *gojq.Query {
	kind := matchers[s]
	expression, ok := constantString(f.Args[0])
	var flags string
	if ok && kind.flags < len(f.Args) {
		if t := bare(f.Args[kind.flags]); t == nil || t.Type != gojq.TermTypeNull {
			flags, ok = constantString(f.Args[kind.flags])
		}
	}
	if !ok {
		return r.refuse(f.Name, s.name+" needs its regular expression and flags as constant strings")
	}
	if len(r.program.patterns) == maxPatterns {
		return r.refuse(f.Name, fmt.Sprintf("a program may have up to %d regular expressions", maxPatterns))
	}
	p, err := newPattern(expression, flags, kind.global)
	if err != nil {
		return r.refuse(f.Name, s.name+": "+err.Error())
	}
	charge := callOwn("_matching", number(len(r.program.patterns)))
	r.program.patterns = append(r.program.patterns, p)
	overhead, args := r.newVariable(), slices.Clone(f.Args)
	if s.name == "sub" || s.name == "gsub" {
		args[1] = pipe(r.frame(args[1]), callOwn("_replacement", call(overhead)))
	}
	return bind(charge, overhead, call(s.name, args...))
}
