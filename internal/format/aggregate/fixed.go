package aggregate

import (
	"math/big"
	"math/bits"
	"strconv"
)

const (
	fixedDigits = 18
	one         = 1_000_000_000_000_000_000 // the number 1, in the units of fixed.fraction
	// spillAt is the largest sum to which one more value can be added without overflow.
	spillAt = 8 * one
)

var powersOfTen = [fixedDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// fixed is the number floor + fraction/one, with fraction below one.
type fixed struct {
	floor    int64
	fraction uint64
}

// parseFixed reads -?[0-9]+(\.[0-9]+)? with up to fixedDigits on each side.
func parseFixed(text []byte) (n fixed, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	whole, digits := leadingDigits(text)
	if digits == 0 || digits > fixedDigits {
		return n, false
	}
	n.floor = int64(whole)
	if rest := text[digits:]; len(rest) > 0 {
		fraction, places := leadingDigits(rest[1:])
		if rest[0] != '.' || places == 0 || places > fixedDigits || places != len(rest)-1 {
			return n, false
		}
		n.fraction = fraction * powersOfTen[fixedDigits-places]
	}
	if negative {
		n = n.negated()
	}
	return n, true
}

func leadingDigits(text []byte) (value uint64, count int) {
	for ; count < len(text) && text[count]-'0' < 10; count++ {
		value = value*10 + uint64(text[count]-'0')
	}
	return value, count
}

func (n fixed) negated() fixed {
	if n.fraction == 0 {
		return fixed{-n.floor, 0}
	}
	return fixed{-n.floor - 1, one - n.fraction}
}

func (n fixed) less(m fixed) bool {
	return n.floor < m.floor || n.floor == m.floor && n.fraction < m.fraction
}

func (n fixed) plus(m fixed) fixed {
	fraction, carry := n.fraction+m.fraction, uint64(0)
	if fraction >= one {
		carry = 1
	}
	return fixed{n.floor + m.floor + int64(carry), fraction - carry*one}
}

func (n fixed) exact() *big.Rat {
	fraction := big.NewRat(int64(n.fraction), one)
	return fraction.Add(fraction, big.NewRat(n.floor, 1))
}

func appendFixed(dst []byte, n fixed) []byte {
	if n.floor < 0 {
		dst, n = append(dst, '-'), n.negated()
	}
	dst = strconv.AppendInt(dst, n.floor, 10)
	if n.fraction != 0 {
		dst = append(dst, '.')
	}
	for rest := n.fraction; rest != 0; rest = rest * 10 % one {
		dst = append(dst, '0'+byte(rest*10/one))
	}
	return dst
}

// fixedTotals is the fast path of exactTotals, for values that fit in fixed point.
type fixedTotals struct {
	count         int64
	min, max, sum fixed
}

// merge adds other, whose sum must be no more than one value can be. It returns true if the sum must be spilled before the next call.
func (t *fixedTotals) merge(other fixedTotals) (full bool) {
	if t.count == 0 || other.min.less(t.min) {
		t.min = other.min
	}
	if t.count == 0 || t.max.less(other.max) {
		t.max = other.max
	}
	t.sum = t.sum.plus(other.sum)
	t.count += other.count
	return t.sum.floor > spillAt || t.sum.floor < -spillAt
}

// mean returns the mean, rounded half to even at meanPlaces.
func (t *fixedTotals) mean() fixed {
	size, count := t.sum, uint64(t.count)
	if t.sum.floor < 0 {
		size = size.negated()
	}
	high, low := bits.Mul64(uint64(size.floor)%count, one)
	low, carry := bits.Add64(low, size.fraction, 0)
	fraction, inexact := bits.Div64(high+carry, low, count)

	const step = one / 1_000_000 // one unit in the last of the meanPlaces
	steps, rest := fraction/step, fraction%step
	mean := fixed{size.floor / t.count, steps * step}
	if rest > step/2 || rest == step/2 && (inexact > 0 || steps%2 == 1) {
		mean = mean.plus(fixed{0, step})
	}
	if t.sum.floor < 0 {
		return mean.negated()
	}
	return mean
}
