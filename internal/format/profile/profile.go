// Package profile defines the settings that decide a pipeline's canonical records and
// windows. They are fixed when the pipeline is created and committed as entry 0 of its logs.
package profile

import (
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Limits on a profile. MaxWindow keeps the start and end of every window within four-digit years.
const (
	MaxWindow = 365 * 24 * time.Hour
	MaxFields = 256
	maxText   = 1024
)

// Where a record's station and time come from.
const (
	FromRecord    = "record"
	FromKey       = "key"       // the Kafka message key, written into the station field
	FromTimestamp = "timestamp" // the Kafka timestamp, written into the time field
)

// Profile is a pipeline's fixed settings. Its lists are sorted sets.
type Profile struct {
	WindowMillis int64    `json:"windowMillis"`
	GraceMillis  int64    `json:"graceMillis"`
	StationField string   `json:"stationField"`
	StationFrom  string   `json:"stationFrom"`
	TimeField    string   `json:"timeField"`
	TimeFrom     string   `json:"timeFrom"`
	EpochUnit    string   `json:"epochUnit"` // s, ms, us or ns
	Timezone     string   `json:"timezone"`  // for times without an offset
	Drop         []string `json:"drop"`
	Aggregate    []string `json:"aggregate"`
	Missing      []string `json:"missing"` // markers that aggregates leave out
	// Salt is the hash of the secret under which records are salted, in hex, or SaltPending. It is empty if they are not.
	Salt string `json:"salt,omitzero"`
}

// Default returns the profile that applies where nothing is given or detected.
func Default() Profile {
	return Profile{
		WindowMillis: (2 * time.Hour).Milliseconds(),
		GraceMillis:  (5 * time.Minute).Milliseconds(),
		StationField: "station",
		StationFrom:  FromRecord,
		TimeField:    "time",
		TimeFrom:     FromRecord,
		EpochUnit:    "s",
		Timezone:     "UTC",
	}
}

// Window returns the length of a window.
func (p *Profile) Window() time.Duration { return time.Duration(p.WindowMillis) * time.Millisecond }

// Grace returns how long after its end a window stays open.
func (p *Profile) Grace() time.Duration { return time.Duration(p.GraceMillis) * time.Millisecond }

// WindowStart returns the start of the window that holds t, rounding down before 1970 too.
func (p *Profile) WindowStart(t record.Millis) record.Millis {
	length := record.Millis(p.WindowMillis)
	into := t % length
	if into < 0 {
		into += length
	}
	return t - into
}

// WindowEnd returns the exclusive end of the window that begins at start.
func (p *Profile) WindowEnd(start record.Millis) record.Millis {
	return start + record.Millis(p.WindowMillis)
}

var pipelineName = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)

// CheckName returns an error if name is not a valid pipeline name.
func CheckName(name string) error {
	if !pipelineName.MatchString(name) {
		return fault.Usagef("%s %q: use 1 to 64 lower-case letters, digits and hyphens", fault.Flag("pipeline"), name)
	}
	return nil
}

// Validate returns an error if records could not be sealed under p.
func (p *Profile) Validate() error {
	if p.Salted() && !secretHash.MatchString(p.Salt) {
		return errors.New("the profile's salt is not the hash of a secret")
	}
	return p.ValidateSettings()
}

// ValidateSettings is Validate for a pipeline that may be only planned, so that its salt may be pending.
func (p *Profile) ValidateSettings() error {
	maxMillis := MaxWindow.Milliseconds()
	switch {
	case p.WindowMillis < 1 || p.WindowMillis > maxMillis:
		return fault.Usagef("%s %s: use a length from 1ms to %s", fault.Flag("window"), p.Window(), MaxWindow)
	case p.GraceMillis < 0 || p.GraceMillis > maxMillis:
		return fault.Usagef("%s %s: use a length from 0s to %s", fault.Flag("grace"), p.Grace(), MaxWindow)
	case p.StationFrom != FromRecord && p.StationFrom != FromKey:
		return fault.Usagef("%s %q: use %s or %s", fault.Flag("station-from"), p.StationFrom, FromRecord, FromKey)
	case p.TimeFrom != FromRecord && p.TimeFrom != FromTimestamp:
		return fault.Usagef("%s %q: use %s or %s", fault.Flag("time-from"), p.TimeFrom, FromRecord, FromTimestamp)
	case !slices.Contains([]string{"s", "ms", "us", "ns"}, p.EpochUnit):
		return fault.Usagef("%s %q: use s, ms, us or ns", fault.Flag("epoch-unit"), p.EpochUnit)
	case max(len(p.Drop), len(p.Aggregate), len(p.Missing)) > MaxFields:
		return fault.Usagef("%s, %s and %s take up to %d values each", fault.Flag("drop"), fault.Flag("aggregate"), fault.Flag("missing"), MaxFields)
	}
	for _, marker := range p.Missing {
		if err := checkText(marker); err != nil {
			return fault.Usagef("%s: %w", fault.Flag("missing"), err)
		}
	}
	if _, err := LoadZone(p.Timezone); err != nil {
		return err
	}
	return p.validateFields()
}

func (p *Profile) validateFields() error {
	var kept []Path // the station, the time, then what is aggregated
	for _, field := range slices.Concat([]string{p.StationField, p.TimeField}, p.Aggregate) {
		path, err := p.parseField(field)
		if err != nil {
			return err
		}
		kept = append(kept, path)
	}
	if kept[0].Contains(kept[1]) || kept[1].Contains(kept[0]) {
		return fault.Usagef("%s %q and %s %q overlap; name two different fields", fault.Flag("station-field"), p.StationField, fault.Flag("time-field"), p.TimeField)
	}
	for _, field := range p.Drop {
		dropped, err := p.parseField(field)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(kept, dropped.Contains); i >= 0 {
			return fault.Usagef("%s %q would remove %q, which the profile uses; drop another field", fault.Flag("drop"), field, kept[i])
		}
	}
	return nil
}

// Aggregating returns p with further fields to aggregate. The caller must validate it.
func (p Profile) Aggregating(further []string) Profile {
	if len(further) > 0 {
		p.Aggregate = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Aggregate, further))))
	}
	return p
}

// Beyond returns those of fields that p does not aggregate, in order.
func (p *Profile) Beyond(fields []string) []string {
	further := slices.DeleteFunc(slices.Sorted(slices.Values(fields)), func(field string) bool { return slices.Contains(p.Aggregate, field) })
	return slices.Compact(further)
}
