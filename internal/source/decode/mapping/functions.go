package mapping

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"

	"github.com/itchyny/gojq"
)

// These functions take the place of gojq's, whose results could differ or lose digits.

func comparison(holds func(order int) bool) function {
	return func(m *meter, _ any, args []any) any {
		left, right := args[0], args[1]
		_, isArray := left.([]any)
		if gojq.TypeOf(left) != gojq.TypeOf(right) || isArray && min(size(left), size(right)) == 0 {
			m.scanNumber(left)
			m.scanNumber(right)
		} else {
			m.weigh(left)
			m.weigh(right)
		}
		return m.exceeded == nil && holds(gojq.Compare(left, right))
	}
}

// raised is what error(value) throws. It reaches a catch clause as it is, which tells it apart from
// the text of another error.
type raised struct{ value any }

func (e *raised) Value() any { return e }

func (e *raised) Error() string {
	if s, ok := e.value.(string); ok {
		return s
	}
	return "error: " + gojq.Preview(e.value)
}

func raise(_ *meter, v any, args []any) any {
	if len(args) > 0 {
		v = args[0]
	}
	return &raised{v}
}

// caught gives a catch clause its input. The wording of gojq's and Go's errors can change, so
// programs never see it.
func caught(m *meter, v any, _ []any) any {
	if e, ok := v.(*raised); ok {
		return e.value
	}
	const wording = 32
	m.step(wording + m.widest)
	return "failed"
}

func objectKey(m *meter, v any, _ []any) any {
	if _, ok := v.(string); !ok {
		return fmt.Errorf("an object's key must be a string, and this one is of type %s", gojq.TypeOf(v))
	}
	m.scan(v)
	return v
}

func fromJSON(m *meter, v any, _ []any) any {
	s, ok := v.(string)
	if !ok {
		return fmt.Errorf("fromjson needs a string, and its input is of type %s", gojq.TypeOf(v))
	}
	m.scan(s)
	value, reason := m.parse(s)
	if reason != "" {
		return errors.New("fromjson: " + reason.Explain())
	}
	return value
}

// keepDigits guards tonumber. It turns text that is a JSON number into one with the same digits.
func keepDigits(m *meter, v any, _ []any) any {
	s, ok := v.(string)
	if !ok {
		return v
	}
	m.scan(json.Number(s))
	if s != "" && numberEnd(s, 0) == len(s) {
		return json.Number(s)
	}
	return s
}

var zoneName = regexp.MustCompile(`^(?:[^%]|%[^Z])*%Z`)

const zoneNameRefusal = "strptime cannot read %Z, since the meaning of a zone's name depends on the machine; use %z, or spell the name in the format"

func guardStrptime(m *meter, v any, args []any) any {
	format, _ := args[0].(string)
	if m.step(size(v)+size(format)) && zoneName.MatchString(format) {
		return errors.New(zoneNameRefusal)
	}
	m.makeArray(8)
	return v
}

// whole cuts the fraction off an operand of %. gojq would also clamp it to the machine's int.
func whole(m *meter, v any, _ []any) any {
	m.scan(v)
	if m.exceeded != nil {
		return nil
	}
	if n, ok := v.(json.Number); ok && isInteger(string(n)) {
		return v
	}
	switch v.(type) {
	case float64, json.Number:
		f, _ := gojq.ToFloat64(v)
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return errors.New("% needs finite numbers")
		}
		n, _ := big.NewFloat(f).Int(nil)
		return n
	}
	return v
}

// power is pow for whole exponents. It rounds the exact result once, whereas math.Pow may use
// instructions that only some processors have.
func power(m *meter, _ any, args []any) any {
	const maxExponent = 1100 // Enough for every power of two that a double holds.
	costScalars(m, nil, args)
	if m.exceeded != nil {
		return nil
	}
	base, ok := gojq.ToFloat64(args[0])
	exponent, alsoOK := gojq.ToFloat64(args[1])
	if !ok || !alsoOK || math.IsNaN(base) || math.IsInf(base, 0) || exponent != math.Trunc(exponent) ||
		math.Abs(exponent) > maxExponent || base == 0 && exponent < 0 {
		return fmt.Errorf("pow needs a finite base and a whole exponent from -%d to %[1]d, and cannot divide by zero", maxExponent)
	}
	exact, n := new(big.Rat).SetFloat64(base), big.NewInt(int64(math.Abs(exponent)))
	if !m.step(64 + n.Int64()*int64(exact.Num().BitLen()+exact.Denom().BitLen())) {
		return nil
	}
	above, below := new(big.Int).Exp(exact.Num(), n, nil), new(big.Int).Exp(exact.Denom(), n, nil)
	if exponent < 0 {
		above, below = below, above
	}
	result, _ := exact.SetFrac(above, below).Float64()
	return result
}
