// Package jsonout writes the values that Avro and Protobuf share as JSON. Auditors recompute these
// bytes, so they never change. docs/decoders.md has the rules.
package jsonout

import (
	"encoding/base64"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxBytes bounds the JSON of one message.
const MaxBytes = 4 << 20

// The bounds of a decimal, whose conversion takes quadratic time.
const (
	maxDecimalBytes = 512
	maxDecimalScale = 1000
)

// String appends s in quotes, and reports whether it was UTF-8.
func String[S ~string | ~[]byte](dst []byte, s S) ([]byte, bool) {
	dst, err := jsontext.AppendQuote(dst, s)
	return dst, err == nil
}

// Key returns name in quotes, with a colon after it.
func Key(name string) string { return Quoted(name) + ":" }

// Quoted returns a name from a schema as a JSON string.
func Quoted(name string) string {
	quoted, _ := String(nil, name)
	return string(quoted)
}

// Close ends an object or array. Each member was written with a comma after it, and the last comma goes.
func Close(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}

// Bytes appends b as a string of standard, padded base64.
func Bytes(dst, b []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
}

// Float appends the shortest decimal that gives f back at 32 or 64 bits, or null if f is not finite.
func Float(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(dst, "null"...)
	}
	if f == 0 {
		return append(dst, '0') // also for -0, as in a canonical record
	}
	return jsontext.AppendFloat(dst, f, bits)
}

// Decimal appends a big-endian two's complement integer, divided by ten to the power of scale, with
// all its digits. It returns false if the decimal is out of bounds.
func Decimal(dst, unscaled []byte, scale int64) ([]byte, bool) {
	if len(unscaled) > maxDecimalBytes || scale < -maxDecimalScale || scale > maxDecimalScale {
		return dst, false
	}
	var buffer [48]byte
	digits := appendInteger(buffer[:0], unscaled)
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - int(scale)
	switch {
	case scale <= 0 && digits[0] == '0':
		return append(dst, '0'), true
	case scale <= 0:
		return appendZeros(append(dst, digits...), -int(scale)), true
	case whole <= 0:
		return append(appendZeros(append(dst, "0."...), -whole), digits...), true
	}
	return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...), true
}

func appendInteger(dst, b []byte) []byte {
	negative := len(b) > 0 && b[0] >= 0x80
	if len(b) > 8 {
		n := new(big.Int).SetBytes(b)
		if negative {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		return append(dst, n.String()...)
	}
	var n int64
	if negative {
		n = -1
	}
	for _, c := range b {
		n = n<<8 | int64(c)
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// Timestamp appends an instant as an RFC 3339 string in UTC. A year outside 0000-9999 has a sign or
// more digits, so that it is kept but never read as the time of a record.
func Timestamp(dst []byte, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}

// LocalTimestamp appends what a clock in UTC shows at t, without an offset.
func LocalTimestamp(dst []byte, t time.Time) []byte {
	dst = Timestamp(dst, t)
	return append(dst[:len(dst)-len(`Z"`)], '"')
}

// Date appends the day of t in UTC.
func Date(dst []byte, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(dst, '"'), time.DateOnly), '"')
}

// TimeOfDay appends a time of day, given as so many units since midnight. It returns false outside
// 00:00:00 to 24:00:00.
func TimeOfDay(dst []byte, n int64, unit time.Duration) ([]byte, bool) {
	switch day := int64(24 * time.Hour / unit); {
	case n < 0 || n > day:
		return dst, false
	case n == day:
		return append(dst, `"24:00:00"`...), true
	}
	return append(time.Unix(0, n*int64(unit)).UTC().AppendFormat(append(dst, '"'), "15:04:05.999999999"), '"'), true
}
