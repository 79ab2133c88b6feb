package profile

import (
	"fmt"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// UsualMarker is the missing-value marker that detection always includes.
const UsualMarker = "-999"

// Settings holds the parts of a profile that a user gave or that were detected. A nil or "" field
// was not given. An empty list that is not nil was given, and means "none".
type Settings struct {
	Window, Grace             *time.Duration
	StationField, StationFrom string
	TimeField, TimeFrom       string
	EpochUnit, Timezone       string
	Drop, Aggregate, Missing  []string
	Salt                      *bool
}

// Apply overrides base with the given settings, and validates the result.
func (s Settings) Apply(base Profile) (Profile, error) {
	p, err := s.overlay(base)
	if err != nil {
		return Profile{}, err
	}
	return p, p.ValidateSettings()
}

// Confirm returns an error that names each setting that contradicts the stored profile.
func (s Settings) Confirm(stored Profile) error {
	wanted, err := s.overlay(stored)
	if err != nil {
		return err
	}
	// Detection added UsualMarker to the given markers when the pipeline was created. Add it here
	// too, so that repeating the same flags is no contradiction.
	if len(s.Missing) > 0 && slices.Contains(stored.Missing, UsualMarker) {
		wanted.Missing = slices.Compact(slices.Sorted(slices.Values(append(wanted.Missing, UsualMarker))))
	}
	// Further fields to aggregate are no change of the profile. Each log takes them on with a mapping entry.
	if len(wanted.Beyond(stored.Aggregate)) == 0 && wanted.ValidateSettings() == nil {
		wanted.Aggregate = stored.Aggregate
	}
	if differences := Differences(stored, wanted); differences != nil {
		return fault.Usagef("the pipeline's profile is fixed: %s; leave the setting out, or start another pipeline%s",
			differences, fault.CommandOnly(" with --pipeline NAME"))
	}
	return nil
}

func (s Settings) overlay(p Profile) (Profile, error) {
	for _, d := range []struct {
		flag  string
		given *time.Duration
		into  *int64
	}{{"window", s.Window, &p.WindowMillis}, {"grace", s.Grace, &p.GraceMillis}} {
		if d.given == nil {
			continue
		}
		if *d.given%time.Millisecond != 0 {
			return p, fault.Usagef("%s %s: use a whole number of milliseconds", fault.Flag(d.flag), *d.given)
		}
		*d.into = d.given.Milliseconds()
	}
	if s.Timezone != "" {
		zone, err := LoadZone(s.Timezone)
		if err != nil {
			return p, err
		}
		p.Timezone = zone.String()
	}
	if s.Salt != nil && !*s.Salt {
		p.Salt = ""
	} else if s.Salt != nil && !p.Salted() {
		p.Salt = SaltPending
	}
	for into, given := range map[*string]string{
		&p.StationField: s.StationField, &p.StationFrom: s.StationFrom,
		&p.TimeField: s.TimeField, &p.TimeFrom: s.TimeFrom, &p.EpochUnit: s.EpochUnit,
	} {
		if given != "" {
			*into = given
		}
	}
	for into, given := range map[*[]string][]string{&p.Drop: s.Drop, &p.Aggregate: s.Aggregate, &p.Missing: s.Missing} {
		if given != nil {
			*into = slices.Compact(slices.Sorted(slices.Values(given)))
		}
	}
	return p, nil
}

// Setting is one setting of a profile, under the name of its flag.
type Setting struct{ Flag, Value string }

// Describe lists p under the names of its flags, with values that are safe to print.
func (p *Profile) Describe() []Setting {
	return []Setting{
		{"window", p.Window().String()},
		{"grace", p.Grace().String()},
		{"station-field", fmt.Sprintf("%q", p.StationField)},
		{"station-from", fmt.Sprintf("%q", p.StationFrom)},
		{"time-field", fmt.Sprintf("%q", p.TimeField)},
		{"time-from", fmt.Sprintf("%q", p.TimeFrom)},
		{"epoch-unit", fmt.Sprintf("%q", p.EpochUnit)},
		{"timezone", fmt.Sprintf("%q", p.Timezone)},
		{"drop", fmt.Sprintf("%q", p.Drop)},
		{"aggregate", fmt.Sprintf("%q", p.Aggregate)},
		{"missing", fmt.Sprintf("%q", p.Missing)},
		{"salt", p.describeSalt()},
	}
}

// Differences returns an error that names the settings in which other departs from stored, or
// nil if there is none.
func Differences(stored, other Profile) (differences error) {
	others := other.Describe()
	for i, setting := range stored.Describe() {
		if setting == others[i] {
			continue
		}
		next := fault.Errorf("%s is %s, not %s", fault.Flag(setting.Flag), setting.Value, others[i].Value)
		if differences != nil {
			next = fault.Errorf("%w; %w", differences, next)
		}
		differences = next
	}
	return differences
}
