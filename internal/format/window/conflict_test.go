package window_test

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func conflictRules(timeField string) *window.Rules {
	p := profile.Default()
	p.StationField, p.TimeField = "station", timeField
	return testenv.Must(window.NewRules(p))
}

// disputedFields is the plain form of the rule, for one pair of values.
func disputedFields(path profile.Path, a, b any) (names []string) {
	left, isObject := a.(map[string]any)
	right, alsoObject := b.(map[string]any)
	switch name := path.String(); {
	case a == nil || b == nil || name == "station" || name == "a.b":
	case isObject && alsoObject:
		for key := range left {
			names = append(names, disputedFields(append(slices.Clip(path), key), left[key], right[key])...)
		}
	case !reflect.DeepEqual(a, b):
		names = append(names, name)
	}
	return names
}

func drawObject(t *rapid.T, depth int) map[string]any {
	values := []any{nil, 1.0, 2.0, `x\",}:`, true, []any{1.0, map[string]any{"]": nil}}, []any{}}
	object := map[string]any{}
	for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "station", `".:`}), 0, 3).Draw(t, "keys") {
		if object[key] = rapid.SampledFrom(values).Draw(t, "value"); depth > 0 && rapid.Bool().Draw(t, "nested") {
			object[key] = drawObject(t, depth-1)
		}
	}
	return object
}

func TestConflictsAreThoseOfComparingAllPairs(t *testing.T) {
	rules := conflictRules("a.b")
	rapid.Check(t, func(t *rapid.T) {
		finder := rules.NewConflictFinder()
		for second := range int64(3) {
			var earlier []map[string]any
			for range rapid.IntRange(1, 5).Draw(t, "records") {
				object := drawObject(t, 2)
				var with []byte
				var fields []string
				for _, other := range earlier {
					if disputed := disputedFields(nil, other, object); disputed != nil {
						with, fields = format.Canonical(other), disputed
					}
				}
				earlier = append(earlier, object)
				got := finder.Add(window.Line{Time: record.InstantOf(time.Unix(second, 0)), Text: format.Canonical(object)})
				if !bytes.Equal(got, with) || !slices.Equal(slices.Sorted(slices.Values(finder.Disputed())), slices.Sorted(slices.Values(fields))) {
					t.Fatalf("the last of %s conflicts with %s in %q, not with %s in %q", testenv.Must(json.Marshal(earlier)), with, fields, got, finder.Disputed())
				}
			}
		}
	})
}

func TestAFinderGoesOnBeyondItsBounds(t *testing.T) {
	finder, padding := conflictRules("time").NewConflictFinder(), strings.Repeat("x", 1<<19)
	add := func(format string, args ...any) bool {
		return finder.Add(window.Line{Text: fmt.Appendf(nil, format, args...)}) != nil
	}
	add(`{"a":1}`)
	for i := range 17 {
		expect.Equal(t, "another field conflicts", add(`{"f%d":"%s"}`, i, padding), false)
	}
	expect.Equal(t, "a forgotten record conflicts", add(`{"a":2}`), false)
	expect.Equal(t, "a remembered one conflicts", add(`{"a":3}`), true)
}

// BenchmarkConflicts compares counting the conflicts of a window with checking it.
func BenchmarkConflicts(b *testing.B) {
	rules, start := conflictRules("time"), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	var payload []byte
	for i := range 500 {
		at := start.Add(time.Duration(i) * time.Second).Format(time.RFC3339)
		payload = fmt.Appendf(payload, `{"humidity":%d,"station":"a","time":%q}`+"\n"+`{"station":"a","temperature":%d,"time":%q}`+"\n", i, at, i, at)
	}
	b.Run("count", func(b *testing.B) {
		for b.Loop() {
			testenv.Must(rules.CountConflicts(bytes.NewReader(payload)))
		}
	})
	b.Run("check", func(b *testing.B) {
		for b.Loop() {
			testenv.Must(rules.CheckBytes(record.Key{Station: "a", Start: record.MillisOf(start)}, payload))
		}
	})
}
