package mapping

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unicode"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// These make large values in few steps.
const makers = `def tree: reduce range(60) as $_ (1; [., .]); def bush: reduce range(60) as $_ ({}; {a: ., b: .});
	def text: "x" * 4000000; def list: "x" * 100000 | explode; def wide: [range(20000) | {(tostring): .}] | add;
	def forever(f): . as $v | range(1e9) | $v | f | empty;`

// sudden lists programs that a charge in advance must stop.
var sudden = map[string]error{
	`"x" * 1e9`:                     errMemory,
	`1e18 * "xx"`:                   errMemory,
	`.[1e9] = 1`:                    errMemory,
	`.[100000000] = 1`:              errMemory,
	`.[0:1][500000000] |= 1`:        errMemory,
	`setpath([1e300]; 1)`:           errMemory,
	`try ("x" * 1e9) catch 1`:       errMemory,
	`("x" * 1e9)? // 1`:             errMemory,
	`. as [$a] ?// $a | .[1e9] = 1`: errMemory,
	`("x" * 100000) as $s | [range(2000)] | join($s)`: errMemory,
	`[[range(3000)], (range(3000) | [])] | transpose`: errMemory,
	`0 | strftime("%1024Y" * 100000)`:                 errMemory,
	`[range(3000)] | . - .`:                           errSteps,
	`[range(3000)] | contains(.)`:                     errSteps,
	`[range(3000)] | .[.]`:                            errSteps,
	`[range(3000)] | getpath([.])`:                    errSteps,
	`"a" * 400000 | test("(a|b){100}c")`:              errSteps,
	`2 | until(false; . * .)`:                         errDigits,
	`"9" * 100000 | tonumber`:                         errDigits,
	`"9" * 100000 | fromjson | . == 1`:                errDigits,
	`range("9" * 900 | tonumber; infinite)`:           errDigits,
	`reduce range(300) as $_ (1; [.]) | tojson`:       errDepth,
	`setpath([range(300) | "a"]; 1)`:                  errDepth,
	`reduce range(65) as $_ (1; [.])`:                 errOutputDepth,
	`range(10001)`:                                    errRecords,
}

// gradual lists programs that reach a bound only after all the work that it allows.
var gradual = []string{
	`def f: f; f`, `def f: f + 1; f`, `def f: (f, 1); f`, `def f(g): f(g | g); f(.)`, `def f: try f catch f; f`, `[repeat(1)]`,
	`last(range(infinite))`, `[repeat({a: {a: {a: .}}})]`, `[repeat([[[[.]]]])]`, `def f: label $l | (., .) | f; f`,
	`def f: f | ` + strings.Repeat(`. as [$a, $b, $c] | `, 1000) + `.; f`,
	`def f: first(f | ` + strings.Repeat(`. as [$a, $b, $c] | `, 1000) + `.); f`,
	`"x" | until(false; . + .)`, `"x" | until(false; "\(.)\(.)")`, `[1] | until(false; . + .)`, `[1] | until(false; [., .] | add)`,
	`"x" | until(false; [., .] | tojson)`, `"\\" | until(false; @json)`, `"xx" | until(false; gsub("x"; "xx"))`, `"x" | until(false; @base64)`,
	`"x" * 1000 | gsub(""; text)`, `"x" * 1000 | gsub("x"; range(1e6) | "")`, `"a" * 30000 | [scan("a*b|a")]`, `text | explode | implode | explode`, `text / ""`,
	`tree`, `tree | tojson`, `tree | tostring`, `tree == tree`, `tree | flatten`, `[tree, tree] | sort`, `[tree, tree] | min`, `tree | [..]`,
	`[tree] | index([tree])`, `bush * bush`, `bush | del(.a.a)`, `tree | walk(.)`, `[1] | .[{start: tree}]`, `tree | @sh`, `delpaths([tree, tree])`,
	`text | [., ., ., ., .]`, `text | ., ., ., ., .`,
	`text | forever(length)`, `text | forever(.[1:])`, `text | forever(.[7])`, `text | forever({(.): 1})`, `text | forever(.a?)`,
	`text | forever(ascii_upcase)`, `[text, text] | forever(.[0] == .[1])`, `[text, text] | forever(.[1] as $b | path(.[0] | $b))`,
	`{(text): 1} + wide | forever(. + {a: 1})`, `list | forever(first(.[]))`, `list | forever(.[0] = 1)`, `list | forever(del(.[0]))`, `list | forever(reverse)`,
	`wide | forever(keys)`, `wide | forever(.[0]?)`, `wide | forever(.a = 1)`, `wide | forever(try (. - 1))`, `[wide, (range(9000) | {a: 1})] | forever(min)`,
	`wide | .a = {} | (range(1e9) as $_ | .a.b, .a) |= .`, `list as $l | (range(1e9) as $_ | .a, .a[0]) = $l`,
	`"4.9e-324" | tonumber | forever(. + 1)`, `forever(pow(1.1; 1000))`, `1.5e300 | forever(. % 7)`, `"[" + "{}," * 300000 + "1]" | forever(fromjson)`,
}

