package main

import (
	"errors"
	"math"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// addProfileFlags adds the flags that fix a new pipeline's profile. The result tells,
// once flags are parsed, which of them were given.
func addProfileFlags(command *cobra.Command) func() profile.Settings {
	var s profile.Settings
	defaults, flags := profile.Default(), command.Flags()
	window := flags.Duration("window", defaults.Window(), "length of a window")
	grace := flags.Duration("grace", defaults.Grace(), "how long after its end a window stays open")
	flags.StringVar(&s.StationField, "station-field", "", "`field` that names the station, as a dotted path (default: detected)")
	flags.StringVar(&s.TimeField, "time-field", "", "`field` that holds the time (default: detected)")
	flags.StringVar(&s.EpochUnit, "epoch-unit", "", "`unit` of times that are numbers: s, ms, us or ns (default: detected)")
	flags.StringVar(&s.Timezone, "timezone", "", "`zone` of times that carry none, such as Europe/Berlin or +01:00 (default UTC)")
	flags.StringSliceVar(&s.Aggregate, "aggregate", nil, "`fields` to give a minimum, maximum, sum and mean (default: detected)")
	flags.StringSliceVar(&s.Drop, "drop", nil, "`fields` to remove from each record")
	flags.StringSliceVar(&s.Missing, "missing", nil, "`values` that mean missing, which aggregates leave out (default: detected)")
	salt := flags.Bool("salt", false, "salt each record, so that the hashes in a receipt give away no other; only for a new pipeline")
	completeWith(command, "epoch-unit", "s", "ms", "us", "ns")
	return func() profile.Settings {
		if flags.Changed("window") {
			s.Window = window
		}
		if flags.Changed("grace") {
			s.Grace = grace
		}
		if flags.Changed("salt") {
			s.Salt = salt
		}
		return s
	}
}

// selection is the flags that choose windows.
type selection struct {
	station      string
	at, from, to timeFlag
}

// addWindowFlags adds --station and --at.
func (s *selection) addWindowFlags(command *cobra.Command) {
	command.Flags().StringVar(&s.station, "station", "", "the station's `name`")
	command.Flags().Var(&s.at, "at", "any time in the window, such as 2024-01-01T06:00Z; UTC if it has no offset")
}

// addRangeFlags adds --station, --at, --from and --to.
func (s *selection) addRangeFlags(command *cobra.Command) {
	s.addWindowFlags(command)
	command.Flags().Var(&s.from, "from", "only windows that end after this time or date")
	command.Flags().Var(&s.to, "to", "only windows that start before this time or date")
	command.MarkFlagsMutuallyExclusive("at", "from")
	command.MarkFlagsMutuallyExclusive("at", "to")
}

func (s *selection) filter() (archive.Filter, error) {
	if s.at.time != nil {
		return archive.At(s.station, *s.at.time), nil
	}
	if s.from.time != nil && s.to.time != nil && !s.from.time.Before(*s.to.time) {
		return archive.Filter{}, fault.Usagef("--from %s is not before --to %s; --to is exclusive", &s.from, &s.to)
	}
	return archive.Filter{Station: s.station, From: s.from.time, To: s.to.time}, nil
}

// timeFlag is a time or a date, in UTC unless it has an offset.
type timeFlag struct{ time *time.Time }

func (f *timeFlag) Type() string { return "time" }

func (f *timeFlag) String() string {
	if f.time == nil {
		return ""
	}
	return f.time.Format(time.RFC3339Nano)
}

func (f *timeFlag) Set(value string) error {
	t, err := archive.ParseTime(value)
	if err == nil {
		f.time = &t
	}
	return err
}

// sizeFlag is a number of bytes, such as 512MiB.
type sizeFlag int64

func (f *sizeFlag) Type() string   { return "size" }
func (f *sizeFlag) String() string { return humanize.IBytes(uint64(*f)) }

func (f *sizeFlag) Set(value string) error {
	size, err := humanize.ParseBytes(value)
	if err != nil || size > math.MaxInt64/4 {
		return errors.New("write a size such as 512MiB or 2GiB")
	}
	*f = sizeFlag(size)
	return nil
}
