package file

import (
	"bytes"
	"strings"

	"golang.org/x/text/unicode/norm"
)

func isMissing(cell []byte) bool {
	return len(cell) == 0 || len(cell) == 3 && (string(cell) == "---" || strings.EqualFold(string(cell), "nan"))
}

// appendCell appends a cell as JSON. The result depends only on the cell and the decimal mark, so
// that a row gives the same record in every file.
func appendCell(dst, cell []byte, mark byte) []byte {
	if isMissing(cell) {
		return append(dst, "null"...)
	}
	if number, ok := appendQuantity(dst, cell, mark); ok {
		return number
	}
	return appendString(dst, norm.NFC.Bytes(cell))
}

// appendQuantity is like appendNumber, but also accepts 12.5 in a column with decimal commas.
func appendQuantity(dst, cell []byte, mark byte) ([]byte, bool) {
	number, ok := appendNumber(dst, cell, mark)
	if !ok && mark == ',' {
		return appendNumber(dst, cell, '.')
	}
	return number, ok
}

// timeCell returns the text of a cell that holds part of a time. It removes the thousands
// separators and decimal commas that a spreadsheet puts into numbers.
func timeCell(cell []byte) []byte {
	if isMissing(cell) {
		return nil
	}
	if countDigits(cell) < len(cell) && bytes.IndexByte(cell, ':') < 0 {
		for _, mark := range []byte(".,") {
			if number, ok := appendNumber(nil, cell, mark); ok && cell[0] != '0' {
				return number
			}
		}
	}
	return cell
}

// appendStation appends a station as JSON. Only a plain integer becomes a number, even with the
// ".0" that a spreadsheet may add. Stations such as 00433, 1.10 and 12E3 become strings.
func appendStation(dst, cell []byte) []byte {
	digits := bytes.TrimSuffix(cell, []byte(".0"))
	if n := countDigits(digits); n > 0 && n == len(digits) && (digits[0] != '0' || n == 1) {
		return append(dst, digits...)
	}
	return appendString(dst, norm.NFC.Bytes(cell))
}

func countDigits(text []byte) (n int) {
	for n < len(text) && text[n] >= '0' && text[n] <= '9' {
		n++
	}
	return n
}

// appendNumber appends cell as a JSON number with the same digits. It returns false if cell is not
// a number with this decimal mark. Digits with a leading zero, such as 007, are an identifier.
func appendNumber(dst, cell []byte, mark byte) ([]byte, bool) {
	out, rest := dst, cell
	if unsigned, negative := cutAny(rest, "-", "\u2212"); negative != "" {
		out, rest = append(out, '-'), unsigned
	} else {
		rest, _ = cutAny(rest, "+")
	}
	whole := rest[:countDigits(rest)]
	if len(whole) == len(cell) && len(whole) > 1 && whole[0] == '0' {
		return dst, false
	}
	rest = rest[len(whole):]
	if len(bytes.TrimLeft(whole, "0")) == 0 {
		out = append(out, '0')
	} else {
		out = append(out, bytes.TrimLeft(whole, "0")...)
		if len(whole) <= 3 && whole[0] != '0' && len(rest) > 3 {
			out, rest = appendThousands(out, rest, mark)
		}
	}
	var fraction []byte
	if len(rest) > 0 && rest[0] == mark {
		fraction = rest[1:][:countDigits(rest[1:])]
		rest = rest[1+len(fraction):]
		if len(fraction) > 0 {
			out = append(append(out, '.'), fraction...)
		}
	}
	if len(whole)+len(fraction) == 0 || len(rest) > 0 && !isExponent(rest) {
		return dst, false
	}
	return append(out, rest...), true
}

// appendThousands appends the leading three-digit groups of text, without their thousands
// separator. All groups must use the same separator.
func appendThousands(dst, text []byte, mark byte) (out, rest []byte) {
	other := ","
	if mark == ',' {
		other = "."
	}
	_, separator := cutAny(text, other, " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019")
	for {
		group, found := cutAny(text, separator)
		if found == "" || countDigits(group) != 3 {
			return dst, text
		}
		dst, text = append(dst, group[:3]...), group[3:]
	}
}

// isExponent reports whether text is an exponent. It refuses three digits without a sign, as in the
// hexadecimal identifier 12e456.
func isExponent(text []byte) bool {
	digits, sign := cutAny(text[1:], "+", "-")
	return text[0]|0x20 == 'e' && len(digits) > 0 && countDigits(digits) == len(digits) && len(digits) <= 2+len(sign)
}

// cutAny cuts off the first of prefixes that text begins with.
func cutAny(text []byte, prefixes ...string) (rest []byte, prefix string) {
	for _, prefix := range prefixes {
		if prefix != "" && len(text) >= len(prefix) && text[0] == prefix[0] && string(text[:len(prefix)]) == prefix {
			return text[len(prefix):], prefix
		}
	}
	return text, ""
}
