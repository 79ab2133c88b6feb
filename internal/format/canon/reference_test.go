package canon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/gowebpki/jcs"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func comparisonProfile() profile.Profile {
	p := profile.Default()
	p.Timezone, p.Drop, p.Aggregate = "Europe/Berlin", []string{"a.b", "d"}, []string{"a", "a.a", "station", "v"}
	return p
}

type failer interface{ Fatalf(string, ...any) }

// compareWithReference checks that the fast paths, which learn from each record, agree with the
// general path.
func compareWithReference(t failer, env *envelope, records ...[]byte) {
	for _, overflowed := range []bool{false, true} {
		fast := testenv.Must(New(comparisonProfile(), nil))
		fast.sources, fast.shapes.overflowed = env.sources, overflowed
		compareWithGeneral(t, fast, env, records)
	}
}

func compareWithGeneral(t failer, fast *Canonicalizer, env *envelope, records [][]byte) {
	reference := testenv.Must(New(comparisonProfile(), nil))
	checker, referenceChecker := testenv.Must(NewChecker(comparisonProfile())), testenv.Must(NewChecker(comparisonProfile()))
	check := func(line []byte) error {
		want, wantErr := &referenceChecker.canon.fields, referenceChecker.checkGeneral(line)
		got, err := checker.Check(line)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("Check(%q) = %v, %v; want %v, %v", line, got, err, want, wantErr)
		}
		if err == nil && !slices.EqualFunc(checker.Values, referenceChecker.Values, bytes.Equal) {
			t.Fatalf("Check(%q) found %q, want %q", line, checker.Values, referenceChecker.Values)
		}
		return err
	}
	for _, raw := range records {
		want, wantReason := reference.appendGeneral(nil, raw, env)
		got, reason := fast.appendMessage(make([]byte, 0, 2*len(raw)), raw, env)
		if !bytes.Equal(got, want) || reason != wantReason || reason == "" && fmt.Sprint(fast.fields) != fmt.Sprint(reference.fields) {
			t.Fatalf("%q\n gave %q, %v, %q\n want %q, %v, %q", raw, got, fast.fields, reason, want, reference.fields, wantReason)
		}
		_ = check(raw)
		if reason != "" {
			continue
		}
		if err := check(got); err != nil {
			t.Fatalf("%q gave %q, which is not canonical: %v", raw, got, err)
		}
		// The end is overstated, since the spans of a record this short would not be worth keeping.
		if spans, known := fast.appendSpans(nil, 0, len(got)+100); known {
			for i, want := range referenceChecker.Values {
				if !bytes.Equal(spans.Value(i, got), want) {
					t.Fatalf("%q gave %q, where span %d holds %q; want %q", raw, got, i, spans.Value(i, got), want)
				}
			}
		}
		clear(checker.Values)
		if err := checker.Extract(got); err != nil || !slices.EqualFunc(checker.Values, referenceChecker.Values, bytes.Equal) {
			t.Fatalf("Extract(%q) found %q, %v; want %q", got, checker.Values, err, referenceChecker.Values)
		}
	}
}

var (
	numbers = rapid.OneOf(
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,3})(\.[0-9]{1,3}0{0,2})?`),
		rapid.StringMatching(`-?(0|[1-9][0-9]{13,22})(\.0{0,8}[0-9]{1,16})?`),
		rapid.StringMatching(`-?[0-9](\.[0-9]{1,3})?[eE][-+]?[0-9]{1,2}`),
	)
	scalars = rapid.OneOf(
		numbers,
		rapid.SampledFrom([]string{"true", "false", "null"}),
		rapid.StringMatching(`"([a-z {}:,]{1,9}|é|😀|\\["\\/n]|\\u00[0-7][0-9a-f]){0,4}"`),
	)
	times = rapid.OneOf(
		rapid.StringMatching(`"(1969|2024)-(03|10)-(27|31)[Tt ]0[0-3]:30(:00(\.[05]{1,4})?)?(Z|z|\+01|-0130|\+00:00)?"`),
		rapid.StringMatching(`-?[1-9][0-9]{0,10}(\.[0-9]{1,9})?|"[0-9]{1,10}"`),
	)
	faults = rapid.SampledFrom([]string{`"\ud800"`, "\"\xff\"", `"\q"`, "\"\n\"", `"`, `1e999`, `01`, `1.`, `-`, `nul`, `[]`, `{}`, ``, ` 1`, `1,"x":2`})
)