func TestExplosionsAreStoppedBeforeTheyAllocate(t *testing.T) {
	for program, want := range sudden {
		t.Run("", func(t *testing.T) {
			reason, allocated, err := measure(t, program)
			if reason != record.MappingLimit || err.Error() != want.Error() || allocated > 8<<20 {
				t.Errorf("%s: %q, %v, after allocating %d bytes; want: %v", program, reason, err, allocated, want)
			}
		})
	}
}

func TestLoopsEndAtABound(t *testing.T) {
	programs := gradual
	if !testenv.Thorough() {
		programs = []string{`"x" * 400000 | forever(startswith(.))`}
	}
	for _, program := range programs {
		t.Run(fmt.Sprintf("%.40s", program), func(t *testing.T) {
			// This counts garbage too, which is most of it when a stack grows, and more under the race detector.
			reason, allocated, err := measure(t, makers+program)
			t.Logf("%d MiB: %v", allocated>>20, err)
			if reason != record.MappingLimit || allocated > 3*maxMemory {
				t.Errorf("%q, %v, after allocating %d MiB", reason, err, allocated>>20)
			}
		})
	}
}

func measure(t *testing.T, program string) (reason record.Reason, allocated uint64, explanation error) {
	p, err := Compile(program)
	expect.NoError(t, err)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	reason, explanation = p.Run(Input{Value: []byte("null")}, func([]byte) {})
	runtime.ReadMemStats(&after)
	return reason, after.TotalAlloc - before.TotalAlloc, explanation
}

func TestTheLargestBatchFits(t *testing.T) {
	testenv.Slow(t)
	const reading = `{"ts":1772323200000,"temp_c":3.7,"humidity":40.1}`
	in := Input{Value: []byte(`{"id":"a","readings":[` + strings.Repeat(reading+",", maxRecords-1) + reading + `]}`)}
	got, _, err := outputs(t, `.id as $id | .readings[].temp_c += 1 | .readings[] | .station = $id`, in)
	expect.NoError(t, err)
	expect.Equal(t, "records", len(got), maxRecords)
}

func TestALimitLeavesNothingForTheNextMessage(t *testing.T) {
	p := testenv.Must(Compile(`"x" * .`))
	m := testenv.Must(p.newMachine())
	for _, c := range [][2]string{{"1e9", "mapping-limit"}, {"1", ""}} {
		reason, _ := m.run(p, &Input{Value: []byte(c[0])}, func([]byte) {})
		expect.Equal(t, "the reason for "+c[0], string(reason), c[1])
	}
}

// cost runs a program in gojq, and returns what it was charged.
func cost(p *Program, value string) (steps, memory int64) {
	m := testenv.Must(p.newMachine())
	_, _ = m.run(p, &Input{Value: []byte(value)}, func([]byte) {})
	return m.steps, m.memory
}

// If this test fails after an upgrade of gojq or Go, an audit could reject other messages than the
// writer did. Do not rewrite the file: keep the old version, or make the new one count as the old did.
func TestCostsArePinned(t *testing.T) {
	var costs strings.Builder
	fmt.Fprintf(&costs, "Bounds: %d steps, %d bytes. Regular expressions follow Unicode %s.\n", maxSteps, maxMemory, unicode.Version)
	for _, program := range ordinary {
		steps, memory := cost(testenv.Must(Compile(program)), sample)
		fmt.Fprintf(&costs, "%5d %6d  %s\n", steps, memory, program)
	}
	testenv.Golden(t, "testdata/costs.txt", []byte(costs.String()))
}
