package mapping

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestAProgramSeesTheMessage(t *testing.T) {
	const program = `[., $key, $headers, $topic, $timestamp]`
	got, _, err := outputs(t, program, Input{
		Value: []byte(`1`), Key: []byte(`{"id":7}`), Topic: "cold", TimestampMillis: 1772323200250,
		Headers: []Header{{"a", []byte("first")}, {"b", nil}, {"a", []byte("last")}},
	})
	expect.NoError(t, err)
	expect.Equal(t, "outputs", got, []string{`[1,{"id":7},{"a":"last","b":""},"cold","2026-03-01T00:00:00.25Z"]`})

	got, _, err = outputs(t, program, Input{Value: []byte(`1`), TimestampMillis: -1})
	expect.NoError(t, err)
	expect.Equal(t, "outputs", got, []string{`[1,null,{},"",null]`})
}

func TestOnlyWhatIsUsedIsRead(t *testing.T) {
	p := testenv.Must(Compile(`{$topic, a: "\($headers)"} | 1 as $key | $key # $timestamp`))
	expect.Equal(t, "uses", []bool{p.Uses("$topic"), p.Uses("headers"), p.Uses("$key"), p.Uses("$timestamp")}, []bool{true, true, false, false})

	in := Input{Value: []byte(`1`), Key: []byte(`{`), TimestampMillis: 1 << 60, Headers: []Header{{"trace", []byte{0xff}}}}
	for program, want := range map[string]record.Reason{
		".": "", "$key": record.NotJSON, "$timestamp": record.YearRange, "$headers": record.MappingFailed, "$headers.trace | @base64": "",
	} {
		_, reason, _ := outputs(t, program, in)
		expect.Equal(t, program, reason, want)
	}
}

func TestResultsThatAreOurOwn(t *testing.T) {
	const value = `{"big":18446744073709551615,"long":0.1234567890123456789012345678900,"huge":1e999,"k":"a","o":{"a":1,"k":"b"}}`
	for program, want := range map[string]string{
		`.big, .long, .huge, -.long`:                                                                       `18446744073709551615 0.1234567890123456789012345678900 1e999 -0.1234567890123456789012345678900`,
		`.long | tostring | tonumber | tojson | fromjson | abs`:                                            `0.1234567890123456789012345678900`,
		`.big + 1, .big / 5, .big % 10, 1e30 % 7, 0.1 + 0.2`:                                               `18446744073709551616 3689348814741910323 5 5 0.30000000000000004`,
		`3 / 10, 3 * 0.1, pow(10; -5), pow(10; 23), pow(-2; 3)`:                                            `0.3 0.30000000000000004 0.00001 1e+23 -8`,
		`try (.k | .x) catch ., try ("x" | fromjson) catch .`:                                              `"failed" "failed"`,
		`.o[.k]?, (.o | keys_unsorted)`:                                                                    `1 ["a","k"]`,
		`def tostring: "mine"; def _modify(a; b): 0; "\(1)", (.o | .a |= 2 | .a)`:                          `"1" 2`,
		`"%Z" | strptime("%%Z") | length`:                                                                  `8`,
		`{a: ((1, $topic) | $topic)}, [(1, $topic) | 2], (5 as $x | [(if .k then 1 else $x end | 3) + 1])`: `{"a":""} {"a":""} [2,2] [4]`,
	} {
		t.Run("", func(t *testing.T) {
			got, _, err := outputs(t, program, Input{Value: []byte(value)})
			expect.NoError(t, err)
			expect.Equal(t, program, strings.Join(got, " "), want)
		})
	}
}

func TestFailuresAreExplained(t *testing.T) {
	for program, want := range map[string]string{
		`error("no \u001b[2Jway")`:       "no ",
		`error("x" * 100000)`:            "xxx…",
		`{a: nan}`:                       "not a number",
		`1e308 * 10`:                     "infinite",
		`"/w==" | @base64d`:              "not UTF-8",
		`pow(2; 0.5)`:                    "whole exponent",
		`pow(0; -1)`:                     "divide by zero",
		`infinite % 2`:                   "finite",
		`"CET" | strptime("%" + "Z")`:    "use %z",
		`"{\"a\":1,\"a\":2}" | fromjson`: "same key twice",
		`setpath(1; 1)`:                  "must be an array",
	} {
		_, reason, err := outputs(t, program, Input{Value: []byte(`null`)})
		expect.Equal(t, program, reason, record.MappingFailed)
		if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\x1b") || len(err.Error()) > 500 {
			t.Errorf("%s: the explanation is %q, and should have %q", program, err, want)
		}
	}
}