// drawShape returns a record with ¤ in place of each scalar and ◷ in place of the time.
func drawShape(t *rapid.T) string {
	space := rapid.SampledFrom([]string{"", "", " "}).Draw(t, "space")
	var object func(depth int, members ...string) string
	value := func(depth int) string {
		switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
		case depth < 3 && kind == 4:
			return object(depth + 1)
		case depth < 3 && kind == 5:
			return "[¤," + object(depth+1) + "]"
		}
		return "¤"
	}
	object = func(depth int, members ...string) string {
		keys := rapid.SampledFrom([]string{"a", "b", "d", "v", "aa", `\n`, `\u00e9`, "\ue000", "😀"})
		for _, key := range rapid.SliceOfNDistinct(keys, 0, 4, rapid.ID).Draw(t, "keys") {
			members = append(members, `"`+key+`":`+space+value(depth))
		}
		return "{" + strings.Join(rapid.Permutation(members).Draw(t, "members"), ","+space) + "}"
	}
	return object(1, `"station":¤`, `"time":◷`)
}

func fillShape(t *rapid.T, shape string, faulty bool) []byte {
	var raw []byte
	for _, r := range shape {
		switch {
		case r != '¤' && r != '◷':
			raw = append(raw, string(r)...)
		case faulty && rapid.IntRange(0, 15).Draw(t, "luck") == 7:
			raw = append(raw, faults.Draw(t, "fault")...)
		case r == '◷':
			raw = append(raw, times.Draw(t, "time")...)
		default:
			raw = append(raw, scalars.Draw(t, "scalar")...)
		}
	}
	return raw
}

func TestFastPathsMatchGeneral(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		env := &envelope{key: []byte(`k"ey`), timestamp: 1500}
		env.useKey, env.useTimestamp = rapid.Bool().Draw(t, "key"), rapid.Bool().Draw(t, "timestamp")
		shapes := []string{drawShape(t), drawShape(t), drawShape(t)}
		var records [][]byte
		for i := range 15 {
			records = append(records, fillShape(t, shapes[i%len(shapes)], true))
		}
		compareWithReference(t, env, records...)
	})
}

func TestEveryOneByteEditOfAKnownShape(t *testing.T) {
	for _, known := range []string{
		`{"a":{"a":-10.05},"station":"né 1","time":"2024-02-29T00:00:00.5Z","v":0}`,
		`{"v": null,"d":"\u00e9","time":1.0e3,"station":100}`,
	} {
		records := [][]byte{[]byte(known)}
		for i := range len(known) {
			records = append(records, []byte(known[:i]), []byte(known[:i]+known[i+1:]))
			for _, b := range []byte("\"\\,:{}[ 01.e-\x1f\x7f\x80") {
				edit := known[:i] + string([]byte{b})
				records = append(records, []byte(edit+known[i:]), []byte(edit+known[i+1:]))
			}
		}
		compareWithReference(t, &envelope{}, records...)
	}
}

// referenceForm follows the format's four steps with other libraries.
func referenceForm(raw []byte, at record.Instant) []byte {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	testenv.Must(0, decoder.Decode(&object))
	delete(object, "d")
	if inner, ok := object["a"].(map[string]any); ok {
		delete(inner, "b")
	}
	object["time"] = at.Time()
	return testenv.Must(jcs.Transform(testenv.Must(json.Marshal(quoteInexact(object)))))
}

func quoteInexact(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key := range value {
			value[key] = quoteInexact(value[key])
		}
	case []any:
		for i := range value {
			value[i] = quoteInexact(value[i])
		}
	case json.Number:
		sent, _ := new(big.Rat).SetString(string(value))
		written, _ := new(big.Rat).SetString(testenv.Must(jcs.NumberToJSON(testenv.Must(value.Float64()))))
		if !strings.ContainsAny(string(value), ".eE") && sent.Cmp(written) != 0 {
			return string(value)
		}
	}
	return value
}

