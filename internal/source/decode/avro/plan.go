package avro

import (
	"fmt"
	"strings"
	"time"

	"github.com/twmb/avro"

	"github.com/epochseal/epochseal/internal/source/decode/jsonout"
)

// kind is how a value is encoded.
type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBytes
	kindFixed
	kindEnum
	kindRecord
	kindArray
	kindMap
	kindUnion
)

var primitives = map[string]kind{
	"null": kindNull, "boolean": kindBoolean, "int": kindInt, "long": kindLong,
	"float": kindFloat, "double": kindDouble, "string": kindString, "bytes": kindBytes,
}

// meaning is what an integer or a run of bytes stands for.
type meaning uint8

const (
	plain meaning = iota
	date
	timeOfDay
	timestamp
	localTimestamp
	decimal
	bigDecimal
	uuidBytes
	duration
)

var times = map[string]node{
	"date":                   {kind: kindInt, meaning: date},
	"time-millis":            {kind: kindInt, meaning: timeOfDay, unit: time.Millisecond},
	"time-micros":            {kind: kindLong, meaning: timeOfDay, unit: time.Microsecond},
	"timestamp-millis":       {kind: kindLong, meaning: timestamp, unit: time.Millisecond},
	"timestamp-micros":       {kind: kindLong, meaning: timestamp, unit: time.Microsecond},
	"timestamp-nanos":        {kind: kindLong, meaning: timestamp, unit: time.Nanosecond},
	"local-timestamp-millis": {kind: kindLong, meaning: localTimestamp, unit: time.Millisecond},
	"local-timestamp-micros": {kind: kindLong, meaning: localTimestamp, unit: time.Microsecond},
	"local-timestamp-nanos":  {kind: kindLong, meaning: localTimestamp, unit: time.Nanosecond},
}

// node says how to read one type. The nodes of a recursive type form a cycle.
type node struct {
	kind     kind
	meaning  meaning
	unit     time.Duration // of a time
	size     int64         // of a fixed
	scale    int64         // of a decimal
	names    []string      // as JSON: an enum's symbols, or a record's keys
	children []*node       // a record's fields, a union's branches, or the one type in an array or map
}

// planner holds the types that have been defined, by their full names.
type planner map[string]*node

func (p planner) plan(s *avro.SchemaNode, namespace string) (*node, error) {
	n := &node{}
	if k, ok := primitives[s.Type]; ok {
		n.kind = k
		n.interpret(s.Props)
		return n, nil
	}
	var children []*avro.SchemaNode
	switch {
	case s.Type == "record" || s.Type == "error":
		n.kind, namespace = kindRecord, p.define(s, n)
		for i := range s.Fields {
			n.names = append(n.names, jsonout.Key(s.Fields[i].Name))
			children = append(children, &s.Fields[i].Type)
		}
	case s.Type == "enum":
		n.kind = kindEnum
		p.define(s, n)
		for _, symbol := range s.Symbols {
			n.names = append(n.names, jsonout.Quoted(symbol))
		}
	case s.Type == "fixed":
		n.kind, n.size = kindFixed, int64(s.Size)
		p.define(s, n)
		n.interpret(s.Props)
	case s.Type == "array" && s.Items != nil:
		n.kind, children = kindArray, append(children, s.Items)
	case s.Type == "map" && s.Values != nil:
		n.kind, children = kindMap, append(children, s.Values)
	case s.Type == "union" && s.Branches != nil:
		n.kind = kindUnion
		for i := range s.Branches {
			children = append(children, &s.Branches[i])
		}
	default:
		return p.lookUp(s.Type, namespace)
	}
	for _, child := range children {
		planned, err := p.plan(child, namespace)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, planned)
	}
	return n, nil
}

// define notes a named type, and returns its namespace.
func (p planner) define(s *avro.SchemaNode, n *node) string {
	name := fullName(s.Name, s.Namespace)
	p[name] = n
	return name[:strings.LastIndexByte(name, '.')]
}

func (p planner) lookUp(name, namespace string) (*node, error) {
	for _, space := range []string{namespace, ""} {
		if n, ok := p[fullName(name, space)]; ok {
			return n, nil
		}
	}
	return nil, fmt.Errorf("the type %q is used before it is defined", name)
}

// fullName always has a dot, which comes first if there is no namespace.
func fullName(name, namespace string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// interpret applies a logical type. As the specification asks, one that is unknown or does not fit is ignored.
func (n *node) interpret(attributes map[string]any) {
	logical, _ := attributes[logicalKey].(string)
	if t, ok := times[logical]; ok && t.kind == n.kind {
		*n = t
		return
	}
	switch {
	case logical == "decimal" && (n.kind == kindBytes || n.kind == kindFixed):
		precision, _ := attributes["precision"].(int64)
		scale, whole := attributes["scale"].(int64)
		if precision > 0 && (whole || attributes["scale"] == nil) && scale >= 0 && scale <= precision {
			n.meaning, n.scale = decimal, scale
		}
	case logical == "big-decimal" && n.kind == kindBytes:
		n.meaning = bigDecimal
	case logical == "uuid" && n.size == 16:
		n.meaning = uuidBytes
	case logical == "duration" && n.size == 12:
		n.meaning = duration
	}
}
