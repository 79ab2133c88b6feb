package detect

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/source/doubt"
)

// FieldWays returns a way for each of the first few fields, which gives its name to a flag.
func FieldWays(does, flag string, fields ...*Field) (ways []doubt.Way) {
	for _, f := range fields[:min(len(fields), maxWays)] {
		ways = append(ways, doubt.Set(fmt.Sprintf("%s %q", does, f.Name), flag, f.Name))
	}
	return ways
}

func stationWays(fields ...*Field) []doubt.Way {
	ways := FieldWays("take the station from", "station-field", fields...)
	for i, way := range ways {
		ways[i] = way.And("station").And("station-by-file")
	}
	return ways
}

// StationWays returns a way for each field that could name a station, the likeliest first.
func (fs *Fields) StationWays() []doubt.Way {
	repeats := func(f *Field) bool { return f.distinct() < len(f.Values) || len(f.Values) == 1 }
	isText := func(f *Field) bool { return !f.HoldsTimes() && f.roughNumbers()*2 < len(f.Values) }
	// The number of a meter or a logger may look like a date or a Unix time.
	named := fs.where(func(f *Field) bool { return f.identifies && (repeats(f) || isText(f)) })
	return stationWays(append(named, fs.where(func(f *Field) bool { return !f.identifies && repeats(f) && isText(f) })...)...)
}

// waysToSplit returns the ways to keep apart the series that label names.
func (t *Trial) waysToSplit(label *Field) (ways []doubt.Way) {
	if len(t.TimeParts) > 1 && label.countsUpTo(59) {
		ways = append(ways, CompleteTime(t.TimeParts, label))
	}
	switch does := fmt.Sprintf("add %q to the name of each station", label.Name); {
	case len(t.series) == 1 && !t.stationIsSettled(): // Of several stations, the label alone would merge some.
		ways = append(ways, stationWays(label)...)
	case t.Rewritable:
		ways = append(ways, doubt.Set(does, "station-with", append(slices.Clip(t.StationWith), label.Name)...))
	default:
		station := jsonPath(t.Named(t.Profile.StationField))
		ways = append(ways, doubt.Set(does, "map", fmt.Sprintf(`setpath(%s; "\(getpath(%[1]s))/\(getpath(%s))")`, station, jsonPath(label))))
	}
	ways = append(ways, t.waysToSpread(label)...)
	if label.hasWord(quantityWords) {
		slices.Reverse(ways)
	}
	return ways
}

// waysToSpread returns the way that makes a field of each quantity in label, if it is plain which field has the value.
func (t *Trial) waysToSpread(label *Field) []doubt.Way {
	values := t.ValuesBeside(label)
	if len(values) != 1 || !t.keeps(label) {
		return nil
	}
	value := values[0]
	does := fmt.Sprintf("make a field of each quantity in %q, with its value from %q", label.Name, value.Name)
	way := doubt.Set(does, "quantity-field", label.Name).And("value-field", value.Name)
	if !t.Rewritable {
		way = doubt.Set(does, "map", fmt.Sprintf(".[getpath(%s) | tostring] = getpath(%s) | delpaths([%[1]s, %[2]s])", jsonPath(label), jsonPath(value)))
	}
	if slices.Contains(t.Given.Aggregate, value.Name) {
		way = way.And("aggregate")
	}
	return []doubt.Way{way}
}

func jsonPath(f *Field) []byte {
	path, _ := json.Marshal(f.Path) // A field's keys are valid UTF-8.
	return path
}
