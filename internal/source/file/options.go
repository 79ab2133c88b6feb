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

	// Decode names the decoder, as --decode does, and Convert applies it and any mapping. If either
	// is set, a file is read as messages: nothing is written into them, and each has one offset.
	// Samples and checks then see the records that Convert yields.
	Decode  string
	Convert Convert

	// Given holds the profile flags. Sniff uses their field names, zone and epoch unit.
	Given profile.Settings
	// Profile is the profile of the target pipeline. It is nil if the pipeline is new or unknown.
	Profile *profile.Profile
}

var separatorNames = map[string]string{"comma": ",", "semicolon": ";", "tab": "\t", `\t`: "\t", "pipe": "|", "space": " "}

func (o *Options) separator() string { return cmp.Or(separatorNames[o.Separator], o.Separator) }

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
	case len(o.TimeColumns) > maxTimeParts:
		return fault.Usagef("--time-columns takes up to %d names: year, month, day, hour, minute, second", maxTimeParts)
	}
	errs := []error{o.checkMessages()}
	if o.Encoding != "" {
		_, err := encodingName(o.Encoding)
		errs = append(errs, err)
	}
	if o.TimeFormat != "" {
		errs = append(errs, timeformat.Format(o.TimeFormat).Check())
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
