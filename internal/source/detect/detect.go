// Package detect proposes a new pipeline's profile from its first records, and tries a proposal on
// records for signs that it is wrong. It does no I/O: the same records give the same settings and
// the same doubts, whether they came from a file or from Kafka.
package detect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// Settings completes given with what it detects in sample. Apply the result to profile.Default.
// sample holds message values: each may have the Schema Registry prefix, and nil is a tombstone.
// Settings returns a usage error if the result would reject the whole sample.
func Settings(sample [][]byte, given profile.Settings) (profile.Settings, error) {
	fields := Survey(stripRegistryPrefix(sample))
	s, defaults := given, profile.Default()
	s.Aggregate, s.Drop = fields.Resolve(s.Aggregate), fields.Resolve(s.Drop)
	if s.StationField == "" {
		s.StationField = defaults.StationField
		if f := cmp.Or(fields.Station(), fields.VagueStation()); f != nil && s.StationFrom != profile.FromKey {
			s.StationField = f.Name
		}
	}
	if s.TimeField == "" {
		s.TimeField = defaults.TimeField
		if parts := fields.Time(); len(parts) > 0 && s.TimeFrom != profile.FromTimestamp {
			if len(parts) > 1 {
				return s, fault.Usagef("the time is split over the fields %q and %q; send it in one field, as `epochseal produce` does", parts[0].Name, parts[1].Name)
			}
			s.TimeField = parts[0].Name
		}
	}
	if f := fields.Named(s.TimeField); f != nil && s.TimeFrom != profile.FromTimestamp {
		unit, err := f.epochUnit(s.EpochUnit)
		if err != nil {
			return s, err
		}
		s.EpochUnit = unit
	}
	if s.Missing == nil || len(s.Missing) > 0 {
		s.Missing = append(slices.Clip(s.Missing), profile.UsualMarker)
	}
	if s.Aggregate == nil {
		s.Aggregate = fields.measured(s)
	}
	p, err := s.Apply(defaults)
	if err != nil {
		return s, err
	}
	return s, checkAccepted(sample, p, fields)
}

// AsIn returns given with its fields spelled as p spells them. See Resolve.
func AsIn(p profile.Profile, given profile.Settings) profile.Settings {
	known := slices.Concat(p.Aggregate, p.Drop, []string{p.StationField, p.TimeField})
	resolve := func(names ...string) []string {
		return Resolve(names, func(path string) bool { return slices.Contains(known, path) })
	}
	given.Aggregate, given.Drop = resolve(given.Aggregate...), resolve(given.Drop...)
	given.StationField, given.TimeField = resolve(given.StationField)[0], resolve(given.TimeField)[0]
	return given
}

// stripRegistryPrefix removes the Schema Registry's zero byte and schema id from each value.
func stripRegistryPrefix(sample [][]byte) [][]byte {
	const prefixBytes = 5
	bare := slices.Clone(sample)
	for i, value := range bare {
		if len(value) > prefixBytes && value[0] == 0 {
			bare[i] = value[prefixBytes:]
		}
	}
	return bare
}

// epochUnit returns the unit of the numbers in a time field. It returns given if there are none.
func (f *Field) epochUnit(given string) (string, error) {
	if f.Numbers == 0 && f.shape() != timeformat.Number {
		return given, nil
	}
	var evidence timeformat.Evidence
	for _, value := range f.Values {
		evidence.Add(value, 0)
	}
	format, err := evidence.Decide(timeformat.Hints{Field: f.Path[len(f.Path)-1], Unit: given, UnitFlag: "--epoch-unit "})
	if err != nil {
		return "", fmt.Errorf("field %q: %w", f.Name, err)
	}
	if format == timeformat.Compact {
		return "", fault.Usagef("field %q holds dates such as %s (YYYYMMDDHH), which would be misread as Unix time; send RFC 3339 times, as `epochseal produce FILE` does",
			f.Name, text.Safe(string(f.Values[0])))
	}
	return cmp.Or(format.EpochUnit(), given), nil
}

