// Package aggregate computes the exact count, minimum, maximum, sum and mean of a window's
// fields. docs/format.md says which values count and how the results are written.
//
// Values of up to eight characters are added as integers, and those with up to 18 digits on each side of the
// point in fixed point. Longer values, and sums that would overflow, are added as fractions with math/big.
package aggregate

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/canon"
)

const meanPlaces = 6

// Accumulator aggregates the records of one window at a time. It is not safe for concurrent use.
type Accumulator struct {
	fields []field
	order  []int // indexes into fields, in output order
	values *Values
	recent *recentNumbers
}

type field struct {
	label []byte // the JSON key, with its colon
	short shortTotals
	small fixedTotals
	large exactTotals
}

// New returns an Accumulator for the named fields. Markers that are not numbers match nothing.
func New(fields, missing []string) *Accumulator {
	a := &Accumulator{values: NewValues(missing), recent: new(recentNumbers)}
	for i, name := range fields {
		label, _ := jsontext.AppendQuote(nil, name) // A profile's names are valid UTF-8.
		a.fields = append(a.fields, field{label: append(label, ':')})
		a.order = append(a.order, i)
	}
	slices.SortFunc(a.order, func(i, j int) int { return canon.CompareKeys([]byte(fields[i]), []byte(fields[j])) })
	a.order = slices.CompactFunc(a.order, func(i, j int) bool { return fields[i] == fields[j] })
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
		f := &a.fields[i]
		if isShort(value) {
			if recent, word := a.recent.placeOf(value); recent.text == word || a.remember(value, recent, word) {
				if f.short.add(recent.millionths) {
					f.spillShort()
				}
				continue
			}
		}
		switch n, counts := a.values.Read(value); {
		case !counts:
		case n.large != nil:
			f.large.merge(exactTotals{1, n.large, n.large, n.large})
		case f.small.merge(fixedTotals{1, n.small, n.small, n.small}):
			f.spill()
		}
	}
}

// remember puts value in its place among the recent numbers if it is a short number that counts, and reports whether it is.
func (a *Accumulator) remember(value []byte, place *recentNumber, word uint64) bool {
	n, ok := parseShort(value)
	if !ok || slices.Contains(a.values.missingShort, n) {
		return false
	}
	*place = recentNumber{word, n}
	return true
}

// spillShort moves the totals of short numbers into the fixed-point ones.
func (f *field) spillShort() {
	if s := f.short; s.count > 0 && f.small.merge(fixedTotals{s.count, fixedOf(s.min), fixedOf(s.max), fixedOf(s.sum)}) {
		f.spill()
	}
	f.short = shortTotals{}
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
		f.spillShort()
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
