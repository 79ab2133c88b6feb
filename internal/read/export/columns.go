package export

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/aggregate"
)

const (
	// maxColumns bounds the columns that records bring about.
	maxColumns = 512
	// decimalDigits is the most that readers of Parquet commonly take in a decimal.
	decimalDigits = 38
	// doubleDigits is how many significant digits survive in any double.
	doubleDigits = 15
)

// columnType is how a column holds its values.
type columnType int

// The types from integerType on hold numbers.
const (
	textType columnType = iota
	booleanType
	jsonType
	integerType
	doubleType
	decimalType
	digitsType // numbers that no other type holds exactly, as text
)

// column is a field, and what was seen of its values.
type column struct {
	field      string
	aggregated bool

	// These say which kinds of JSON value there are.
	booleans, strings, nested, literals bool
	// numbers is set if a value is a number, in any spelling that counts, and notNumbers if one is neither that nor a marker.
	numbers, notNumbers bool
	// These describe the numbers that are not markers.
	beyondInteger, beyondDouble bool
	wholeDigits, scale          int
}

// typeOf returns the narrowest type that holds the column's values exactly. Only a column of numbers leaves any out:
// markers of missing values, and in an aggregated field whatever else does not count.
func (c *column) typeOf() columnType {
	switch {
	case c.numbers && (c.aggregated || !c.notNumbers):
		return c.numberType()
	case c.nested || c.literals || c.booleans && c.strings:
		return jsonType
	case c.booleans:
		return booleanType
	case c.aggregated && !c.notNumbers:
		return doubleType
	}
	return textType
}

func (c *column) numberType() columnType {
	switch {
	case !c.beyondInteger:
		return integerType
	case !c.beyondDouble:
		return doubleType
	case c.wholeDigits+c.scale <= decimalDigits:
		return decimalType
	}
	return digitsType
}

// layout is the columns that some records need.
type layout struct {
	columns map[string]*column
	// nanoseconds is set if a time is finer than a microsecond.
	nanoseconds bool

	// counting leaves out the markers of missing values, and anyNumber does not.
	counting, anyNumber *aggregate.Values
	markers             []string
	digits              []byte
}

// survey reads all records, to find their columns. Those of the station and the time are not among them.
func (c contents) survey(ctx context.Context) (*layout, error) {
	further, err := c.found.Fields(ctx, false)
	if err != nil {
		return nil, err
	}
	l := &layout{columns: map[string]*column{}, counting: aggregate.NewValues(c.profile.Missing), anyNumber: aggregate.NewValues(nil), markers: c.profile.Missing}
	for _, field := range c.profile.Aggregating(further).Aggregate {
		if !c.isKey(field) && len(l.columns) < maxColumns {
			l.columns[field] = &column{field: field, aggregated: true}
		}
	}
	var fields fieldReader
	_, err = c.eachRecord(ctx, func(r *sealedRecord) error {
		l.nanoseconds = l.nanoseconds || r.time.Nsec%1000 != 0
		return fields.read(r.text, func(field string, value jsontext.Value) {
			known := l.columns[field]
			if known == nil && !c.isKey(field) && len(l.columns) < maxColumns && len(field) <= maxFieldBytes {
				known = &column{field: field}
				l.columns[field] = known
			}
			if known != nil {
				l.observe(known, value)
			}
		})
	})
	return l, err
}

// isKey reports whether field holds the station or the time.
func (c contents) isKey(field string) bool {
	return field == c.profile.StationField || field == c.profile.TimeField
}

func (l *layout) sorted() (columns []*column) {
	for _, field := range slices.Sorted(maps.Keys(l.columns)) {
		columns = append(columns, l.columns[field])
	}
	return columns
}

func (l *layout) observe(c *column, value jsontext.Value) {
	switch value.Kind() {
	case 'n':
		return
	case 't', 'f':
		c.booleans = true
	case '"':
		c.strings = true
	case '0':
		c.literals = true
	default:
		c.nested = true
	}
	digits, counts := l.number(value)
	switch {
	case !counts && l.isMarker(value):
		c.numbers = c.numbers || value.Kind() == '0'
	case !counts:
		c.notNumbers = true
	case value.Kind() == '0':
		c.observeNumber(digits, true) // A canonical number is the shortest text of a double.
	default:
		// Elsewhere than in an aggregated field, a string such as "00433" is a name. It is a number only if
		// it is one that the canonical form quotes to keep its digits.
		if double := fitsDouble(digits); c.aggregated || !double && bytes.Equal(digits, value[1:len(value)-1]) {
			c.observeNumber(digits, double)
		} else {
			c.notNumbers = true
		}
	}
}

func (c *column) observeNumber(digits []byte, double bool) {
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(digits, []byte("-")), []byte("."))
	c.numbers, c.beyondDouble = true, c.beyondDouble || !double
	c.wholeDigits, c.scale = max(c.wholeDigits, len(bytes.TrimPrefix(whole, []byte("0")))), max(c.scale, len(fraction))
	if !c.beyondInteger {
		_, err := strconv.ParseInt(string(digits), 10, 64)
		c.beyondInteger = err != nil
	}
}

// number returns a value that counts, in plain decimal. The result is valid until the next call.
func (l *layout) number(value jsontext.Value) (digits []byte, counts bool) {
	n, counts := l.counting.Read(value)
	if counts {
		l.digits = n.Append(l.digits[:0])
	}
	return l.digits, counts
}

// isMarker reports whether a value that does not count stands for a missing one.
func (l *layout) isMarker(value jsontext.Value) bool {
	_, numeric := l.anyNumber.Read(value)
	return numeric || value.Kind() == '"' && slices.Contains(l.markers, string(value[1:len(value)-1]))
}

// fitsDouble reports whether the nearest double to a plain decimal prints as that decimal.
func fitsDouble(digits []byte) bool {
	if len(digits) <= doubleDigits {
		return true
	}
	nearest, err := strconv.ParseFloat(string(digits), 64)
	return err == nil && strconv.FormatFloat(nearest, 'f', -1, 64) == string(digits)
}
