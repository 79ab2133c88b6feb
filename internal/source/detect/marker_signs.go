package detect

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/profile"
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
func (f *Field) markers() (markers, rest []repeated) {
	all := slices.Clone(f.ends)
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

func numbersOf(markers []string) (numbers []float64) {
	for _, marker := range markers {
		if number, err := strconv.ParseFloat(marker, 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// sighting is a possible marker in one field.
type sighting struct {
	*Field
	repeated
	rest []repeated // the ends of the field's other numbers
}

func (s sighting) standsOut() bool { return len(s.rest) == 0 || standsOut(s.value, s.rest, 1, 2) }

func (t *Trial) describe(sightings []sighting) string {
	var all []string
	for _, s := range sightings[:min(len(sightings), maxListed)] {
		count, others := text.Count(s.count, "record"), "and no other number"
		if t.screen.skipped {
			count = "at least " + count
		}
		if len(s.rest) > 0 {
			others = fmt.Sprintf("and otherwise %s to %s", spelled(s.rest[0].value), spelled(s.rest[len(s.rest)-1].value))
		}
		if slices.Contains(t.Declared, s.value) {
			others += ", and a note in the file gives that number for missing values"
		}
		all = append(all, fmt.Sprintf("%q has %s in %s%s, %s", s.Name, spelled(s.value), count, doubt.OnLine(s.line), others))
	}
	return strings.Join(all, "; ")
}

// inOwnFields returns the way that leaves each marker out of only the field in which it was seen.
func (t *Trial) inOwnFields(sightings []sighting) doubt.Way {
	var pairs []string
	for _, s := range sightings {
		pairs = append(pairs, s.Name+"="+spelled(s.value))
	}
	return doubt.Set("leave each out of the aggregates of only its own field", "missing-in", slices.Concat(t.MissingIn, pairs)...)
}

// wrongMarkers finds the numbers that would be averaged in though they seem to be markers, and those
// that would be left out though they seem to be readings.
func (t *Trial) wrongMarkers() (doubts []doubt.Doubt) {
	if t.Given.Missing != nil && len(t.Given.Missing) == 0 {
		return nil
	}
	var averaged, leftOut []sighting
	inForce := numbersOf(t.Profile.Missing)
	for _, f := range t.aggregatedFields() {
		markers, rest := f.markers()
		for _, m := range slices.Concat(markers, f.watched) {
			if !slices.Contains(inForce, m.value) {
				averaged = append(averaged, sighting{f, m, rest})
			} else if spelled(m.value) != profile.UsualMarker {
				leftOut = append(leftOut, sighting{f, m, rest})
			}
		}
	}
	if averaged != nil {
		doubts = one(doubt.Marker, t.waysToLeaveOut(averaged), "what may mean a missing value would be averaged in: %s", t.describe(averaged))
	}
	for _, s := range leftOut {
		// A marker that this command gives is questioned only if it suits another field better.
		far := slices.DeleteFunc(slices.Clone(leftOut), func(other sighting) bool { return other.value != s.value || !other.standsOut() })
		if !s.isAmidOthers() || len(far) == 0 && (t.Given.Missing != nil || !looksLikeMarker(s.repeated)) {
			continue
		}
		way := doubt.Set("count it as a reading", "missing", slices.DeleteFunc(slices.Clone(t.Profile.Missing), func(m string) bool { return slices.Contains(numbersOf([]string{m}), s.value) })...)
		if len(far) > 0 {
			way.Does += fmt.Sprintf(", except in %q", far[0].Name)
			way = way.And("missing-in", t.inOwnFields(far).Flags["missing-in"]...)
		}
		return append(doubts, doubt.New(doubt.Marker, []doubt.Way{way}, "--missing would also leave out what seem to be readings: %s", t.describe([]sighting{s})))
	}
	return doubts
}

// isAmidOthers reports whether the number lies within the range of the field's others, or close to it.
func (s sighting) isAmidOthers() bool {
	if s.standsOut() {
		return false
	}
	low, high := s.rest[0].value, s.rest[len(s.rest)-1].value
	return max(s.value-high, low-s.value) <= max(high-low, max(high, -low)/5)
}

func (t *Trial) waysToLeaveOut(averaged []sighting) (ways []doubt.Way) {
	var found []string
	mayBeReading := false
	fields := t.aggregatedFields()
	for _, s := range averaged {
		if slices.Contains(found, spelled(s.value)) || len(found) == maxListed {
			continue
		}
		found = append(found, spelled(s.value))
		for _, f := range fields {
			_, rest := f.markers()
			isSeen := slices.ContainsFunc(averaged, func(other sighting) bool { return other.Field == f && other.value == s.value })
			mayBeReading = mayBeReading || !isSeen && sighting{f, s.repeated, rest}.isAmidOthers()
		}
	}
	given := t.Given.Missing
	if t.Fixed {
		given = t.Profile.Missing
	}
	if !mayBeReading || !t.Rewritable {
		ways = append(ways, doubt.Set("leave "+strings.Join(found, " and ")+" out of the aggregates of every field", "missing", slices.Concat(given, found)...))
	}
	if t.Rewritable {
		ways = append(ways, t.inOwnFields(averaged))
	}
	if t.Fixed { // That way needs no new pipeline.
		slices.Reverse(ways)
	}
	return ways
}
