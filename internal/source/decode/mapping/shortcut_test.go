package mapping

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// compareWithGojq returns the results of a program with and without its shortcut.
func compareWithGojq(p *Program, value string) (got, want string) {
	in := Input{Value: []byte(value), Topic: "t"}
	reason, _ := p.Run(in, func(out []byte) { got += string(out) })
	wantReason, _ := testenv.Must(p.newMachine()).run(p, &in, func(out []byte) { want += string(out) })
	return got + string(reason), want + string(wantReason)
}

func TestShortcutsGiveWhatGojqGives(t *testing.T) {
	usual := []string{
		`.`, `.a = .b`, `.c = .a`, `."x y" = "s"`, `.[""] = .c`, `del(.a)`, `del(.b, .z, .a)`, `{b: .a, a: .b, c}`, `{}`, `(.z = .a | del(.a))`,
		`if has("a") then .b = .a | del(.a) end`, `if has("z") then {z} else .z = "none" end`,
	}
	unusual := []string{
		`{a: .b, a: .c}`, `{"a": .b}`, `{$topic}`, `.a = "\n"`, `."é" = .a`, `.a.b = .c`, `.a = .b.c`, `del(.a, .[])`, `(. as $x | $x)`, `(def del(f): 1; del(.a))`,
		`if has("q") then . elif has("a") then {a} end`, `.a = (.b, .c)`, `.a |= .b`, `{a}?`, `{a}.a`,
	}
	steps := rapid.OneOf(rapid.SampledFrom(usual), rapid.SampledFrom(usual), rapid.SampledFrom(usual), rapid.SampledFrom(unusual))
	members := rapid.SampledFrom([]string{
		`"a":1.50`, `"b" : "text"`, `"c":null`, ` "z":true`, `"":false`, `"B":-1e5`, `"a":""`, `"x y":0`, `"\u0061":1`, `"b":"é"`, `"c":{"c":1}`, `"c":01`,
	})
	taken := 0
	testenv.Check(t, func(t *rapid.T) {
		p := testenv.Must(Compile(strings.Join(rapid.SliceOfN(steps, 1, 3).Draw(t, "steps"), " | ")))
		value := "{" + strings.Join(rapid.SliceOfN(members, 0, 3).Draw(t, "members"), ",") + "}"
		if p.shortcut != nil && new(row).read([]byte(value)) {
			taken++
		}
		if got, want := compareWithGojq(p, value); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
	expect.Equal(t, fmt.Sprint("whether enough cases took the shortcut: ", taken), taken >= 10, true)
}

func FuzzShortcutsReadWhatTheParserReads(f *testing.F) {
	for _, seed := range []string{flat, `{"a":1,}`, `{"a":1`, `{"a":1}}`, "{\"a\":1}\x00", `{"a":nul}`, `{"a":truex}`, `{1:1}`, `{"a":"`, `{"a":-}`, `{"a":1,"a":1}`, `}`, ``} {
		f.Add(seed)
	}
	p := testenv.Must(Compile(`.b = .a`))
	f.Fuzz(func(t *testing.T, value string) {
		got, want := compareWithGojq(p, value)
		expect.Equal(t, "the result", got, want)
	})
}

func TestTheDearestShortcutIsFarFromTheBounds(t *testing.T) {
	members := []string{`"a":"` + strings.Repeat("x", 100) + `"`}
	for i := 0; i*len(`"000":0,`) < maxShortcutValue-120; i++ {
		members = append(members, fmt.Sprintf(`"%03d":0`, i))
	}
	value := "{" + strings.Join(members, ",") + "}"
	p := testenv.Must(Compile(strings.Repeat(`.b=.a|`, maxShortcutProgram/6) + "."))
	expect.Equal(t, "whether it takes the shortcut", p.shortcut != nil && new(row).read([]byte(value)), true)
	steps, memory := cost(p, value)
	if steps > maxSteps/4 || memory > maxMemory/4 {
		t.Errorf("it costs %d steps and %d bytes", steps, memory)
	}
}
