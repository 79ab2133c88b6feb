package export

import (
	"bytes"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
)

// decimalBytes is the length of a decimal of decimalDigits.
const decimalBytes = 16

// orderedGroup is a parquet.Group whose fields keep the order in which they were added.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g *orderedGroup) Fields() []parquet.Field { return g.fields }

func (g *orderedGroup) add(name string, node parquet.Node) {
	g.Group[name], g.fields = node, append(g.fields, parquet.Group{name: node}.Fields()...)
}

func timestampNode() parquet.Node { return parquet.Timestamp(parquet.Microsecond) }

func correctionNode() parquet.Node {
	g := &orderedGroup{Group: parquet.Group{}}
	g.add("entry", parquet.Int(64))
	g.add("time", timestampNode())
	g.add("field", parquet.Optional(parquet.String()))
	g.add("reason", parquet.String())
	g.add("by", parquet.String())
	return g
}

func (c *column) node() parquet.Node {
	switch c.typeOf() {
	case booleanType:
		return parquet.Leaf(parquet.BooleanType)
	case jsonType:
		return parquet.JSON()
	case integerType:
		return parquet.Int(64)
	case doubleType:
		return parquet.Leaf(parquet.DoubleType)
	case decimalType:
		return parquet.Decimal(c.scale, decimalDigits, parquet.FixedLenByteArrayType(decimalBytes))
	default:
		return parquet.String()
	}
}

// rowMaker turns records into rows of its schema.
type rowMaker struct {
	contents
	layout *layout
	schema *parquet.Schema
	places map[string]int // of each field's value in a row
	fields fieldReader
	row    parquet.Row
	// other has the members of the JSON object for the values that fit no column, each after a comma.
	other []byte
}

func newRowMaker(c contents, l *layout) *rowMaker {
	m, g := &rowMaker{contents: c, layout: l, places: map[string]int{}}, &orderedGroup{Group: parquet.Group{}}
	g.add(exportedName(c.profile.StationField), parquet.String())
	g.add(exportedName(c.profile.TimeField), timestampNode())
	if l.nanoseconds {
		g.add(nanosecondName, parquet.Int(32))
	}
	for _, column := range l.sorted() {
		m.places[column.field] = len(g.fields)
		g.add(exportedName(column.field), parquet.Optional(column.node()))
	}
	g.add(otherName, parquet.Optional(parquet.JSON()))
	g.add(excludedName, parquet.Leaf(parquet.BooleanType))
	g.add(correctionsName, parquet.List(correctionNode()))
	m.schema = parquet.NewSchema("record", g)
	return m
}

// make returns the row of a record, which is valid until the next call.
func (m *rowMaker) make(r *sealedRecord) (parquet.Row, error) {
	m.row, m.other = m.row[:0], m.other[:0]
	m.add(textValue(r.station), 0)
	m.add(parquet.Int64Value(r.time.Time().UnixMicro()), 0)
	if m.layout.nanoseconds {
		m.add(parquet.Int32Value(r.time.Nsec%1000), 0)
	}
	for range m.places {
		m.add(parquet.NullValue(), 0)
	}
	if err := m.fields.read(r.text, m.set); err != nil {
		return nil, err
	}
	if len(m.other) == 0 {
		m.add(parquet.NullValue(), 0)
	} else {
		m.other[0] = '{'
		m.add(parquet.ByteArrayValue(append(m.other, '}')), 1)
	}
	m.add(parquet.BooleanValue(len(r.corrections) > 0), 0)
	m.addCorrections(r.corrections)
	return m.row, nil
}

// add appends the value of the next column. Defined is Parquet's definition level: 1 for an optional value that is there.
func (m *rowMaker) add(value parquet.Value, defined int) {
	m.row = append(m.row, value.Level(0, defined, len(m.row)))
}

func (m *rowMaker) set(field string, value jsontext.Value) {
	if m.isKey(field) || value.Kind() == 'n' {
		return
	}
	if place, known := m.places[field]; known {
		if typed, fits := m.layout.value(m.layout.columns[field], value); fits {
			m.row[place] = typed.Level(0, 1, place)
			return
		}
	}
	m.other, _ = jsontext.AppendQuote(append(m.other, ','), field) // A canonical record is valid UTF-8.
	m.other = append(append(m.other, ':'), value...)
}

// addCorrections appends the list, which Parquet stores as one column for each member of correctionNode.
func (m *rowMaker) addCorrections(corrections []correction) {
	first := len(m.row)
	for member, valueOf := range correctionMembers {
		if len(corrections) == 0 {
			m.row = append(m.row, parquet.NullValue().Level(0, 0, first+member))
		}
		for i := range corrections {
			value, defined := valueOf(&corrections[i])
			m.row = append(m.row, value.Level(min(i, 1), defined, first+member))
		}
	}
}

// correctionMembers give each member's value and definition level, which is 1 in a list, and 2 for an optional member that is there.
var correctionMembers = [...]func(*correction) (parquet.Value, int){
	func(c *correction) (parquet.Value, int) { return parquet.Int64Value(c.Entry), 1 },
	func(c *correction) (parquet.Value, int) { return parquet.Int64Value(c.Time.UnixMicro()), 1 },
	func(c *correction) (parquet.Value, int) {
		if c.Field == nil {
			return parquet.NullValue(), 1
		}
		return textValue(*c.Field), 2
	},
	func(c *correction) (parquet.Value, int) { return textValue(c.Reason), 1 },
	func(c *correction) (parquet.Value, int) { return textValue(c.By), 1 },
}

func textValue(text string) parquet.Value { return parquet.ByteArrayValue([]byte(text)) }

// value converts a value that survey has seen in the column, unless the column leaves it out.
func (l *layout) value(c *column, value jsontext.Value) (_ parquet.Value, fits bool) {
	kind := c.typeOf()
	switch kind {
	case textType:
		text, err := jsontext.AppendUnquote(nil, value)
		return parquet.ByteArrayValue(text), err == nil
	case booleanType:
		return parquet.BooleanValue(value.Kind() == 't'), true
	case jsonType:
		return parquet.ByteArrayValue(bytes.Clone(value)), true
	default:
	}
	digits, counts := l.number(value)
	if !counts {
		return parquet.Value{}, false
	}
	switch kind {
	case integerType:
		n, err := strconv.ParseInt(string(digits), 10, 64)
		return parquet.Int64Value(n), err == nil
	case doubleType:
		n, err := strconv.ParseFloat(string(digits), 64)
		return parquet.DoubleValue(n), err == nil
	case decimalType:
		return decimalValue(string(digits), c.scale)
	default:
		return textValue(string(digits)), true
	}
}

// decimalValue returns a plain decimal times ten to the scale, in two's complement.
func decimalValue(digits string, scale int) (_ parquet.Value, fits bool) {
	whole, fraction, _ := strings.Cut(digits, ".")
	n, ok := new(big.Int).SetString(whole+fraction+strings.Repeat("0", scale-len(fraction)), 10)
	if !ok {
		return parquet.Value{}, false
	}
	n.Mod(n, new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes))
	return parquet.FixedLenByteArrayValue(n.FillBytes(make([]byte, decimalBytes))), true
}
