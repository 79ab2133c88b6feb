package mapping

import (
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// signature identifies a jq function.
type signature struct {
	name  string
	arity int
}

func (s signature) String() string { return s.name + "/" + strconv.Itoa(s.arity) }

// builtin is a function that the rewriter may call. Only the rewriter and prelude.jq can call those
// whose names begin with an underscore.
type builtin struct {
	// call is nil if gojq's function of this name does a fixed amount of work in each instruction.
	call function
	// guard says that call only charges for gojq's function of this name, which runs after it.
	guard bool
}

// function returns a value or an error. It must not keep args.
type function func(m *meter, v any, args []any) any

// ownName is the name under which gojq knows a builtin's call. No program can spell it.
func ownName(name string) string { return "%" + name }

var builtins = func() map[signature]builtin {
	all := map[signature]builtin{}
	add := func(b builtin, signatures string) {
		for s := range strings.FieldsSeq(signatures) {
			name, arity, _ := strings.Cut(s, "/")
			n, _ := strconv.Atoi(arity)
			all[signature{name, n}] = b
		}
	}
	guard := func(cost func(m *meter, v any, args []any), signatures string) {
		add(builtin{guard: true, call: func(m *meter, v any, args []any) any {
			cost(m, v, args)
			return v
		}}, signatures)
	}
	own := func(call function, signatures string) { add(builtin{call: call}, signatures) }

	add(builtin{}, `empty not type select/1 first/1 last/1 isempty/1 recurse/1 recurse/2 repeat/1 while/2 until/2 path/1
		arrays objects iterables booleans numbers strings scalars utf8bytelength infinite nan _alternative/2`)

	guard(costScalars, `length has/1 toboolean startswith/1 endswith/1 ltrimstr/1 rtrimstr/1 trimstr/1 ltrim rtrim trim
		_plus _negate _modulo/2 floor ceil round trunc rint nearbyint fabs sqrt fmin/2 fmax/2 copysign/2
		isfinite isinfinite isnan isnormal`)
	guard(costMembers, "keys reverse")
	guard(costCharacters, "explode")
	guard(costSplit, "split/1")
	guard(costRecase, "ascii_downcase ascii_upcase")
	guard(costToString, "tostring")
	guard(costText, "tojson implode format/1")
	guard(costJoin, "join/1")
	guard(costSum, "add")
	guard(costFlatten, "flatten flatten/1")
	guard(costTranspose, "transpose")
	guard(costSort, "sort unique _sort_by/1 _group_by/1 _unique_by/1")
	guard(costExtreme, "min max _min_by/1 _max_by/1 bsearch/1")
	guard(costSearch, "contains/1 inside/1 index/1 rindex/1 indices/1")
	guard(costGetPath, "getpath/1")
	guard(costRange, "_range/3")
	guard(costTime, "gmtime mktime strftime/1")
	guard(costAdd, "_add/2")
	guard(costSubtract, "_subtract/2")
	guard(costMultiply, "_multiply/2")
	guard(costDivide, "_divide/2")
	add(builtin{guard: true, call: guardStrptime}, "strptime/1")
	add(builtin{guard: true, call: keepDigits}, "tonumber")

	// The rewriter calls these around syntax. They charge, and pass their input on.
	guard(costMembers, "_iterate")
	guard(costScalars, "_scan")
	guard(func(m *meter, v any, args []any) { m.index(v, args[0]) }, "_indexed/1")
	guard(costScalars, "_sliced/2")
	guard(func(m *meter, v any, _ []any) { m.makeObject(size(v)) }, "_object")
	guard(func(m *meter, _ any, args []any) { m.step(int64(args[0].(int))) }, "_frame/1")
	guard(func(m *meter, _ any, _ []any) { m.allocate(recursionBytes) }, "_recursion")
	guard(func(*meter, any, []any) {}, "_pass")
	guard(costReplacement, "_replacement/1")

	own(costMatch, "_matching/1")
	own(objectKey, "_key")
	own(raise, "error error/1")
	own(caught, "_caught")
	own(fromJSON, "fromjson")
	own(whole, "_whole")
	own(power, "pow/2")
	own(setPath, "setpath/2")
	own(deletePaths, "delpaths/1")
	own(func(m *meter, v any, _ []any) any { return &editor{meter: m, root: v} }, "_edit")
	own(func(_ *meter, _ any, a []any) any { return a[0].(*editor).get(a[1]) }, "_get/2")
	own(func(_ *meter, v any, a []any) any { return a[0].(*editor).set(a[1], v) }, "_set/2")
	own(func(_ *meter, _ any, a []any) any { return a[0].(*editor).drop(a[1]) }, "_drop/2")
	own(func(_ *meter, _ any, a []any) any { return a[0].(*editor).finish() }, "_finish/1")
	own(comparison(func(order int) bool { return order == 0 }), "_equal/2")
	own(comparison(func(order int) bool { return order != 0 }), "_notequal/2")
	own(comparison(func(order int) bool { return order < 0 }), "_less/2")
	own(comparison(func(order int) bool { return order <= 0 }), "_lesseq/2")
	own(comparison(func(order int) bool { return order > 0 }), "_greater/2")
	own(comparison(func(order int) bool { return order >= 0 }), "_greatereq/2")
	return all
}()

// operators names the builtin behind each binary operator, and behind each arithmetic update.
var operators = map[gojq.Operator]string{
	gojq.OpAdd: "_add", gojq.OpSub: "_subtract", gojq.OpMul: "_multiply", gojq.OpDiv: "_divide", gojq.OpMod: "_remainder",
	gojq.OpEq: "_equal", gojq.OpNe: "_notequal", gojq.OpLt: "_less", gojq.OpLe: "_lesseq", gojq.OpGt: "_greater", gojq.OpGe: "_greatereq",
}

var updates = map[gojq.Operator]string{
	gojq.OpUpdateAdd: "_add", gojq.OpUpdateSub: "_subtract", gojq.OpUpdateMul: "_multiply", gojq.OpUpdateDiv: "_divide",
	gojq.OpUpdateMod: "_remainder", gojq.OpUpdateAlt: "_alternative",
}

var formats = strings.Fields("@text @json @html @uri @urid @csv @tsv @sh @base64 @base64d")
