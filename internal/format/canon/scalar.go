package canon

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// scalar locates a string, number, boolean or null in a record.
type scalar struct {
	start, end int
	// A scalar is plain if its canonical text is a prefix of its text, as 2.5 is of 2.50. plain is
	// then the end of that prefix. It is 0 if the scalar must be validated and rewritten.
	plain int
	// The fast path notes where it wrote the canonical text.
	outStart, outEnd int
}

// scanScalar scans the scalar at text[start]. It returns an end of 0 if there is none.
func scanScalar(text []byte, start int) (end, plain int) { return scanners[text[start]](text, start) }

// scanners maps the first byte of a scalar to the function that scans it.
var scanners = func() (table [256]func(text []byte, start int) (end, plain int)) {
	for b := range table {
		table[b] = scanNumber
	}
	table['"'], table['n'], table['t'], table['f'] = scanString, scanWord, scanWord, scanWord
	return table
}()

func scanWord(text []byte, start int) (end, plain int) {
	for _, word := range [...]string{"null", "true", "false"} {
		if end = start + len(word); end <= len(text) && string(text[start:end]) == word {
			return end, end
		}
	}
	return 0, 0
}

// scanString scans a string, eight bytes at a time while they are printable ASCII. It does not
// check escapes, so a string that is not plain may still be invalid.
func scanString(text []byte, start int) (end, plain int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := start + 1
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// The subtractions set the high bit of each byte that is a quote, a backslash or a control
		// character. A borrow can mark only later bytes, so the first mark is always right.
		if marks := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ') | word) & highs; marks != 0 {
			i += bits.TrailingZeros64(marks) / 8
			if text[i] == '"' {
				return i + 1, i + 1
			}
			break
		}
	}
	ascii, verbatim := true, true
	for ; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			if verbatim && (ascii || utf8.Valid(text[start:i])) {
				return i + 1, i + 1
			}
			return i + 1, 0
		case b == '\\':
			verbatim = false
			i++
		case b < ' ':
			return 0, 0
		case b >= utf8.RuneSelf:
			ascii = false
		}
	}
	return 0, 0
}

// exactDigits is the number of decimal digits that a double always preserves.
const exactDigits = 15

func scanNumber(text []byte, start int) (end, plain int) {
	first := start
	if text[first] == '-' {
		first++
	}
	point := skipDigits(text, first)
	if point == first || text[first] == '0' && point > first+1 {
		return 0, 0
	}
	end, plain = point, point
	if point < len(text) && text[point] == '.' {
		if end = skipDigits(text, point+1); end == point+1 {
			return 0, 0
		}
		for plain = end; text[plain-1] == '0'; {
			plain--
		}
		if plain == point+1 {
			plain = point
		}
	}
	switch {
	case end < len(text) && text[end]|0x20 == 'e':
		return scanExponent(text, end+1), 0
	case plain-first > exactDigits:
		return end, 0
	case text[first] == '0' && (plain == point && first > start || bytes.HasPrefix(text[first:plain], []byte("0.000000"))):
		return end, 0 // The number is -0, or its canonical form has an exponent.
	}
	return end, plain
}

func scanExponent(text []byte, i int) (end int) {
	if i < len(text) && (text[i] == '+' || text[i] == '-') {
		i++
	}
	if end = skipDigits(text, i); end == i {
		return 0
	}
	return end
}
