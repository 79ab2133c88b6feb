package mapping

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/itchyny/gojq"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const sample = `{"id":"fridge-1","ts":1772323200000,"t":4.25,"on":true,"none":null,"text":"a,b, c é",
	"list":[3,1,2,1],"rows":[{"k":"x","v":1},{"k":"y","v":2},{"k":"x","v":3}],"deep":{"a":{"b":[1,[2,3]]},"c":"5"}}`

// ordinary has programs that use every function and form of syntax, and stay within the bounds.
var ordinary = strings.Split(strings.TrimSpace(`
.
.id, .deep.a.b[1][0], ."id", .["id"], .nothing.more, .list[-1], .list[9], .text[2]
.list[1:3], .list[:-1], .list[2:], .text[1:4], .list[(0,1):(2,3)], .list[[1]], .list[.list[1]], ."\("i")d"
.id.x?, .id[]?, .list[]?, (.id | .[0]?), (1, error("x"), 2)?, .deep.a?.b
.id.x
[..], [paths], [paths(numbers)], [recurse(.a?; . != null)], [.list | recurse(.[1:]; length > 0)]
.temperature = .t | del(.t)
.a.b.c = (1, 2)
del(.id, .deep.a), del(.list[0, 2]), del(.rows[].v), del(.list[1:3]), del(.nothing), del(.none.x), delpaths([])
del(.id.x)
.list[6] = 1, .list[-1] = 0, .list[1:3] = ["x"], .none[2].a = 1, .list[.list[1]] = 7, (.id, .deep.c) = (1, 2)
.list[-9] = 1
.id.x = 1
.rows[].v += 1, .t -= (1, 2), .t *= 2, .t /= 4, .ts %= 7, .none //= 3, .list[1:] |= reverse
.list[] |= select(. > 1), .deep |= empty, (.. | numbers) |= . + 1, .list[1:][] |= -.
(.deep.a.b[1][0], .deep.a.b, .deep.a.b[0]) |= [.]
(.deep.x, .deep, .deep.y) |= {was: .}
. as $before | .deep.a.b[1][0] = 9 | [., $before]
setpath(["deep", "z"]; 1), setpath([]; 1), getpath(["deep", "a", "b", 1]), getpath(["x", "y"]), path(getpath(["deep", .id]))
[path(.rows[] | select(.k == "x") | .v), path(.list[1:]), path(first(.list[])), path(.list | last), path(limit(2; .list[]))]
path(1)
(1, 2) + (10, 20), .id + "x", .list + [1], .deep + {c: 1}, null + 1, .list - [1], "ab" * 2, 2 * "ab", .text / ","
.deep * {a: {z: 1}}, .ts * .ts * .ts, 7 / 2, .ts / 1000, -7 % 3, 7.9 % 2.1, -.t, +.t, -1, (1, 2) < (1, 3)
1 / 0
1 % 0
.t == 4.25, .t != 4, .id < "g", .list <= [3], {} > [], .deep >= .deep, .list == [], (.on and .none), (.none or 1), (.none // 2)
{id, "t", "\(.id)": 1, (.rows[].k): .t, a: (1, 2)}, (.id as $x | {$x, $x: 2}), {"\("id")"}, {}
{(1): 2}
"\(.id):\(.list[0, 1]):\(.deep)", @base64 "x\(.id)", (.list | @csv, @tsv, @sh, @json, @text, @html, @uri), (.id | @base64 | @base64d), ("a%20b" | @urid)
if .on then 1 elif .t then 2 else 3 end, if .none then 1 end
try error("x") catch ., try error({a: 1}) catch .a, try (.t | error) catch ., try error(null) catch .
reduce .list[] as $x (0; . + $x), [foreach .rows[] as {$k, v: $n} (0; . + $n; [$k, .])], [foreach .list[] as $x (0; . + $x)]
. as {list: [$a, $b], "id": $c, ("t"): $d, "\("o")n": $e} | [$a, $b, $c, $d, $e]
.list, .deep | . as [$a] ?// {$a} | $a
label $out | .list[] | if . == 2 then break $out end
def twice(f): f | f; def plus($n): . + $n; def now: 1; def _add(a; b): 0; .t | twice(plus(1)), now + 1
def factorial: if . < 2 then 1 else . * (. - 1 | factorial) end; 30 | factorial
[range(3), range(1; 3), range(5; 0; -2)], [limit(0, 2; .list[])], [skip(0, 2; .list[])], nth(1; .list[]), first(.list[]), last(.list[]), isempty(empty)
limit(-1; 1)
[1 | while(. < 9; . * 2)], (1 | until(. > 9; . * 2)), [limit(3; repeat(1))]
.list | first, last, nth(2), length, add, add(.[] * 2), any, all, any(. > 2), all(. > 2), min, max, sort, unique, reverse, (sort | bsearch(2))
.rows | sort_by(-.v), group_by(.k), unique_by(.k), min_by(.v), max_by(.k), INDEX(.k), map(.v), (map([.k, .v]) | transpose)
.deep | keys, has("a"), to_entries, with_entries(.key += "!"), map_values(type), walk(if type == "number" then . + 1 end), pick(.a.b[1]), tojson, tostring
[{name: "a", Value: 1}, {key: "b", value: false}] | from_entries, ([] | from_entries)
.deep.a.b | flatten, flatten(0), (tojson | fromjson), contains([[2]]), inside([1]), index(1), rindex(1), indices(1)
(.t | IN(1, 4.25)), IN(.list[]; 2, 9), ("id" | in({id: 1}))
[.[] | arrays, objects, iterables, booleans, numbers, strings, scalars, values, nulls, (numbers | finites, normals) | not]
.text | length, utf8bytelength, split(","), (explode | implode), ascii_upcase, ascii_downcase, startswith("a"), endswith("a"), format("json")
.text | ltrimstr("a"), rtrimstr("é"), trimstr("a"), (" x " | trim, ltrim, rtrim), indices(","), (split(",") | join("-"))
.deep.c | tonumber, ("+1" | tonumber), ("true" | toboolean)
"x" | tonumber
.t | floor, ceil, round, trunc, rint, nearbyint, fabs, abs, (-. | abs), sqrt, fmin(.; 1), fmax(.; 1), copysign(.; -1), pow(.; 2), pow(10; -2)
infinite, nan | isinfinite, isnan, isnormal, isfinite
.ts / 1000 | todate, todateiso8601, gmtime, (gmtime | mktime), strftime("%d.%m.%Y"), (todate | fromdate, fromdateiso8601, strptime("%Y-%m-%dT%H:%M:%SZ"))
.text | test("B"; "i"), test("x"), [match(", ?"; "g").offset], match("b").string, capture("(?<x>[a-z]),"), capture("(?<x>C)"; "i")
.text | [scan("[a-c]")], [scan("(A)"; "i")], [splits(", *")], [splits("B"; "i")], split(", *"; null)
.text | sub(","; ";"), sub("A"; "1", "2"; "i"), gsub("(?<x>[a-c])"; "<\(.x)>"), gsub("B"; ""; "i")
`), "\n")

// outputs runs a program that must compile.
func outputs(t testing.TB, program string, in Input) (all []string, reason record.Reason, explanation error) {
	t.Helper()
	p, err := Compile(program)
	expect.NoError(t, err)
	reason, explanation = p.Run(in, func(out []byte) { all = append(all, string(out)) })
	if (reason == "") != (explanation == nil) {
		t.Fatalf("%s: the reason is %q, and the explanation is %v", program, reason, explanation)
	}
	return all, reason, explanation
}

func decode(text []byte) (v any) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		panic(err)
	}
	return v
}

// unguarded runs a program as gojq does when it is left alone.
func unguarded(program, value string) (all []string, reason record.Reason) {
	results := mustParse(program).Run(decode([]byte(value)))
	for v, ok := results.Next(); ok; v, ok = results.Next() {
		if _, failed := v.(error); failed {
			return all, record.MappingFailed
		}
		all = append(all, string(testenv.Must(gojq.Marshal(v))))
	}
	return all, ""
}

func TestRewrittenProgramsGiveWhatTheLibraryGives(t *testing.T) {
	for _, program := range ordinary {
		t.Run("", func(t *testing.T) {
			got, reason, explanation := outputs(t, program, Input{Value: []byte(sample)})
			want, wantReason := unguarded(program, sample)
			t.Log(program, explanation)
			expect.Equal(t, "outputs", got, want)
			expect.Equal(t, "reason", reason, wantReason)
			if reason != "" && len(program) > 20 {
				t.Error("only the short programs are meant to fail")
			}
		})
	}
}
