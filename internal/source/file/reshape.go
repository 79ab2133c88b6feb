package file

import (
	"bytes"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
)

// reshaper edits the records of another converter, as the members of a reading from Units on say.
type reshaper struct {
	converter
	edits []edit

	finder       memberFinder
	text, member []byte
}

// edit changes the object at dst[start:].
type edit func(dst []byte, start int) []byte

// reshapedFields returns the fields that a reshaper would read.
func (r *Reading) reshapedFields() []string {
	fields := slices.Concat(r.unitFields(), r.StationWith, slices.Collect(maps.Keys(r.MissingIn)))
	if r.QuantityField != "" || r.ValueField != "" {
		return append(fields, r.QuantityField, r.ValueField)
	}
	return fields
}

func (r *Reading) reshapes() bool { return len(r.reshapedFields()) > 0 }

func newReshaper(r *Reading, inner converter) (*reshaper, error) {
	c := &reshaper{converter: inner}
	var paths pathParser
	for _, field := range r.unitFields() {
		mark := byte('.')
		if slices.ContainsFunc(r.DecimalComma, func(i int) bool { return r.columnPath(i) == field }) {
			mark = ','
		}
		c.edits = append(c.edits, c.stripUnit(paths.parse(field), r.Units[field], mark))
	}
	for _, field := range r.StationWith {
		c.edits = append(c.edits, c.extendStation(paths.parse(r.StationField), paths.parse(field)))
	}
	if r.QuantityField != "" {
		c.edits = append(c.edits, c.spread(paths.parse(r.QuantityField), paths.parse(r.ValueField)))
	}
	for field, markers := range r.MissingIn {
		c.edits = append(c.edits, c.markMissing(paths.parse(field), markers))
	}
	return c, paths.err
}

func (c *reshaper) convert(dst, text []byte) ([]byte, record.Reason) {
	start := len(dst)
	dst, reason := c.converter.convert(dst, text)
	if reason == "" && len(dst) > start && utf8.Valid(dst[start:]) {
		for _, edit := range c.edits {
			dst = edit(dst, start)
		}
	}
	return dst, reason
}

// read finds a member, and sets c.text to its text.
func (c *reshaper) read(object []byte, path profile.Path) member {
	m := c.finder.find(object, path)
	c.text = m.appendText(c.text[:0], object)
	return m
}

func withoutUnit(text []byte, unit string) []byte {
	return bytes.TrimSpace(bytes.TrimSuffix(text, []byte(unit)))
}

func (c *reshaper) stripUnit(path profile.Path, unit string, mark byte) edit {
	return func(dst []byte, start int) []byte {
		m := c.read(dst[start:], path)
		if number, ok := appendQuantity(c.member[:0], withoutUnit(c.text, unit), mark); ok && bytes.HasSuffix(c.text, []byte(unit)) {
			c.member = number
			return m.set(dst, start, number)
		}
		return dst
	}
}

func (c *reshaper) extendStation(station, with profile.Path) edit {
	return func(dst []byte, start int) []byte {
		m, added := c.read(dst[start:], station), c.finder.find(dst[start:], with)
		if len(c.text) == 0 || added.broken || added.isBlank(dst[start:]) {
			return dst
		}
		c.text = added.appendText(append(c.text, '/'), dst[start:])
		c.member = appendString(c.member[:0], c.text)
		return m.set(dst, start, c.member)
	}
}

// spread moves a record's value into the field that its quantity names.
func (c *reshaper) spread(quantity, value profile.Path) edit {
	return func(dst []byte, start int) []byte {
		c.read(dst[start:], quantity)
		moved := c.finder.find(dst[start:], value)
		if len(c.text) == 0 || moved.broken || moved.absent != nil {
			return dst
		}
		c.member = append(c.member[:0], dst[start:][moved.start:moved.end]...)
		dst = moved.remove(dst, start)
		dst = c.finder.find(dst[start:], quantity).remove(dst, start)
		// The member is added even if its key is taken. That makes a reject, where replacing would lose a value.
		inside := bytes.IndexByte(dst[start:], '{') + 1
		alone := bytes.HasPrefix(bytes.TrimSpace(dst[start+inside:]), []byte("}"))
		return member{start: inside, end: inside, absent: profile.Path{string(c.text)}, alone: alone}.set(dst, start, c.member)
	}
}

// markMissing keeps a marker's digits in the record, so that the sealed data shows what was left out.
func (c *reshaper) markMissing(path profile.Path, markers []float64) edit {
	return func(dst []byte, start int) []byte {
		m := c.read(dst[start:], path)
		if number, ok := detect.ParseNumber(c.text); ok && slices.Contains(markers, number) {
			c.member = append(append(append(c.member[:0], `"`+detect.MissingPrefix...), c.text...), '"')
			return m.set(dst, start, c.member)
		}
		return dst
	}
}