func TestCompileSaysWhereAndWhy(t *testing.T) {
	for program, want := range map[string]string{
		"{a: 1,\n \"é\": ]}":                    `line 2, column 7: unexpected token "]"`,
		".a |":                                  "line 1, column 5: unexpected EOF",
		"# now\n{now: .now, t: \"now\\(now)\"}": "line 2, column 22: now reads the clock",
		"(def now: 1; now), now":                "line 1, column 20: now reads the clock",
		"def unused: localtime; 1":              "line 1, column 13: localtime depends on the machine's time zone",
		`strflocaltime("%H")`:                   "time zone",
		`strptime("%H %Z")`:                     "cannot read %Z",
		"env.HOME":                              "reads the environment",
		"{$ENV}":                                "line 1, column 2: $ENV reads the environment",
		"[inputs]":                              "reads other input",
		`debug("x")`:                            "--dry-run",
		"halt_error":                            "would stop the process",
		".t | log10":                            "another processor",
		`import "a" as a; .`:                    "no modules",
		`include "a"; .`:                        "no modules",
		`module {}; .`:                          "no modules",
		"(1 as $x | $x), $x":                    "line 1, column 17: $x is not defined",
		"reduce 1 as $x ($x; 1)":                "line 1, column 17: $x is not defined",
		"break $out":                            "line 1, column 7: the label $out is not defined",
		"map(1), map":                           "line 1, column 9: the function map/0 is not defined",
		"_edit":                                 "_edit/0 is not defined",
		`_match("a"; null; true)`:               "_match/3 is not defined",
		"@base32":                               "the formats are",
		`test("a"), test(.re)`:                  "line 1, column 12: test needs its regular expression and flags as constant strings",
		`sub("a"; "b"; .flags)`:                 "constant strings",
		`test("(")`:                             "missing closing )",
		`test("a"; "x")`:                        "only be g, i and m",
		`test("(abc){999}")`:                    "too large",
		"":                                      "no expression",
		"def f: 1;":                             "no expression",
		"\"\xff\"":                              "not valid UTF-8",

		strings.Repeat(`test("a"),`, 257) + "1":                    "up to 256 regular expressions",
		strings.Repeat("9", 1001):                                  "1,000 digits",
		strings.Repeat("map(", 65) + "." + strings.Repeat(")", 65): "nested over 64 deep",
		strings.Repeat(" ", MaxProgramBytes) + ".":                 "may have 65536",
	} {
		if _, err := Compile(program); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: the error is %v, and should have %q", program, err, want)
		}
	}
}

func TestEveryFunctionIsDocumentedAndTested(t *testing.T) {
	manual, programs := string(testenv.Must(os.ReadFile("../../../../docs/mapping.md"))), strings.Join(ordinary, "\n")+" keys_unsorted"
	check := func(s signature) {
		if s.name[0] != '_' && (!strings.Contains(manual, "`"+s.name+"`") || !strings.Contains(programs, s.name)) {
			t.Errorf("%s is missing from docs/mapping.md or from the ordinary programs", s)
		}
	}
	for s := range builtins {
		check(s)
	}
	for s := range prelude() {
		check(s)
	}
	for s := range matchers {
		check(s)
	}
}

func TestRunsAtOnceShareNothing(t *testing.T) {
	p := testenv.Must(Compile(`. as $n | {list: [1, 2]} | .list[0] = $n | .list[1] += $n | del(.none)`))
	var all sync.WaitGroup
	for n := range 4 {
		all.Go(func() {
			for range 50 {
				var got string
				_, err := p.Run(Input{Value: fmt.Append(nil, n)}, func(out []byte) { got = string(out) })
				if want := fmt.Sprintf(`{"list":[%d,%d]}`, n, n+2); got != want {
					t.Errorf("got %s and %v, want %s", got, err, want)
				}
			}
		})
	}
	all.Wait()
}
