package detect

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	keptEnds  = 6 // of a field's lowest numbers, and of its highest
	keptTexts = 8
)

// tally sums up all the values of a field in constant memory.
type tally struct {
	quantities, texts int64
	ends              []repeated // the lowest and the highest numbers, in order
	watched           []repeated // those of Fields.watched that occur, which are not among ends
	above, below      float64    // the numbers between these are not among ends
	last              float64
	pairs             int64 // of consecutive numbers
	steps             int64 // how often a number was one more than the last, or one less
	words             counts
	units             counts // of the texts that are a number and a unit
	coded             int64  // the texts that are a number and a code, such as "+0108,1"
}

// repeated is a number, how often it occurs, and where first.
type repeated struct {
	value       float64
	count, line int64
}

// counts counts the first few distinct texts.
type counts []counted

type counted struct {
	text  string
	count int64
}

func (c *counts) add(text []byte) {
	for i := range *c {
		if (*c)[i].text == string(text) {
			(*c)[i].count++
			return
		}
	}
	if len(*c) < keptTexts && len(text) <= maxValueBytes {
		*c = append(*c, counted{string(text), 1})
	}
}

func (c counts) sum(of func(string) bool) (n int64) {
	for _, w := range c {
		if of == nil || of(w.text) {
			n += w.count
		}
	}
	return n
}

func (t *tally) addNumber(value float64, line int64, follows bool) {
	if t.quantities++; follows && t.quantities > 1 {
		if t.pairs++; math.Abs(value-t.last) == 1 {
			t.steps += int64(value - t.last)
		}
	}
	if t.last = value; value <= t.above || value >= t.below {
		t.addEnd(value, line)
	}
}

func (t *tally) addWatched(value float64, line int64) {
	t.quantities++
	if i := slices.IndexFunc(t.watched, func(r repeated) bool { return r.value == value }); i >= 0 {
		t.watched[i].count++
	} else {
		t.watched = append(t.watched, repeated{value, 1, line})
	}
}

func (t *tally) addEnd(value float64, line int64) {
	i := 0
	for i < len(t.ends) && t.ends[i].value < value {
		i++
	}
	if i < len(t.ends) && t.ends[i].value == value {
		t.ends[i].count++
		return
	}
	if t.ends = slices.Insert(t.ends, i, repeated{value, 1, line}); len(t.ends) > 2*keptEnds {
		t.ends = slices.Delete(t.ends, keptEnds, keptEnds+1)
		t.above, t.below = t.ends[keptEnds-1].value, t.ends[keptEnds].value
	}
}

var numberAndCode = regexp.MustCompile(`^[+-]?\d+(?:,\w+)+$`)

func (t *tally) addText(text []byte) {
	t.texts++
	t.words.add(text)
	if _, unit := SplitUnit(text); unit != nil {
		t.units.add(unit)
	} else if t.texts-t.coded < SampleSize && bytes.IndexByte(text, ',') > 0 && numberAndCode.Match(text) {
		t.coded++
	}
}

// countsRows reports whether nearly every number is one more than the last, or nearly every one less.
func (t *tally) countsRows() bool {
	return t.pairs > 0 && max(t.steps, -t.steps)*10 >= t.pairs*9
}

var placeholders = strings.Fields("na n/a #n/a nan null nil none missing unknown unavailable nodata err error m k.a. n.a.")

// MissingPrefix begins the text that a marker of one field becomes.
const MissingPrefix = "missing "

// IsPlaceholder reports whether text stands in for a number that there is not.
func IsPlaceholder(text string) bool {
	return strings.HasPrefix(text, MissingPrefix) || slices.Contains(placeholders, strings.ToLower(strings.ReplaceAll(text, " ", ""))) ||
		!strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// SplitUnit splits a text such as "12,5 °C". Both results are nil for any other text.
func SplitUnit(text []byte) (number, unit []byte) {
	const maxUnitBytes = 12
	start := len(text) - len(bytes.TrimPrefix(text, []byte("\u2212")))
	if start < len(text) && (text[start] == '-' || text[start] == '+') {
		start++
	}
	end := start
	for end < len(text) && (text[end]-'0' <= 9 || text[end] == '.' || text[end] == ',') {
		end++
	}
	if end == start || text[start]-'0' > 9 || end == len(text) || text[end] == '-' || len(text)-end > maxUnitBytes+3 {
		return nil, nil
	}
	unit = bytes.TrimSpace(text[end:])
	first, _ := utf8.DecodeRune(unit)
	if len(unit) == 0 || !unicode.IsLetter(first) && !unicode.IsSymbol(first) && !strings.ContainsRune("%‰", first) ||
		bytes.ContainsAny(bytes.TrimRight(unit, "23"), " 0123456789") {
		return nil, nil
	}
	return text[:end], unit
}

// ParseNumber reads a number that is spelled as in JSON.
func ParseNumber(text []byte) (value float64, ok bool) {
	value, length, ok := scanNumber(text)
	return value, ok && length == len(text)
}

var powersOfTen = [16]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// scanNumber reads the number that text begins with.
func scanNumber(text []byte) (value float64, length int, ok bool) {
	start := 0
	if len(text) > 0 && text[0] == '-' {
		start = 1
	}
	var digits int64
	i, places := start, 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		digits = digits*10 + int64(text[i]-'0')
	}
	if i == start || text[start] == '0' && i > start+1 {
		return 0, i, false
	}
	if i+1 < len(text) && text[i] == '.' && text[i+1]-'0' <= 9 {
		for i++; i < len(text) && text[i]-'0' <= 9; i++ {
			digits, places = digits*10+int64(text[i]-'0'), places+1
		}
	}
	// Up to 15 digits and their power of ten are exact in a double.
	if i <= 15 && (i == len(text) || text[i]|0x20 != 'e') {
		if value = float64(digits) / powersOfTen[places&15]; start > 0 {
			value = -value
		}
		return value, i, true
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		for i++; i < len(text) && (text[i]-'0' <= 9 || text[i] == '-' || text[i] == '+'); {
			i++
		}
	}
	value, err := strconv.ParseFloat(string(text[:i]), 64)
	return value, i, err == nil
}
