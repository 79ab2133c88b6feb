package mapping

import (
	"encoding/json"
	"math/big"
	"math/bits"
	"strings"
	"time"
)

// These bounds, and the charges against them, decide which messages are rejects. They are part of
// the format, and testdata/costs.txt pins them.
const (
	maxSteps       = 5_000_000
	maxMemory      = 128 << 20 // of all that a run makes, whether or not it keeps it
	maxValueDepth  = 256       // of a value that is compared or walked
	maxDigits      = 1000      // of a number that is computed with
	maxRecords     = 10_000
	maxOutputBytes = 16 << 20
)

// These prices are fixed numbers, near to the real sizes on a 64-bit machine.
const (
	bytesPerStep   = 16
	elementBytes   = 32
	memberBytes    = 64
	objectBytes    = 256
	recursionBytes = 1024 // for what a function that calls itself leaves on gojq's stacks
)

// plainDigits is the most characters that a 64-bit integer has.
const plainDigits = 20

// limitError says which bound a run has met.
type limitError string

func (e limitError) Error() string { return string(e) }

const (
	errSteps       limitError = "the mapping took over 5,000,000 steps"
	errMemory      limitError = "the mapping made over 128 MiB of values"
	errDepth       limitError = "the mapping worked on a value that is nested over 256 deep"
	errDigits      limitError = "the mapping computed with a number of too many digits"
	errRecords     limitError = "the mapping gave over 10,000 records"
	errOutput      limitError = "the mapping gave over 16 MiB of records"
	errOutputDepth limitError = "the mapping gave a record that is nested over 64 deep"
)

// meter counts the steps and memory of a run. It is also the run's context: gojq calls Done before
// each instruction, and ends without running any catch clause once the channel is closed.
type meter struct {
	steps, memory int64
	// widest is the most steps that it takes to look through one string or object of this run. gojq
	// does that to an operand when it words an error.
	widest   int64
	exceeded error
	patterns []*pattern
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done counts one instruction.
func (m *meter) Done() <-chan struct{} {
	if m.step(1) {
		return nil
	}
	return closed
}

// Err returns the bound that was met.
func (m *meter) Err() error { return m.exceeded }

// Deadline reports that there is none.
func (*meter) Deadline() (time.Time, bool) { return time.Time{}, false }

// Value returns nil.
func (*meter) Value(any) any { return nil }

func (m *meter) reset() { *m = meter{patterns: m.patterns} }

func (m *meter) stop(bound error) {
	if m.exceeded == nil {
		m.exceeded = bound
	}
}

// step charges n steps. Like the other charges, it reports whether the run may go on.
func (m *meter) step(n int64) bool {
	if m.steps += n; m.steps > maxSteps {
		m.stop(errSteps)
	}
	return m.exceeded == nil
}

func (m *meter) allocate(bytes int64) bool {
	if m.memory += bytes; m.memory > maxMemory {
		m.stop(errMemory)
	}
	return m.exceeded == nil
}

func (m *meter) makeString(bytes int64) {
	m.widest = max(m.widest, bytes/bytesPerStep)
	m.allocate(bytes)
}

func (m *meter) makeArray(elements int64) bool { return m.allocate(times(elements, elementBytes)) }

func (m *meter) makeObject(members int64) bool {
	m.widest = max(m.widest, sorting(members))
	return m.allocate(objectBytes + times(members, memberBytes))
}

// scan charges for reading a string or number, and returns the steps. Other values cost nothing.
func (m *meter) scan(v any) (steps int64) {
	switch v := v.(type) {
	case string:
		steps = size(v) / bytesPerStep
	case json.Number:
		if len(v) > plainDigits || strings.ContainsAny(string(v), "eE") {
			steps = m.longNumber(int64(len(v)))
		}
	case *big.Int:
		// What fits 64 bits is free, since it is an int on some machines and not on others.
		if v.BitLen() > 64 {
			steps = m.longNumber(int64(v.BitLen()) * 3 / 10)
		}
	}
	m.step(steps)
	return steps
}

func (m *meter) longNumber(digits int64) (steps int64) {
	if digits > maxDigits {
		m.stop(errDigits)
	}
	return 64 + digits
}

// weigh charges for reading all of v, and returns the steps. What v holds twice counts twice.
func (m *meter) weigh(v any) (steps int64) {
	before := m.steps
	m.walk(v, 0)
	return m.steps - before
}

func (m *meter) walk(v any, depth int) bool {
	if depth > maxValueDepth {
		m.stop(errDepth)
	}
	if !m.step(1) {
		return false
	}
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			if !m.walk(element, depth+1) {
				return false
			}
		}
	case map[string]any:
		m.step(sorting(int64(len(v))))
		for key, member := range v {
			if !m.step(int64(len(key))/bytesPerStep) || !m.walk(member, depth+1) {
				return false
			}
		}
	default:
		m.scan(v)
	}
	return m.exceeded == nil
}

// size returns the bytes of a string, the elements of an array or the members of an object.
func size(v any) int64 {
	switch v := v.(type) {
	case string:
		return int64(len(v))
	case []any:
		return int64(len(v))
	case map[string]any:
		return int64(len(v))
	}
	return 0
}

// times multiplies two counts. A product far past every bound is cut, so that sums cannot overflow.
func times(a, b int64) int64 {
	const plenty = 1 << 40
	if a != 0 && b > plenty/a {
		return plenty
	}
	return a * b
}

func log2(n int64) int64 { return int64(bits.Len64(uint64(n))) }

// sorting returns the steps that it takes to sort n keys.
func sorting(n int64) int64 { return times(n, log2(n)) }
