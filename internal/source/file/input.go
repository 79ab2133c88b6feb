// Package file reads sensor files as people download and save them, for `seal` and
// `produce` alike.
//
// Gather expands arguments into files and hashes each. Sniff works out how a file must be
// read, or refuses it with the flag that settles the doubt; Use takes a Reading that was
// stored instead. After either, a File is a source.Source of JSON records whose offsets
// count data records from 0. What a Reading yields is part of the stored format.
package file

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// Options is what the user said about reading. Whatever is empty is detected.
type Options struct {
	Station     string // for records that have none
	TimeFormat  string
	TimeColumns []string // that spell the time together
	Separator   string
	Decimal     string
	Encoding    string
	Columns     []string // names for a table that has no header
	Records     string   // the path of the array in a JSON document, or "." for the document itself

	// Given is the profile flags. Reading uses their fields, zone and epoch unit.
	Given profile.Settings
	// Profile is that of the pipeline which takes the records, if it exists and is known.
	Profile *profile.Profile
}

var separatorNames = map[string]string{"comma": ",", "semicolon": ";", "tab": "\t", `\t`: "\t", "pipe": "|", "space": " "}

func (o *Options) separator() string { return cmp.Or(separatorNames[o.Separator], o.Separator) }

// Check refuses options that no file could be read by.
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
	var errs []error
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

// Arguments names the files to read.
type Arguments struct {
	Paths []string  // files, folders, and "-" for Stdin
	Stdin io.Reader // spooled to the system's folder for temporary files
	// Except is a folder that is left out wherever it turns up, since it holds our own output.
	Except string
}

// Set is the data files that some arguments name, in order.
type Set struct {
	Files []*File
	// Skipped says which files in folders and ZIP archives were left out, and why.
	Skipped []string
	spools  []*os.File
}

// Open is Gather, and then Sniff for each file.
func Open(ctx context.Context, arguments Arguments, options Options) (*Set, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	set, err := Gather(ctx, arguments)
	if err != nil {
		return nil, err
	}
	if err := set.SniffEach(func(f *File) error { return f.Sniff(ctx, options) }); err != nil {
		return nil, errors.Join(err, set.Close())
	}
	return set, nil
}

// SniffEach calls sniff for each file. It leaves out a file without records that was only
// found in a folder or archive, as long as others remain.
func (s *Set) SniffEach(sniff func(*File) error) error {
	var kept []*File
	for i, f := range s.Files {
		err := sniff(f)
		switch {
		case err == nil:
			kept = append(kept, f)
		case errors.Is(err, errNoRecords) && f.found && (len(kept) > 0 || i < len(s.Files)-1):
			s.skip(f.Name, "it holds no records")
		default:
			return err
		}
	}
	s.Files = kept
	return nil
}

// Close removes what was spooled.
func (s *Set) Close() error {
	var errs []error
	for _, spool := range s.spools {
		errs = append(errs, spool.Close())
		_ = os.Remove(spool.Name()) // Where open files can be removed, it is gone already.
	}
	s.spools = nil
	return errors.Join(errs...)
}
