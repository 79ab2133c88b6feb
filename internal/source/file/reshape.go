package file

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// reshaper takes units off the values of another converter's records, and then moves a record's value
// into the field that its quantity names.
type reshaper struct {
	converter
	units           []unitField
	quantity, value profile.Path

	finder       memberFinder
	text, member []byte
}

type unitField struct {
	path profile.Path
	unit string
	mark byte
}

func (r *Reading) reshapes() bool { return len(r.Units) > 0 || r.QuantityField != "" }

func newReshaper(r *Reading, inner converter) (*reshaper, error) {
	c := &reshaper{converter: inner}
	var errs []error
	parse := func(field string) profile.Path {
		path, err := profile.ParsePath(field)
		errs = append(errs, err)
		return path
	}
	for _, field := range slices.Sorted(maps.Keys(r.Units)) {
		u := unitField{parse(field), r.Units[field], '.'}
		if slices.ContainsFunc(r.DecimalComma, func(i int) bool { return r.columnPath(i) == field }) {
			u.mark = ','
		}
		c.units = append(c.units, u)
	}
	if r.QuantityField != "" {
		c.quantity, c.value = parse(r.QuantityField), parse(r.ValueField)
	}
	return c, errors.Join(errs...)
}

func withoutUnit(text []byte, unit string) []byte {
	return bytes.TrimSpace(bytes.TrimSuffix(text, []byte(unit)))
}

func (c *reshaper) convert(dst, text []byte) ([]byte, record.Reason) {
	start := len(dst)
	dst, reason := c.converter.convert(dst, text)
	if reason != "" || len(dst) == start {
		return dst, reason
	}
	for _, u := range c.units {
		m := c.finder.find(dst[start:], u.path)
		if c.text = m.appendText(c.text[:0], dst[start:]); !bytes.HasSuffix(c.text, []byte(u.unit)) {
			continue
		}
		var isNumber bool
		if c.member, isNumber = appendQuantity(c.member[:0], withoutUnit(c.text, u.unit), u.mark); isNumber {
			dst = m.set(dst, start, c.member)
		}
	}
	if c.quantity == nil {
		return dst, ""
	}
	c.text = c.finder.find(dst[start:], c.quantity).appendText(c.text[:0], dst[start:])
	value := c.finder.find(dst[start:], c.value)
	if len(c.text) == 0 || value.broken || value.absent != nil || !utf8.Valid(dst[start:]) {
		return dst, ""
	}
	c.member = append(c.member[:0], dst[start:][value.start:value.end]...)
	dst = value.remove(dst, start)
	dst = c.finder.find(dst[start:], c.quantity).remove(dst, start)
	// The member is added even if its key is taken. That makes a reject, where replacing would lose a value.
	inside := bytes.IndexByte(dst[start:], '{') + 1
	alone := bytes.HasPrefix(bytes.TrimSpace(dst[start+inside:]), []byte("}"))
	return member{start: inside, end: inside, absent: profile.Path{string(c.text)}, alone: alone}.set(dst, start, c.member), ""
}

// chooseQuantity applies --quantity-field and --value-field.
func (s *sniffer) chooseQuantity(fields *detect.Fields) error {
	o := &s.options
	if o.QuantityField == "" {
		return nil
	}
	quantity := find(fields, o.QuantityField)
	if quantity == nil {
		return fault.Usagef("--quantity-field %q names no field of its first records", o.QuantityField)
	}
	value := find(fields, o.ValueField)
	if o.ValueField == "" {
		value = fields.ValueBeside(quantity)
	}
	switch taken := s.reading.ownFields(); {
	case value == nil && o.ValueField != "":
		return fault.Usagef("--value-field %q names no field of its first records", o.ValueField)
	case value == nil:
		var ways []doubt.Way
		for _, f := range fields.Numeric(quantity) {
			ways = append(ways, fieldWay("take each quantity's value from", "value-field", f))
		}
		return doubt.Refuse(ways, "no one field was found that holds the value of the quantity in %q; name it with --value-field", quantity.Name)
	case value == quantity || slices.Contains(taken, value.Name) || slices.Contains(taken, quantity.Name):
		return fault.Usagef("--quantity-field %q and --value-field %q must be two fields other than the station and the time", quantity.Name, value.Name)
	}
	s.reading.QuantityField, s.reading.ValueField = quantity.Name, value.Name
	return nil
}

// chooseUnits applies --strip-unit. A field's unit is that of its first value that has one.
func (s *sniffer) chooseUnits(ctx context.Context, fields *detect.Fields) error {
	wanted, units := map[string]profile.Path{}, map[string]string{}
	for _, name := range fields.Resolve(s.options.StripUnit) {
		f := fields.Named(name)
		if f == nil || slices.Contains(s.reading.ownFields(), name) {
			return fault.Usagef("--strip-unit %q names no measured field of its first records", name)
		}
		wanted[name] = f.Path
	}
	if len(wanted) == 0 {
		return nil
	}
	var finder memberFinder
	raw := s.reading
	raw.TimeParts, raw.QuantityField = nil, ""
	err := s.file.eachRecord(ctx, &raw, func() bool { return len(wanted) > 0 }, func(_ int64, object []byte, _ record.Reason) {
		for name, path := range wanted {
			if _, unit := detect.SplitUnit(finder.find(object, path).appendText(nil, object)); unit != nil {
				units[name] = string(bytes.ToValidUTF8(unit, []byte("\ufffd")))
				delete(wanted, name)
			}
		}
	})
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		s.noticef("No value of %q carries a unit, so --strip-unit does nothing to it.", name)
	}
	s.reading.Units = units
	return err
}