// within reports whether f is one of the named fields, or lies inside one.
func within(names []string, f *Field) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.Name == name || strings.HasPrefix(f.Name, name+".") })
}

// measured returns the fields that hold measurements and that s does not use otherwise.
func (fs *Fields) measured(s profile.Settings) []string {
	taken := append([]string{s.StationField, s.TimeField}, s.Drop...)
	names := []string{}
	for _, f := range fs.list {
		free := !within(taken, f) && (s.Salt == nil || !*s.Salt || !f.Path.KeptForSalt())
		if free && len(names) < profile.MaxFields && !f.metadata && f.isNumeric(s.Missing) && !f.isCounter(fs.firstColumn) {
			names = append(names, f.Name)
		}
	}
	return names
}

// realTexts counts the texts of f that do not stand for a missing number.
func (f *Field) realTexts(missing []string) int64 {
	return f.texts - f.words.sum(func(text string) bool { return IsPlaceholder(text) || slices.Contains(missing, text) })
}

func (f *Field) isNumeric(missing []string) bool {
	others := f.others + f.realTexts(missing)
	if f.soundsMeasured() {
		return f.quantities > 0 || others == 0
	}
	return f.quantities > 0 && f.quantities >= others
}

// isCounter reports whether f numbers the rows. A measurement can rise by one too, so its name or its
// place must agree.
func (f *Field) isCounter(firstColumn string) bool {
	named := f.key() == "#" || f.key() == "№" || f.hasWord(counterWords)
	return (f.countsRows() || f.key() == "#") && !f.soundsMeasured() && (named || f.Name == firstColumn && f.quantities > 2)
}

// checkAccepted returns an error if p rejects the whole sample. A profile is permanent, so it must
// not be created from a mistyped field name or from the wrong topic.
func checkAccepted(sample [][]byte, p profile.Profile, fields *Fields) error {
	if len(sample) == 0 {
		return nil
	}
	decoder, err := canon.NewDecoder(p, nil)
	if err != nil {
		return err
	}
	chunk := record.Chunk{Kafka: true, Next: int64(len(sample))}
	for i, value := range sample {
		// The sample has no keys or timestamps, so use valid placeholders.
		chunk.Messages = append(chunk.Messages, record.Message{Offset: int64(i), Value: value, Key: []byte("key"), Timestamp: 1})
	}
	var batch record.Batch
	decoder.Decode(&chunk, 0, &batch)
	if len(batch.Records) > 0 {
		return nil
	}
	return AllRejected(batch.Rejects, p.StationField, p.TimeField, fields)
}

// AllRejected returns the error for a sample that has only rejects, from which no pipeline is
// created. It explains the most frequent reason.
func AllRejected(rejects []record.Reject, stationField, timeField string, fields *Fields) error {
	counts := map[record.Reason]int{}
	var reason record.Reason
	for _, reject := range rejects {
		if counts[reject.Reason]++; counts[reject.Reason] > counts[reason] {
			reason = reject.Reason
		}
	}
	why := fmt.Sprintf("%s (%s)", reason.Explain(), reason)
	switch reason {
	case record.NoStation, record.BadStation:
		why += fmt.Sprintf("; the station was sought in %q: name its field with --station-field", stationField)
	case record.NoTime, record.BadTime, record.YearRange:
		why += fmt.Sprintf("; the time was sought in %q", timeField)
		if f := fields.Named(timeField); f != nil && len(f.Values) > 0 {
			why += fmt.Sprintf(", which holds %q: say how a file spells it with --time-format, or", f.Values[0])
		} else {
			why += ":"
		}
		why += " name its field with --time-field"
	}
	if fields.Len() > 0 {
		why += ". Fields seen: " + fields.String()
	}
	return fault.Usagef("none of the first records (%d read) can be sealed, so no pipeline was created: %s", len(rejects), why)
}

// Profile returns the profile of a new pipeline: the given settings, then those that Settings
// detects, then the defaults.
func Profile(sample [][]byte, given profile.Settings) (profile.Profile, error) {
	settings, err := Settings(sample, given)
	if err != nil {
		return profile.Profile{}, err
	}
	return settings.Apply(profile.Default())
}
