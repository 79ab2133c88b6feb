package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// periodFlags choose the time from --from up to but excluding --to, as clocks in --timezone show it.
type periodFlags struct{ from, to, timezone string }

func (f *periodFlags) addPeriodFlags(command *cobra.Command) {
	command.Flags().StringVar(&f.from, "from", "", "`time` or date at which the period starts")
	command.Flags().StringVar(&f.to, "to", "", "`time` or date at which it ends, which is not in it")
	command.Flags().StringVar(&f.timezone, "timezone", "UTC", "`zone` of dates and times that carry no offset, such as Europe/Berlin")
}

// timeIn reads the value of a flag in the zone.
func (f *periodFlags) timeIn(flag, value string) (time.Time, error) {
	zone, err := profile.LoadZone(f.timezone)
	if err != nil {
		return time.Time{}, err
	}
	t, err := archive.ParseTimeIn(value, zone)
	if err != nil {
		return t, fault.Usagef("--%s %q: %w", flag, value, err)
	}
	return t, nil
}

func (f *periodFlags) bounds() (from, to time.Time, err error) {
	if from, err = f.timeIn("from", f.from); err != nil {
		return from, to, err
	}
	if to, err = f.timeIn("to", f.to); err == nil && !from.Before(to) {
		err = fault.Usagef("--from %s is not before --to %s; --to is exclusive", text.Safe(f.from), text.Safe(f.to))
	}
	return from, to, err
}

// onlyTyped keeps the environment and config files from setting the named flags.
func onlyTyped(command *cobra.Command, names ...string) {
	for _, name := range names {
		if err := command.Flags().SetAnnotation(name, typedOnly, []string{"true"}); err != nil {
			panic(err)
		}
	}
}
