// Package aggregate computes the exact count, minimum, maximum, sum and mean of a window's
// fields. docs/format.md says which values count and how the results are written.
//
// Values with up to 18 digits on each side of the point take a fast path in fixed point. Longer
// values, and sums that would overflow, are added as fractions with math/big.
package aggregate

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/canon"
)

const (
	maxStringBytes = 40 // the longest string that counts as a number, without its quotes
	meanPlaces     = 6
)

// Accumulator aggregates the records of one window at a time. It is not safe for concurrent use.
type Accumulator struct {
	fields       []field
	order        []int // indexes into fields, in output order
	missing      []*big.Rat
	missingFixed []fixed // the markers in missing that fit in fixed point
}

type field struct {
	label []byte // the JSON key, with its colon
	small fixedTotals
	large exactTotals
}

// numericMarker limits the exponent to three digits, so that a marker cannot allocate a huge
// number.
var numericMarker = regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?$`)

// New returns an Accumulator for the named fields. Markers that are not numbers match nothing.
func New(fields, missing []string) *Accumulator {
	a := &Accumulator{}
	for i, name := range fields {
		label, _ := jsontext.AppendQuote(nil, name) // A profile's names are valid UTF-8.
		a.fields = append(a.fields, field{label: append(label, ':')})
		a.order = append(a.order, i)
	}
	slices.SortFunc(a.order, func(i, j int) int { return canon.CompareKeys([]byte(fields[i]), []byte(fields[j])) })
	a.order = slices.CompactFunc(a.order, func(i, j int) bool { return fields[i] == fields[j] })
	for _, marker := range missing {
		if !numericMarker.MatchString(marker) {
			continue
		}
		value, _ := new(big.Rat).SetString(marker)
		a.missing = append(a.missing, value)
		if small, ok := parseFixed(appendExact(nil, value)); ok {
			a.missingFixed = append(a.missingFixed, small)
		}
	}
	return a
}

// Reset clears the totals.
func (a *Accumulator) Reset() {
	for i := range a.fields {
		a.fields[i] = field{label: a.fields[i].label}
	}
}

// Add adds one record. values holds the canonical JSON text of each field, or nil if it is absent.
func (a *Accumulator) Add(values [][]byte) {
	for i, value := range values {
		if len(value) == 0 {
			continue
		}
		text := value
		if value[0] == '"' {
			if text = value[1 : len(value)-1]; len(text) > maxStringBytes {
				continue
			}
		}
		f := &a.fields[i]
		if small, ok := parseFixed(text); !ok {
			a.addExact(f, value)
		} else if !slices.Contains(a.missingFixed, small) && f.small.add(small) {
			f.spill()
		}
	}
}

var countingValue = regexp.MustCompile(`^(?:-?[0-9].*|"-?[0-9]+(?:\.[0-9]+)?")$`)

// addExact adds a value that does not fit in fixed point, unless it does not count.
func (a *Accumulator) addExact(f *field, value []byte) {
	if value[0] == 'n' || !countingValue.Match(value) {
		return
	}
	if value[0] == '"' {
		value = value[1 : len(value)-1]
	}
	number, _ := new(big.Rat).SetString(string(value))
	if !slices.ContainsFunc(a.missing, func(marker *big.Rat) bool { return marker.Cmp(number) == 0 }) {
		f.large.merge(exactTotals{1, number, number, number})
	}
}

// spill moves the fixed-point totals into the exact ones.
func (f *field) spill() {
	if s := f.small; s.count > 0 {
		f.large.merge(exactTotals{s.count, s.min.exact(), s.max.exact(), s.sum.exact()})
		f.small = fixedTotals{}
	}
}

// Append appends the RFC 8785 text of a checkpoint's "aggregates" object.
func (a *Accumulator) Append(dst []byte) []byte {
	dst = append(dst, '{')
	for n, i := range a.order {
		if n > 0 {
			dst = append(dst, ',')
		}
		f := &a.fields[i]
		dst = append(append(dst, f.label...), `{"count":`...)
		dst = strconv.AppendInt(dst, f.small.count+f.large.count, 10)
		if f.large.count > 0 {
			f.spill()
			dst = appendResults(dst, appendExact, f.large.max, f.large.mean(), f.large.min, f.large.sum)
		} else if f.small.count > 0 {
			dst = appendResults(dst, appendFixed, f.small.max, f.small.mean(), f.small.min, f.small.sum)
		}
		dst = append(dst, '}')
	}
	return append(dst, '}')
}

func appendResults[N any](dst []byte, appendNumber func([]byte, N) []byte, most, mean, least, sum N) []byte {
	dst = appendNumber(append(dst, `,"max":"`...), most)
	dst = appendNumber(append(dst, `","mean":"`...), mean)
	dst = appendNumber(append(dst, `","min":"`...), least)
	dst = appendNumber(append(dst, `","sum":"`...), sum)
	return append(dst, '"')
}
