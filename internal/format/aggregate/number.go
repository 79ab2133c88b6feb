package aggregate

import (
	"errors"
	"math/big"
	"regexp"
)

// Number is an exact decimal of any size. The zero Number is 0.
type Number struct {
	small fixed
	large *big.Rat // nil if small holds the number; never modified
}

// maxNumberBytes bounds the text of a Number. No sum of doubles takes as many digits.
const maxNumberBytes = 1000

var plainDecimal = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)

// ParseNumber reads a decimal without an exponent, such as -2.50.
func ParseNumber(text []byte) (_ Number, ok bool) {
	if small, ok := parseFixed(text); ok {
		return Number{small: small}, true
	}
	if len(text) > maxNumberBytes || !plainDecimal.Match(text) {
		return Number{}, false
	}
	large, ok := new(big.Rat).SetString(string(text))
	return Number{large: large}, ok
}

func (n Number) exact() *big.Rat {
	if n.large != nil {
		return n.large
	}
	return n.small.exact()
}

// Times returns n multiplied by scale and rounded down, and whether that is exact.
func (n Number) Times(scale *big.Int) (floor *big.Int, exact bool) {
	r := n.exact()
	floor, rest := new(big.Int).DivMod(new(big.Int).Mul(r.Num(), scale), r.Denom(), new(big.Int))
	return floor, rest.Sign() == 0
}

// Plus returns n+m.
func (n Number) Plus(m Number) Number {
	const limit = spillAt / 2
	if n.large == nil && m.large == nil && max(n.small.floor, m.small.floor) < limit && min(n.small.floor, m.small.floor) > -limit {
		return Number{small: n.small.plus(m.small)}
	}
	return Number{large: new(big.Rat).Add(n.exact(), m.exact())}
}

// Less reports whether n is below m.
func (n Number) Less(m Number) bool {
	if n.large == nil && m.large == nil {
		return n.small.less(m.small)
	}
	return n.exact().Cmp(m.exact()) < 0
}

// Mean returns n divided by count, rounded as a checkpoint's mean is.
func (n Number) Mean(count int64) Number {
	return Number{large: (&exactTotals{count: count, sum: n.exact()}).mean()}
}

// Append appends n as a checkpoint spells it.
func (n Number) Append(dst []byte) []byte {
	if n.large != nil {
		return appendExact(dst, n.large)
	}
	return appendFixed(dst, n.small)
}

func (n Number) String() string { return string(n.Append(nil)) }

// MarshalText implements encoding.TextMarshaler.
func (n Number) MarshalText() ([]byte, error) { return n.Append(nil), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Number) UnmarshalText(text []byte) error {
	var ok bool
	if *n, ok = ParseNumber(text); !ok {
		return errors.New("a number is written in plain decimal, such as -2.5")
	}
	return nil
}
