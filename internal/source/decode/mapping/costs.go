package mapping

import (
	"math"
	"strings"

	"github.com/itchyny/gojq"
)

// Each function here charges, before gojq does the work, for the most that the work can take.

func costScalars(m *meter, v any, args []any) {
	m.scan(v)
	for _, arg := range args {
		m.scan(arg)
	}
}

// costMembers is for listing the elements of an array, or the members of an object in order.
func costMembers(m *meter, v any, _ []any) {
	switch v := v.(type) {
	case []any:
		m.makeArray(size(v))
	case map[string]any:
		m.makeArray(size(v))
		m.step(sorting(size(v)) + times(keySteps(v), log2(size(v))))
	}
}

// keySteps returns the steps that it takes to read the keys of an object.
func keySteps(object map[string]any) (steps int64) {
	for key := range object {
		steps += int64(len(key)) / bytesPerStep
	}
	return steps
}

// copyObject charges for copying the members of an object into a new one.
func (m *meter) copyObject(object map[string]any, more int64) bool {
	return m.makeObject(size(object)+more) && m.step(keySteps(object))
}

func costCharacters(m *meter, v any, _ []any) { m.makeArray(size(v)) }

func costSplit(m *meter, v any, args []any) {
	costScalars(m, v, args)
	s, _ := v.(string)
	separator, _ := args[0].(string)
	m.makeArray(2 * int64(strings.Count(s, separator)+1))
}

func costRecase(m *meter, v any, _ []any) {
	m.scan(v)
	m.makeString(3 * size(v)) // An invalid byte becomes U+FFFD.
}

func costToString(m *meter, v any, args []any) {
	if _, ok := v.(string); !ok {
		costText(m, v, args)
	}
}

func costText(m *meter, v any, args []any) {
	const textPerStep = 8*bytesPerStep + 32 // No escape has over 8 bytes, and no plain number over 32.
	m.makeString(times(m.weigh(v), textPerStep))
	costScalars(m, nil, args)
}

func costJoin(m *meter, v any, args []any) {
	const textPerStep = bytesPerStep + 32
	m.makeString(times(m.weigh(v), textPerStep) + times(size(v), size(args[0])))
}

func costSum(m *meter, v any, _ []any) {
	costMembers(m, v, nil)
	var bytes, members int64
	each(v, func(term any) {
		m.step(1)
		m.scan(term)
		switch term := term.(type) {
		case string:
			bytes += size(term)
		case []any:
			m.makeArray(size(term))
		case map[string]any:
			members += size(term)
			if m.step(size(term)) {
				m.step(keySteps(term))
			}
		}
	})
	m.makeString(bytes)
	m.makeObject(members)
}

// each calls f with the elements of an array, or with the members of an object in any order.
func each(v any, f func(any)) {
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			f(element)
		}
	case map[string]any:
		for _, member := range v {
			f(member)
		}
	}
}

func costFlatten(m *meter, v any, args []any) {
	m.makeArray(m.weigh(v))
	costScalars(m, nil, args)
}

func costTranspose(m *meter, v any, _ []any) {
	var longest int64
	each(v, func(row any) { longest = max(longest, size(row)) })
	m.makeArray(times(size(v)+1, longest+1))
}

// sortKeys returns what a function compares: its input, or else the keys that it is given.
func sortKeys(v any, args []any) any {
	if len(args) > 0 {
		return args[0]
	}
	return v
}

func costSort(m *meter, v any, args []any) {
	m.step(times(m.weigh(sortKeys(v, args)), log2(size(v))))
	m.makeArray(3 * size(v))
}

// costExtreme is for comparing one key with all others. It may be the heaviest.
func costExtreme(m *meter, v any, args []any) {
	var heaviest int64
	each(sortKeys(v, args), func(key any) { heaviest = max(heaviest, m.weigh(key)) })
	m.step(times(heaviest, size(v)))
}

func costSearch(m *meter, v any, args []any) {
	m.step(times(m.weigh(v), m.weigh(args[0])))
	m.makeArray(size(v) + size(args[0]))
}

// index charges for v[key].
func (m *meter) index(v, key any) {
	m.scan(v)
	switch key := key.(type) {
	case []any:
		costSearch(m, v, []any{key})
	case map[string]any:
		m.weigh(key)
	default:
		m.scan(key)
	}
}

func costGetPath(m *meter, v any, args []any) {
	path, _ := args[0].([]any)
	m.step(size(path))
	for i, key := range path {
		child, ok := plainChild(v, key)
		if !ok {
			// A slice or a search leads to a value that is no heavier than v.
			m.step(times(m.weigh(v), m.weigh(path[i:])))
			m.makeArray(size(v))
			return
		}
		m.scan(key)
		v = child
	}
}

func costRange(m *meter, _ any, args []any) {
	for _, arg := range args {
		// Each value of the range would pay for these digits again.
		if m.scan(arg) > 0 && gojq.TypeOf(arg) == "number" {
			m.stop(errDigits)
		}
	}
}

func costTime(m *meter, v any, args []any) {
	const textPerByte = 256 // A directive of six bytes can be padded to 1,024.
	m.weigh(v)
	m.makeArray(8)
	for _, format := range args {
		m.makeString(times(size(format), textPerByte))
	}
}

func costAdd(m *meter, _ any, args []any) {
	left, right := args[0], args[1]
	if left == nil || right == nil {
		costScalars(m, nil, args)
		return
	}
	switch left := left.(type) {
	case string:
		m.makeString(size(left) + size(right))
		m.scanNumber(right)
	case []any:
		m.makeArray(size(left) + size(right))
		m.scanNumber(right)
	case map[string]any:
		other, _ := right.(map[string]any)
		m.copyObject(left, size(other))
		m.step(keySteps(other))
		m.scanNumber(right)
	default:
		costScalars(m, nil, args)
	}
}

// scanNumber charges for an operand that gojq parses if it is a number, even if it then fails.
func (m *meter) scanNumber(v any) {
	if _, ok := v.(string); !ok {
		m.scan(v)
	}
}

func costSubtract(m *meter, _ any, args []any) {
	if _, ok := args[0].([]any); ok {
		costSearch(m, args[0], args[1:])
	}
	costScalars(m, nil, args)
}

func costMultiply(m *meter, _ any, args []any) {
	costScalars(m, nil, args)
	if m.exceeded != nil {
		return
	}
	m.merge(args[0], args[1], 0)
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			if count, _ := gojq.ToFloat64(args[1-i]); count > 0 {
				m.makeString(times(size(s), int64(math.Min(count, maxMemory+1))))
			}
		}
	}
}

// merge charges for the recursive merge of two objects.
func (m *meter) merge(a, b any, depth int) {
	left, ok := a.(map[string]any)
	right, alsoOK := b.(map[string]any)
	if !ok || !alsoOK {
		return
	}
	if depth > maxValueDepth {
		m.stop(errDepth)
	}
	if m.copyObject(left, size(right)) && m.step(keySteps(right)) {
		for key, member := range right {
			m.merge(left[key], member, depth+1)
		}
	}
}

func costDivide(m *meter, _ any, args []any) {
	if _, ok := args[0].(string); ok {
		costSplit(m, args[0], args[1:])
		return
	}
	costScalars(m, nil, args)
}
