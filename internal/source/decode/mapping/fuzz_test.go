package mapping

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func FuzzValuesGetTheCodesOfCanon(f *testing.F) {
	for _, seed := range []string{
		sample, ``, ` `, `1`, `-`, `-e1`, `01`, `1.`, `1.e1`, `1e`, `-0.0E+1`, `nul`, `true false`, "1\x00", "\ufeff{}", `[1,]`, `[,1]`, `{,}`, `{"a"}`, `{"a":1,}`, `{1:1}`,
		`"a`, `"\`, `"\x"`, `"\u12"`, "\"\n\"", `{"a":"\ud83d\ude00\n"}`, `{"a":"\ud800"}`, `{"a":"\ud800\u12"}`, "{\"\xff\":1}", "{\"a\":\"\xff\\x\"}",
		`{"a":1,"\u0061":2}`, `{"a":1,"a":"\udc00"}`, `{"a":1,"a":2`, strings.Repeat("[", 65), `{"a":` + strings.Repeat("[", 63) + strings.Repeat("]", 63) + `}`,
	} {
		f.Add([]byte(seed))
	}
	settings := profile.Default()
	settings.StationField, settings.TimeField = "station", "time"
	p, canonical := testenv.Must(Compile(".")), testenv.Must(canon.New(settings, nil))
	ofSyntax := []record.Reason{record.NotJSON, record.TooDeep, record.InvalidUTF8, record.LoneSurrogate, record.DuplicateKey}
	f.Fuzz(func(t *testing.T, value []byte) {
		got, _ := p.Run(Input{Value: value}, func(out []byte) {
			if !reflect.DeepEqual(decode(out), decode(value)) {
				t.Errorf("%s became %s", value, out)
			}
		})
		_, _, want := canonical.Append(nil, value)
		if want == record.NotObject {
			expect.Equal(t, "accepted", got == "", jsontext.Value(value).IsValid())
			return
		}
		if !slices.Contains(ofSyntax, want) {
			want = ""
		}
		expect.Equal(t, "the reason", got, want)
	})
}

func FuzzProgramsEndTheSameWayTwice(f *testing.F) {
	seeds := ordinary
	if !testenv.Thorough() {
		seeds = seeds[:8]
	}
	for _, program := range seeds {
		f.Add(program)
	}
	f.Fuzz(func(t *testing.T, program string) {
		p, err := Compile(program)
		if err != nil {
			return
		}
		first, reason, err := outputs(t, program, Input{Value: []byte(sample)})
		if err != nil && strings.HasPrefix(err.Error(), errPanic.Error()) {
			t.Fatal(err)
		}
		second, again, _ := outputs(t, program, Input{Value: []byte(sample)})
		expect.Equal(t, "outputs", second, first)
		expect.Equal(t, "the reason", again, reason)
		for _, out := range first {
			expect.Equal(t, "whether the output is JSON", jsontext.Value(out).IsValid(), true)
		}
		if reason != record.MappingLimit {
			steps, memory := cost(p, sample)
			moreSteps, moreMemory := cost(p, sample)
			expect.Equal(t, "costs", [2]int64{moreSteps, moreMemory}, [2]int64{steps, memory})
		}
	})
}

// expression draws a program in which each E of a form is another such program, and each P a path.
func expression(t *rapid.T, forms []string, depth int) string {
	if depth == 0 {
		forms = forms[:8]
	}
	var program strings.Builder
	for _, c := range rapid.SampledFrom(forms).Draw(t, "form") {
		switch c {
		case 'E':
			program.WriteString("(" + expression(t, valueForms, depth-1) + ")")
		case 'P':
			program.WriteString("(" + expression(t, pathForms, depth-1) + ")")
		default:
			program.WriteRune(c)
		}
	}
	return program.String()
}

// The first eight forms of each list have no parts.
var (
	valueForms = []string{
		".", ".a", ".b", "1", `"a"`, "null", "[2, 0]", "empty",
		"P", "E | E", "E, E", "[E]", "{a: E, b: E}", "E + E", "E - E", "E == E", "E < E", "E // E", "E?", "try E catch 0", "if E then E else E end",
		"P = E", "P |= E", "P += E", "P //= E", "del(P)", "[path(P)]", ".a = E", ".b.a = E", "del(.a)", "E as $x | [$x, E]", "E as $x | (E, $x) | ($x)", "E and E", `"\(E)-\(E)"`,
		"reduce E as $x (E; E)", "first(E)", "[limit(2; E)]", "map(E)", "any(E; E)", "with_entries(.value |= E)", "walk(E)",
	}
	pathForms = []string{".", ".a", ".b", ".[0]", ".[-1]", ".[]?", ".[1:]", ".c", "P | P", "P, P", "P?", "..", "select(E)", "first(P)", "P // P"}
)

func TestRandomProgramsGiveWhatTheLibraryGives(t *testing.T) {
	values := []string{`{"a":[1,{"a":2},[3]],"b":{"a":{"b":4},"b":null}}`, `[[1,2],{"a":[3]},null]`, `null`}
	testenv.Check(t, func(t *rapid.T) {
		program, value := expression(t, valueForms, 3), rapid.SampledFrom(values).Draw(t, "value")
		var got []string
		reason, err := testenv.Must(Compile(program)).Run(Input{Value: []byte(value)}, func(out []byte) {
			got = append(got, string(testenv.Must(gojq.Marshal(decode(out)))))
		})
		if reason == record.MappingLimit {
			t.Skip(err)
		}
		// The call keeps gojq's optimizer from the fault that the rewriter works around.
		reference := "def pass: .; " + strings.ReplaceAll(program, ") | (", ") | pass | (")
		if want, wantReason := unguarded(reference, value); !slices.Equal(got, want) || reason != wantReason {
			t.Fatalf("%s on %s\ngot  %v %v\nwant %v %v", program, value, got, err, want, wantReason)
		}
	})
}
