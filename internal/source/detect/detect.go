// Package detect derives a new pipeline's profile from its first records. It does no I/O: the same
// sample gives the same settings, whether it came from a file or from Kafka.
package detect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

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

var quantity = regexp.MustCompile(`^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$`)

// measured returns the fields that hold measurements and that s does not use otherwise.
func (fs *Fields) measured(s profile.Settings) []string {
	var taken []profile.Path
	for _, name := range append([]string{s.StationField, s.TimeField}, s.Drop...) {
		if path, err := profile.ParsePath(name); err == nil { // Apply reports invalid paths.
			taken = append(taken, path)
		}
	}
	names := []string{}
	for _, f := range fs.list {
		free := !slices.ContainsFunc(taken, func(path profile.Path) bool { return path.Contains(f.Path) })
		free = free && (s.Salt == nil || !*s.Salt || !f.Path.KeptForSalt())
		if free && len(names) < profile.MaxFields && !f.isMetadata() && f.isNumeric(s.Missing) {
			names = append(names, f.Name)
		}
	}
	return names
}

func (f *Field) isNumeric(missing []string) bool {
	quantities, others := 0, f.others
	for _, value := range f.Values {
		switch {
		case quantity.Match(value):
			quantities++
		case !slices.Contains(missing, string(value)):
			others++
		}
	}
	if measuredNames.MatchString(fold(f.Path[len(f.Path)-1])) {
		return quantities > 0 || others == 0
	}
	return quantities > 0 && quantities >= others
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
