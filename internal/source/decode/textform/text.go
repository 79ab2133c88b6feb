// Package textform turns line protocol, SenML and bare text into JSON values. docs/mapping.md has the
// rules.
//
// Each decoder calls yield with values that are valid until yield returns. If it returns a Reason,
// the values so far are void.
package textform

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/record"
)

// Text yields a message that spells a decimal number as that number, and any other as a string.
// White space at its ends is dropped.
func Text(message []byte, yield func(value []byte)) record.Reason {
	if reason := checkText(message); reason != "" {
		return reason
	}
	message = bytes.Trim(message, " \t\r\n")
	if len(message) == 0 {
		return record.NotDecodable
	}
	value, isNumber := appendNumber(nil, message)
	if !isNumber {
		value = appendString(nil, message)
	}
	yield(value)
	return ""
}

func checkText(message []byte) record.Reason {
	switch {
	case len(message) > record.MaxBytes:
		return record.TooLarge
	case !utf8.Valid(message):
		return record.InvalidUTF8
	}
	return ""
}

// appendString appends text, which checkText has accepted, as a JSON string.
func appendString[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// appendNumber appends a decimal number in JSON's spelling, with the same digits. It mends a plus
// sign, leading zeros, and a point with digits on one side only.
func appendNumber(dst, text []byte) (out []byte, ok bool) {
	out = dst
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			out = append(out, '-')
		}
		text = text[1:]
	}
	whole, rest := cutDigits(text)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	if len(whole)+len(fraction) == 0 || len(rest) > 0 && !isExponent(rest) {
		return dst, false
	}
	if whole = bytes.TrimLeft(whole, "0"); len(whole) == 0 {
		out = append(out, '0')
	}
	out = append(out, whole...)
	if len(fraction) > 0 {
		out = append(append(out, '.'), fraction...)
	}
	return append(out, rest...), true
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return text[:i], text[i:]
}

func isExponent(text []byte) bool {
	if len(text) < 2 || text[0] != 'e' && text[0] != 'E' {
		return false
	}
	if text = text[1:]; text[0] == '+' || text[0] == '-' {
		text = text[1:]
	}
	digits, rest := cutDigits(text)
	return len(digits) > 0 && len(rest) == 0
}
