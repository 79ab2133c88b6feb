package detect

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// markerDigits matches the digits of numbers that are chosen to stand out: runs of nines, of eights
// or of sevens, and the limits of binary integers.
var markerDigits = regexp.MustCompile(`^(?:99+|[1-8]999+|888+|777+|6666+|3276[78]|6553[45]|214748364[78]|4294967295)$`)

func spelled(value float64) string {
	if math.Abs(value) >= 1e15 {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func looksLikeMarker(r repeated) bool {
	size := math.Abs(r.value)
	return size >= 1e30 || r.value == -127 || (size >= 99 || r.value <= -9.99) && markerDigits.MatchString(strings.Replace(spelled(size), ".", "", 1))
}

// markers returns the numbers of f that seem to mean "no value", and the ends of its other numbers.
func (f *Field) markers(missing []string) (markers, rest []repeated) {
	all := slices.DeleteFunc(slices.Clone(f.ends), func(r repeated) bool {
		return slices.ContainsFunc(missing, func(m string) bool {
			value, err := strconv.ParseFloat(m, 64)
			return err == nil && value == r.value
		})
	})
	// Set aside what looks like a marker, and judge each by the numbers that remain.
	if rest = slices.DeleteFunc(slices.Clone(all), looksLikeMarker); len(rest) == 0 {
		return slices.DeleteFunc(all, func(r repeated) bool { return math.Abs(r.value) < 999 && r.value > 0 && !f.isAlways("99.00") }), nil
	}
	for _, r := range all {
		if looksLikeMarker(r) && standsOut(r.value, rest, 1, 2) {
			markers = append(markers, r)
		}
	}
	// Any other number must repeat, and lie much further out.
	isStray := func(r repeated, others []repeated) bool {
		return len(others) >= 3 && r.count > 1 && math.Abs(r.value) >= 100 && standsOut(r.value, others, 20, 10)
	}
	if last := len(rest) - 1; isStray(rest[last], rest[:last]) {
		markers, rest = append(markers, rest[last]), rest[:last]
	}
	if isStray(rest[0], rest[1:]) {
		markers, rest = append(markers, rest[0]), rest[1:]
	}
	return markers, rest
}

func (f *Field) isAlways(value string) bool {
	return !slices.ContainsFunc(f.Values, func(v []byte) bool { return string(v) != value })
}

// standsOut reports whether value lies so many widths outside the others, and is so many times their
// size or is the only one below zero.
func standsOut(value float64, others []repeated, widths, times float64) bool {
	low, high := others[0].value, others[len(others)-1].value
	gap, size := max(value-high, low-value), max(high, -low)
	if value < 0 && low >= 0 && times <= 2 {
		return true
	}
	return gap > widths*(high-low) && math.Abs(value) >= times*size
}

func (t *Trial) farValues() []doubt.Doubt {
	if t.Given.Missing != nil && len(t.Given.Missing) == 0 {
		return nil
	}
	var found, evidence []string
	var atLeast string
	if t.screen.skipped {
		atLeast = "at least "
	}
	for _, f := range t.aggregatedFields() {
		markers, rest := f.markers(t.Profile.Missing)
		others := "and no other number"
		if len(rest) > 0 {
			others = fmt.Sprintf("far from its other numbers, %s to %s", spelled(rest[0].value), spelled(rest[len(rest)-1].value))
		}
		for _, m := range markers {
			if value := spelled(m.value); !slices.Contains(found, value) && len(found) < maxListed {
				found = append(found, value)
				evidence = append(evidence, fmt.Sprintf("%q has %s in %s%s%s, %s", f.Name, value, atLeast, text.Count(m.count, "record"), doubt.OnLine(m.line), others))
			}
		}
	}
	if found == nil {
		return nil
	}
	given := t.Given.Missing
	if t.Fixed {
		given = t.Profile.Missing
	}
	way := doubt.Set("leave "+strings.Join(found, " and ")+" out of the aggregates of every field", "missing", slices.Concat(given, found)...)
	return one(doubt.Marker, []doubt.Way{way}, "what may mean a missing value would be averaged in: %s", strings.Join(evidence, "; "))
}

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
		if !isPlaceholder(w.text) {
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
		if value := t.ValueBeside(f); namesOne && value != nil && len(ways) < maxWays {
			ways = append(ways, t.spread(f, value))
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
	for _, f := range t.where(func(f *Field) bool {
		return len(f.ends) > 1 && !f.isStation && !f.isTime && f.rival == nil && t.keeps(f)
	}) {
		if len(ways) < maxWays {
			ways = append(ways, doubt.Set(fmt.Sprintf("aggregate %q", f.Name), "aggregate", f.Name))
		}
	}
	return one(doubt.NothingAggregated, ways, "nothing measured would be aggregated, now or in a later file. Fields seen: %s", t.Fields)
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
