package file

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// Options holds the user's settings for reading files. Empty fields are detected.
type Options struct {
	Station     string // for records that have none
	TimeFormat  string
	TimeColumns []string // the columns that together hold the time
	Separator   string
	Decimal     string
	Encoding    string
	Columns     []string // names for a table that has no header
	Records     string   // the path of the array in a JSON document, or "." for the document itself

	// StationByFile takes the name of each file or sheet in place of Station.
	StationByFile bool
	StationWith   []string // the fields whose values are added to each record's station
	WholeRows     bool     // a table's row that lacks cells is a reject
	MissingIn     []string // FIELD=NUMBER, for markers that hold in one field only

	HeaderLine int64  // the line that names a table's columns
	ZoneField  string // the field that gives each record's zone
	// QuantityField names each record's quantity, in a file with one row for each. The value in
	// ValueField then moves to a field of that name.
	QuantityField, ValueField string
	StripUnit                 []string // the fields whose values carry a unit

	// Accept takes each reading as it is detected, in spite of any doubts.
	Accept bool

	// Decode names the decoder, as --decode does, and Convert applies it and any mapping. If either
	// is set, a file is read as messages: nothing is written into them, and each has one offset.
	// Samples and checks then see the records that Convert yields.
	Decode  string
	Convert Convert

	// Given holds the profile flags. Sniff uses their field names, zone and epoch unit.
	Given profile.Settings
	// Profile is the profile of the target pipeline. It is nil if the pipeline is new or unknown.
	Profile *profile.Profile

	firstVersion bool // whether to read as version 1 can
}

var separatorNames = map[string]string{"comma": ",", "semicolon": ";", "tab": "\t", `\t`: "\t", "pipe": "|", "space": " "}

func (o *Options) separator() string { return cmp.Or(separatorNames[o.Separator], o.Separator) }

func (o *Options) timeFormat() timeformat.Format {
	return timeformat.Format(o.TimeFormat).WithoutLabel()
}

// seeksArray reports whether a JSON document's records may be in an array inside it. A mapping sees
// the whole document, unless the array is named.
func (o *Options) seeksArray() bool { return o.Records != "." && (o.Records != "" || !o.AsMessages()) }

// Check returns an error for options that are invalid for any file.
func (o *Options) Check() error {
	switch {
	case o.Separator != "" && !validSeparator(o.separator()):
		return fault.Usagef("--separator %q: use comma, semicolon, tab, pipe, space, or one punctuation character", o.Separator)
	case !slices.Contains([]string{"", ".", ",", "point", "comma"}, o.Decimal):
		return fault.Usagef("--decimal %q: use point or comma", o.Decimal)
	case len(o.Station) > record.MaxStationBytes || !utf8.ValidString(o.Station) || o.Station != strings.TrimSpace(o.Station):
		return fault.Usagef("--station %.200q: use up to %d bytes of UTF-8 with no space at either end", o.Station, record.MaxStationBytes)
	case o.HeaderLine < 0 || o.HeaderLine > 0 && len(o.Columns) > 0:
		return fault.Usagef("--header-line takes the number of a line, from 1; a table that is given --columns has no header")
	case o.StationByFile && o.Station != "":
		return fault.Usagef("give --station or --station-by-file, not both")
	case o.ValueField != "" && o.QuantityField == "":
		return fault.Usagef("--value-field needs --quantity-field, which names the field that says what each value is")
	case len(o.TimeColumns) > maxTimeParts:
		return fault.Usagef("--time-columns takes up to %d names: year, month, day, hour, minute, second", maxTimeParts)
	}
	errs := []error{o.checkMessages()}
	if o.Encoding != "" {
		_, err := encodingName(o.Encoding)
		errs = append(errs, err)
	}
	if o.TimeFormat != "" {
		errs = append(errs, o.timeFormat().Check())
	}
	if o.Given.Timezone != "" {
		_, err := profile.LoadZone(o.Given.Timezone)
		errs = append(errs, err)
	}
	if unit := o.Given.EpochUnit; unit != "" && timeformat.Epoch(unit).EpochUnit() == "" {
		errs = append(errs, fault.Usagef("--epoch-unit %q: use s, ms, us or ns", unit))
	}
	return errors.Join(errs...)
}
