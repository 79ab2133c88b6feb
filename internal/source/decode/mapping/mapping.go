// Package mapping runs jq programs that turn a message into records. docs/mapping.md is its manual.
//
// An audit runs a program again years later and on another machine, so every result, and every
// refusal to go on, is a function of the program and the message. gojq parses and runs a program.
// In between, rewrite.go admits only the functions in builtins.go and prelude.jq, and puts a charge
// to the meter before each operation whose cost depends on its operands.
package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/itchyny/gojq"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Input is one decoded value, and the message that it came in.
type Input struct {
	Value           []byte // JSON
	Key             []byte // JSON, or nil for null
	Headers         []Header
	Topic           string
	TimestampMillis int64 // -1 for none
	// Spent, if set, carries the work on a message from one of its values to the next, so that they share the bounds.
	Spent *Spent
}

// Spent is the work that runs have been charged for.
type Spent struct{ steps, memory int64 }

// Header is a Kafka header. Of several with one key, a program sees the last.
type Header struct {
	Key   string
	Value []byte
}

// Program is a compiled mapping. It is safe for concurrent use.
type Program struct {
	query     *gojq.Query // rewritten
	variables []string    // those of the message that the program uses
	patterns  []*pattern
	shortcut  shortcut // nil unless the program is that simple
	machines  sync.Pool
}

// machine runs a Program for one goroutine at a time. Its code is bound to its meter.
type machine struct {
	meter
	code      *gojq.Code
	variables []any
	writer    writer
	row       row
}

// Uses reports whether the program reads "$key", "$headers", "$topic" or "$timestamp". The dollar
// sign may be left out.
func (p *Program) Uses(variable string) bool {
	return slices.Contains(p.variables, "$"+strings.TrimPrefix(variable, "$"))
}

// Run calls yield with each output as JSON, which is valid until yield returns. If the Reason is not
// empty, the outputs so far are void, and the error explains it to people. The error's text is no
// part of the format. A program that gives no output has not failed.
func (p *Program) Run(in Input, yield func(record []byte)) (record.Reason, error) {
	m, ok := p.machines.Get().(*machine)
	if !ok {
		var err error
		if m, err = p.newMachine(); err != nil {
			panic(err) // Compile has made a machine from the same query.
		}
	}
	defer p.machines.Put(m)
	if p.shortcut != nil && in.Spent == nil && m.row.read(in.Value) {
		p.shortcut(&m.row)
		m.writer.out = m.row.appendTo(m.writer.out[:0])
		yield(m.writer.out)
		return "", nil
	}
	return m.run(p, &in, yield)
}

func (p *Program) newMachine() (*machine, error) {
	m := &machine{meter: meter{patterns: p.patterns}}
	options := []gojq.CompilerOption{gojq.WithVariables(p.variables)}
	for s, b := range builtins {
		if b.call == nil {
			continue
		}
		options = append(options, gojq.WithFunction(ownName(s.name), s.arity, s.arity, func(v any, args []any) any {
			result := b.call(&m.meter, v, args)
			if m.exceeded != nil {
				return m.exceeded
			}
			return result
		}))
	}
	var err error
	m.code, err = gojq.Compile(p.query, options...)
	return m, err
}

func (m *machine) run(p *Program, in *Input, yield func([]byte)) (record.Reason, error) {
	m.reset()
	defer m.release()
	if spent := in.Spent; spent != nil {
		m.steps, m.memory = spent.steps, spent.memory
		defer func() { *spent = Spent{m.steps, m.memory} }()
	}
	value, reason := m.parse(string(in.Value))
	if reason != "" {
		return m.refuse("value", reason)
	}
	for _, name := range p.variables {
		v, reason := m.variable(name, in)
		if reason != "" {
			return m.refuse(name[1:], reason)
		}
		m.variables = append(m.variables, v)
	}
	outputs := m.code.RunWithContext(&m.meter, value, m.variables...)
	for count, room := 0, maxOutputBytes; ; count++ {
		v, ok := next(outputs)
		switch err, failed := v.(error); {
		case m.exceeded != nil:
			return record.MappingLimit, m.exceeded
		case !ok:
			return "", nil
		case failed:
			return record.MappingFailed, errors.New(text.Safe(clip(err.Error())))
		case count == maxRecords:
			return record.MappingLimit, errRecords
		}
		out, err := m.writer.write(v, room)
		if err != nil {
			return reasonFor(err), err
		}
		room -= len(out)
		yield(out)
	}
}

// next makes a panic in gojq fail one message, which would otherwise stop its partition for good.
func next(outputs gojq.Iter) (v any, ok bool) {
	defer func() {
		if cause := recover(); cause != nil {
			v, ok = fmt.Errorf("%w: %v", errPanic, cause), true
		}
	}()
	return outputs.Next()
}

var errPanic = errors.New("the jq library failed")

func (m *machine) release() {
	clear(m.variables)
	m.variables = m.variables[:0]
	if cap(m.writer.out) > record.MaxBytes {
		m.writer = writer{}
	}
}

func (m *machine) refuse(part string, reason record.Reason) (record.Reason, error) {
	if m.exceeded != nil {
		return record.MappingLimit, m.exceeded
	}
	return reason, fmt.Errorf("the message's %s cannot be read: %s", part, reason.Explain())
}

// messageVariables are the variables that every program may use.
var messageVariables = []string{"$key", "$headers", "$topic", "$timestamp"}

func (m *machine) variable(name string, in *Input) (any, record.Reason) {
	switch {
	case name == "$key" && in.Key != nil:
		return m.parse(string(in.Key))
	case name == "$headers":
		headers := make(map[string]any, len(in.Headers))
		m.makeObject(int64(len(in.Headers)))
		for _, h := range in.Headers {
			m.makeString(int64(len(h.Key) + len(h.Value)))
			headers[h.Key] = string(h.Value)
		}
		return headers, ""
	case name == "$topic":
		return in.Topic, ""
	case name == "$timestamp" && in.TimestampMillis != -1:
		t := time.UnixMilli(in.TimestampMillis).UTC()
		if t.Year() < 1 || t.Year() > 9998 {
			return nil, record.YearRange
		}
		return t.Format(time.RFC3339Nano), ""
	}
	return nil, ""
}

func reasonFor(err error) record.Reason {
	if errors.As(err, new(limitError)) {
		return record.MappingLimit
	}
	return record.MappingFailed
}

// clip shortens an explanation, which a program can make as long as it likes.
func clip(s string) string {
	const longest = 400
	if len(s) <= longest {
		return s
	}
	return strings.ToValidUTF8(s[:longest], "") + "…"
}
