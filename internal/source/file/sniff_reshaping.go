package file

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// chooseReshaping applies the flags that change a record's fields.
func (s *sniffer) chooseReshaping(ctx context.Context, fields *detect.Fields) error {
	with, err := flagged(fields, "station-with", s.options.StationWith...)
	s.reading.StationWith = detect.Names(with)
	if err = cmp.Or(err, s.chooseMarkers(fields), s.chooseQuantity(fields), s.chooseUnits(ctx, fields)); err != nil {
		return err
	}
	if slices.ContainsFunc(s.reading.reshapedFields(), s.reading.isOwn) || len(with) > maxStationWith {
		return fault.Usagef("--quantity-field, --value-field, --strip-unit, --missing-in and --station-with take fields other than the station and the time, and the last takes up to %d", maxStationWith)
	}
	return nil
}

// chooseMarkers applies --missing-in. The field may be one that only --quantity-field makes, or that only other files have.
func (s *sniffer) chooseMarkers(fields *detect.Fields) error {
	s.reading.MissingIn = map[string][]float64{}
	for _, pair := range s.options.MissingIn {
		at := strings.LastIndexByte(pair, '=')
		name := fields.Resolve([]string{pair[:max(at, 0)]})[0]
		marker, isNumber := detect.ParseNumber([]byte(pair[at+1:]))
		if _, err := profile.ParsePath(name); err != nil || !isNumber {
			return fault.Usagef("--missing-in %q: give a field and a number, as in wave=99, and in double quotes if the name has a comma", pair)
		}
		s.reading.MissingIn[name] = append(s.reading.MissingIn[name], marker)
	}
	return nil
}

// chooseQuantity applies --quantity-field and --value-field.
func (s *sniffer) chooseQuantity(fields *detect.Fields) error {
	if s.options.QuantityField == "" {
		return nil
	}
	quantity, err := flagged(fields, "quantity-field", s.options.QuantityField)
	if err != nil {
		return err
	}
	values := fields.ValuesBeside(quantity[0])
	if s.options.ValueField != "" {
		if values, err = flagged(fields, "value-field", s.options.ValueField); err != nil {
			return err
		}
	}
	if len(values) != 1 || values[0] == quantity[0] {
		return doubt.Refuse(detect.FieldWays("take each quantity's value from", "value-field", fields.ValuesBeside(quantity[0])...),
			"no one field was found that holds the value of the quantity in %q; name it with --value-field", quantity[0].Name)
	}
	s.reading.QuantityField, s.reading.ValueField = quantity[0].Name, values[0].Name
	return nil
}

// chooseUnits applies --strip-unit. A field's unit is that of its first value that has one.
func (s *sniffer) chooseUnits(ctx context.Context, fields *detect.Fields) error {
	wanted, err := flagged(fields, "strip-unit", s.options.StripUnit...)
	if len(wanted) == 0 {
		return err
	}
	units := map[string]string{}
	var finder memberFinder
	raw := s.reading
	raw.TimeParts, raw.QuantityField, raw.MissingIn = nil, "", nil
	err = s.file.eachRecord(ctx, &raw, func() bool { return len(wanted) > 0 }, func(_ int64, object []byte, _ record.Reason) {
		wanted = slices.DeleteFunc(wanted, func(f *detect.Field) bool {
			_, unit := detect.SplitUnit(finder.find(object, f.Path).appendText(nil, object))
			if unit != nil {
				units[f.Name] = string(bytes.ToValidUTF8(unit, []byte("\ufffd")))
			}
			return unit != nil
		})
	})
	for _, f := range wanted {
		s.noticef("No value of %q carries a unit, so --strip-unit does nothing to it.", f.Name)
	}
	s.reading.Units = units
	return err
}
