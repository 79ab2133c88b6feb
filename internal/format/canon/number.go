package canon

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// appendNumber appends the canonical form of a JSON number. An integer literal whose value RFC 8785
// would change becomes a string. For any other number that overflows a double, it returns false.
func appendNumber(dst, literal []byte) ([]byte, bool) {
	integer := !bytes.ContainsAny(literal, ".eE")
	value, err := strconv.ParseFloat(string(literal), 64)
	if err == nil {
		if value == 0 {
			return append(dst, '0'), true // also for -0
		}
		out := jsontext.AppendFloat(dst, value, 64)
		if !integer || sameValue(out[len(dst):], literal) {
			return out, true
		}
	}
	if !integer {
		return dst, false
	}
	return append(append(append(dst, '"'), literal...), '"'), true
}

// decimal is a number literal, split into its parts.
type decimal struct {
	negative        bool
	whole, fraction []byte
	hasExponent     bool
	exponent        int
}

// maxExponent caps the exponents that splitNumber parses. No record has enough digits to bring a
// number with a larger exponent back into range.
const maxExponent = 1 << 24

// splitNumber parses a JSON number. It also allows leading zeros.
func splitNumber(text []byte) (n decimal, ok bool) {
	text, n.negative = cutByte(text, '-')
	if n.whole, text = cutDigits(text); len(n.whole) == 0 {
		return n, false
	}
	if rest, found := cutByte(text, '.'); found {
		if n.fraction, text = cutDigits(rest); len(n.fraction) == 0 {
			return n, false
		}
	}
	if len(text) == 0 || text[0]|0x20 != 'e' {
		return n, len(text) == 0
	}
	n.hasExponent = true
	text, minus := cutByte(text[1:], '-')
	if !minus {
		text, _ = cutByte(text, '+')
	}
	digits, rest := cutDigits(text)
	for _, digit := range digits {
		n.exponent = min(n.exponent*10+int(digit-'0'), maxExponent)
	}
	if minus {
		n.exponent = -n.exponent
	}
	return n, len(digits) > 0 && len(rest) == 0
}

// digit returns the digit whose place value is 10^power.
func (n *decimal) digit(power int) int64 {
	switch i := len(n.whole) - 1 - (power - n.exponent); {
	case i < 0 || i >= len(n.whole)+len(n.fraction):
		return 0
	case i < len(n.whole):
		return int64(n.whole[i] - '0')
	default:
		return int64(n.fraction[i-len(n.whole)] - '0')
	}
}

// span returns the powers of ten of the first and last nonzero digits. For zero, high < low.
func (n *decimal) span() (high, low int) {
	high, low = n.exponent+len(n.whole)-1, n.exponent-len(n.fraction)
	for high >= low && n.digit(high) == 0 {
		high--
	}
	for low < high && n.digit(low) == 0 {
		low++
	}
	return high, low
}

// sameValue reports whether two numbers of the same sign are equal.
func sameValue(a, b []byte) bool {
	m, _ := splitNumber(a)
	n, _ := splitNumber(b)
	mHigh, mLow := m.span()
	nHigh, nLow := n.span()
	for power := min(mLow, nLow); power <= max(mHigh, nHigh); power++ {
		if m.digit(power) != n.digit(power) {
			return false
		}
	}
	return true
}

func cutByte(text []byte, b byte) (rest []byte, found bool) {
	if len(text) > 0 && text[0] == b {
		return text[1:], true
	}
	return text, false
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := skipDigits(text, 0)
	return text[:i], text[i:]
}

func skipDigits(text []byte, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

func isDigit(b byte) bool { return b-'0' < 10 }