func TestMatchesOtherLibraries(t *testing.T) {
	c, accepted := testenv.Must(New(comparisonProfile(), nil)), 0
	testenv.Check(t, func(t *rapid.T) {
		shape := drawShape(t)
		for range 10 {
			raw := fillShape(t, shape, false)
			if got, fields, reason := c.Append(nil, raw); reason == "" {
				accepted++
				if want := referenceForm(raw, fields.Time); !bytes.Equal(got, want) {
					t.Fatalf("%s\n gave %s\n want %s", raw, got, want)
				}
			}
		}
	})
	if accepted < 300 {
		t.Errorf("only %d records were accepted", accepted)
	}
}

func TestShapesStayBoundedAndFollowTheStream(t *testing.T) {
	c := testenv.Must(New(profile.Default(), nil))
	long := strings.Repeat("k", 4000)
	for i := range 1200 {
		c.Append(nil, fmt.Appendf(nil, `{"a%d":1,"b%d":1,"%s%d":1,"station":1,"time":0}`, i%30, i/30%30, long, i))
	}
	if limit := maxKnownBytes + 2*maxShapeBytes; c.shapes.bytes > limit || c.shapes.refused == 0 {
		t.Fatalf("%d bytes are known and %d shapes were refused", c.shapes.bytes, c.shapes.refused)
	}
	c.shapes.refused = forgetAfter - 1
	raw := []byte(withValue(`1`))
	c.Append(nil, raw)
	c.Append(nil, raw)
	if c.shapes.match(c.sorter.sorted(raw)) == nil {
		t.Error("a new shape was never learned")
	}
}

func TestKeysInAnyOrderTakeTheFastPath(t *testing.T) {
	c, records := testenv.Must(New(profile.Default(), nil)), shuffledReadings()
	for _, raw := range records {
		c.Append(nil, raw)
	}
	for _, raw := range records[:100] {
		if _, ok := c.appendFast(nil, c.sorter.sorted(raw), &envelope{}); !ok {
			t.Fatalf("%s was declined", raw)
		}
	}
}

// FuzzRecord teaches the fast paths one record and then tries another on them.
func FuzzRecord(f *testing.F) {
	f.Add([]byte(`{"time":"2024-01-01 01:00+01","d":"x","station":4,"a":{"b":1,"a":2.50}}`), []byte(`{"time":1.5e9,"d":"\n","station":"é","a":{"b":null,"a":-0}}`), uint8(0))
	for _, inputs := range rejects {
		for i, raw := range inputs {
			if len(raw) < 1000 {
				f.Add([]byte(withValue(`1`)), []byte(raw), uint8(i))
			}
		}
	}
	f.Fuzz(func(t *testing.T, first, second []byte, flags uint8) {
		env := &envelope{sources: sources{flags&1 != 0, flags&2 != 0}, key: []byte("key")}
		compareWithReference(t, env, first, second, first, second)
	})
}

// FuzzScalar puts any text where a known shape has a scalar of each role.
func FuzzScalar(f *testing.F) {
	for _, seed := range []string{`-0.0000010`, `123456789012345678`, `"2024-01-01T00:00:00.10Z"`, `"é\u00e9 and more"`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		const stamp = `"2024-01-01T00:00:00Z"`
		records := [][]byte{[]byte(withValue(`1`)), []byte(withValue(value))}
		for _, slots := range [][3]string{{"1", "1", stamp}, {value, "1", stamp}, {"1", value, stamp}, {"1", "1", value}} {
			records = append(records,
				fmt.Appendf(nil, `{"d":%s,"station":%s,"time":%s}`, slots[0], slots[1], slots[2]),
				fmt.Appendf(nil, `{"station":%s,"time":%s}`, slots[1], slots[2]))
		}
		compareWithReference(t, &envelope{}, records...)
	})
}
