package detect

import (
	"slices"

	"github.com/epochseal/epochseal/internal/source/doubt"
)

// changedUnit finds a station whose records give two units for the same aggregated fields.
func (t *Trial) changedUnit() []doubt.Doubt {
	aggregated := t.aggregatedFields()
	measuredIn := func(s *strand) []*Field {
		return slices.DeleteFunc(slices.Clone(aggregated), func(f *Field) bool { return !s.ranges[f.measure].seen })
	}
	for _, s := range t.series {
		for _, l := range s.labels {
			if !l.hasWord(unitWords) || l.identifies && !l.hasWord(quantityWords) { // "unit_id" names a device.
				continue
			}
			for i, b := range l.strands {
				for _, a := range l.strands[:i] {
					if fields := measuredIn(a); len(fields) == 0 || !slices.Equal(fields, measuredIn(b)) || IsPlaceholder(a.value) || IsPlaceholder(b.value) {
						continue
					}
					return one(doubt.Series, t.waysToSpread(l.Field), "%q changes from %q to %q at the station %q, so numbers in both units would be averaged together", l.Name, a.value, b.value, s.station)
				}
			}
		}
	}
	return nil
}

// Span is the period and the range of one aggregated field of one station, in one input.
type Span struct {
	Station, Field string
	first, last    int64
	low, high      float64
}

// Spans returns the spans of the first few stations and fields.
func (t *Trial) Spans() (spans []Span) {
	for _, f := range t.aggregatedFields() {
		for _, s := range t.series {
			if r := s.all.ranges[f.measure]; r.seen {
				spans = append(spans, Span{s.station, f.Name, s.all.first, s.all.last, r.low, r.high})
			}
		}
	}
	return spans
}

// Against returns the doubt about s if it overlaps in time with the span of the same station and field
// in another input, while their numbers lie apart. Two downloads of one series share some numbers.
// If neither varies, there are no ranges to compare.
func (s Span) Against(other Span, input string) []doubt.Doubt {
	if s.first >= other.last || other.first >= s.last || s.low <= other.high && other.low <= s.high || s.low == s.high && other.low == other.high {
		return nil
	}
	return one(doubt.Series, nil, "the station %q has %q from %s to %s, but from %s to %s in %q, over the same time; these would be averaged together, so give each file its own station or --pipeline",
		s.Station, s.Field, spelled(s.low), spelled(s.high), spelled(other.low), spelled(other.high), input)
}
