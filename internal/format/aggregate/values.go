package aggregate

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// maxStringBytes is the longest string that counts as a number, without its quotes.
const maxStringBytes = 40

// Values is the one copy of the rule that says which values count. It is safe for concurrent use.
type Values struct {
	missing      []*big.Rat
	missingFixed []fixed // the markers in missing that fit in fixed point
	missingShort []int64 // those that equal a short number, in millionths
}

// numericMarker limits the exponent to three digits, so that a marker cannot allocate a huge
// number.
var numericMarker = regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?$`)

// NewValues returns the rule for these markers of missing values. Those that are not numbers match nothing.
func NewValues(missing []string) *Values {
	v := &Values{}
	for _, marker := range missing {
		if !numericMarker.MatchString(marker) {
			continue
		}
		value, _ := new(big.Rat).SetString(marker)
		v.missing = append(v.missing, value)
		if small, ok := parseFixed(appendExact(nil, value)); ok {
			v.missingFixed = append(v.missingFixed, small)
		}
		if short, ok := parseShort(appendExact(make([]byte, 0, shortBytes), value)); ok {
			v.missingShort = append(v.missingShort, short)
		}
	}
	return v
}

// Read returns the number in a field's canonical JSON text, which is nil if the field is absent.
func (v *Values) Read(value []byte) (_ Number, counts bool) {
	if len(value) == 0 {
		return Number{}, false
	}
	text := value
	if value[0] == '"' {
		if text = value[1 : len(value)-1]; len(text) > maxStringBytes {
			return Number{}, false
		}
	}
	if small, ok := parseFixed(text); ok {
		return Number{small: small}, !slices.Contains(v.missingFixed, small)
	}
	return v.readLarge(value)
}

var countingValue = regexp.MustCompile(`^(?:-?[0-9].*|"-?[0-9]+(?:\.[0-9]+)?")$`)

// readLarge is Read for a value that does not fit in fixed point.
func (v *Values) readLarge(value []byte) (_ Number, counts bool) {
	if value[0] == 'n' || !countingValue.Match(value) {
		return Number{}, false
	}
	number, _ := new(big.Rat).SetString(strings.Trim(string(value), `"`))
	return Number{large: number}, !slices.ContainsFunc(v.missing, func(marker *big.Rat) bool { return marker.Cmp(number) == 0 })
}
