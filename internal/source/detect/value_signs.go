package detect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// leftOut finds the fields that hold measurements as text, which no aggregate would count.
func (t *Trial) leftOut() (doubts []doubt.Doubt) {
	aggregated := t.Aggregated()
	detected := !t.Fixed && t.Given.Aggregate == nil
	var withUnits, examples []string
	for _, f := range t.list {
		wanted := slices.Contains(aggregated, f.Name)
		if !wanted && (!detected || f.metadata || f.isStation || f.isTime || !t.keeps(f)) {
			continue
		}
		texts := f.realTexts(t.Profile.Missing)
		switch example := f.example(); {
		case f.units != nil && slices.Contains(t.Stripped, f.Name):
			doubts = append(doubts, doubt.New(doubt.LeftOut, nil, "%q also has values such as %q, which stay text; a field can have only one unit", f.Name, example))
		case texts == 0 || f.quantities > texts:
		case f.carriesUnit(texts, wanted):
			if examples = append(examples, fmt.Sprintf("%q (%q)", f.Name, example)); len(f.units) == 1 {
				withUnits = append(withUnits, f.Name)
			}
		case f.coded*2 > texts:
			doubts = append(doubts, doubt.New(doubt.LeftOut, nil, "%q holds a value with a code, such as %q, which is text and in no aggregate; --map can take it apart", f.Name, example))
		case !wanted && f.quantities > 1 && len(f.words) <= 2 && len(f.ends) > 1:
			way := doubt.Set(fmt.Sprintf("aggregate %q too", f.Name), "aggregate", append(slices.Clip(aggregated), f.Name)...)
			doubts = append(doubts, doubt.New(doubt.LeftOut, []doubt.Way{way}, "%q has %s, but is not aggregated because it is mostly %q", f.Name, text.Count(f.quantities, "number"), example))
		}
	}
	if examples != nil {
		var ways []doubt.Way
		if t.Rewritable && withUnits != nil {
			ways = append(ways, doubt.Set("read them as numbers", "strip-unit", slices.Concat(t.Stripped, withUnits)...))
		}
		doubts = append(doubts, doubt.New(doubt.LeftOut, ways, "the values of %s carry a unit, so they are text and in no aggregate", strings.Join(examples[:min(len(examples), maxListed)], ", ")))
	}
	return doubts[:min(len(doubts), maxWays)]
}

// carriesUnit reports whether most of f's texts are a number and a unit. One that never changes, such
// as "2.4GHz", is more likely a setting.
func (f *Field) carriesUnit(texts int64, aggregated bool) bool {
	const maxUnits = 3
	return f.units.sum(nil)*2 > texts && len(f.units) <= maxUnits && (aggregated || f.distinct() > 1 || f.soundsMeasured() || f.present() == 1)
}

// example returns a text of f that is not a placeholder, or "".
func (f *Field) example() string {
	for _, w := range f.words {
		if !IsPlaceholder(w.text) {
			return w.text
		}
	}
	return ""
}

func (t *Trial) nothingAggregated() []doubt.Doubt {
	aggregated := t.Aggregated()
	if t.times.count == 0 && len(t.rejects) > 0 || (t.Fixed || t.Given.Aggregate != nil) && len(aggregated) == 0 ||
		slices.ContainsFunc(t.aggregatedFields(), func(f *Field) bool { return t.Fixed || f.quantities > 0 }) {
		return nil
	}
	var ways []doubt.Way
	for _, f := range t.list {
		namesOne := slices.ContainsFunc(f.Values, func(value []byte) bool { return slices.Contains(aggregated, escaped(string(value))) })
		if namesOne && len(ways) < maxWays {
			ways = append(ways, t.waysToSpread(f)...)
		}
	}
	if t.Fixed {
		ways = append(ways, doubt.Set("aggregate its own fields", "aggregate"))
		return one(doubt.NothingAggregated, ways, "its records have none of the fields that the pipeline aggregates, %q. Fields seen: %s", aggregated, t.Fields)
	}
	// Unmatched tells which of the given names are wrong. Records of only a station and a time lose nothing.
	if t.Given.Aggregate != nil || first(t.list, func(f *Field) bool { return !f.isStation && !f.isTime && t.keeps(f) }) == nil {
		return nil
	}
	varying := t.where(func(f *Field) bool {
		return len(f.ends) > 1 && !f.isStation && !f.isTime && f.rival == nil && t.keeps(f)
	})
	return one(doubt.NothingAggregated, append(ways, FieldWays("aggregate", "aggregate", varying...)...), "nothing measured would be aggregated, now or in a later file. Fields seen: %s", t.Fields)
}

// Unmatched returns the doubt about those of names, as given to --aggregate, that no record has.
func (t *Trial) Unmatched(names []string) []doubt.Doubt {
	absent := slices.DeleteFunc(slices.Clone(names), t.Has)
	if len(absent) == 0 {
		return nil
	}
	var ways []doubt.Way
	mended, changed := slices.Clone(t.Resolve(t.Given.Aggregate)), false
	for i, name := range mended {
		alike := func(f *Field) bool { return fold(f.key()) == fold(name) && fold(name) != "" }
		if f := first(t.list, alike); f != nil && slices.Contains(absent, name) {
			mended[i], changed = f.Name, true
		}
	}
	if changed {
		ways = append(ways, doubt.Set("aggregate the fields of similar names", "aggregate", mended...))
	}
	ways = append(ways, doubt.Set("aggregate the fields that are detected", "aggregate"))
	return one(doubt.NoSuchField, ways, "--aggregate names %q, but there is no such field. Fields seen: %s", absent, t.Fields)
}
