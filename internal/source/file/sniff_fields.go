package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// chooseFields gives the fields their roles, and returns those from which the time is built.
func (s *sniffer) chooseFields(ctx context.Context, fields *detect.Fields) ([]*detect.Field, error) {
	if fields.Has("v") && fields.Has("n") && (fields.Has("bn") || fields.Has("bt")) && s.reading.Form != Table {
		const isSenML = "it is SenML, whose base name and base time must be resolved into each record"
		ways := []doubt.Way{doubt.Set("resolve them", "preset", "senml").And("station").And("station-field").And("time-field")}
		if s.timeField() == "" {
			return nil, doubt.Refuse(ways, isSenML)
		}
		s.doubtf(doubt.Series, ways, isSenML)
	}
	parts, timeErr := s.chooseTime(fields)
	// The first error gives the ways out, and a station is of no use without a time.
	if err := errors.Join(timeErr, s.chooseStation(fields)); err != nil {
		return nil, err
	}
	s.reading.TimeParts = detect.Names(parts)
	s.checkHalfDay(parts, fields)
	if s.options.TimeColumns == nil {
		s.doubts = append(s.doubts, fields.UnusedClock(parts)...)
	}
	return parts, s.chooseReshaping(ctx, fields)
}

// namesTime reports whether the flags or the profile name a field that the records have as their time.
func (s *sniffer) namesTime(fields *detect.Fields) bool {
	return find(fields, s.timeField()) != nil || slices.ContainsFunc(s.options.TimeColumns, fields.Has)
}

// stationField returns the field that the station must be in, or "" if any will do.
func (s *sniffer) stationField() string {
	if s.options.Profile != nil {
		return s.options.Profile.StationField
	}
	return s.options.Given.StationField
}

// timeField returns the field that the time must be in, or "" if any will do.
func (s *sniffer) timeField() string {
	if s.options.Profile != nil {
		return s.options.Profile.TimeField
	}
	return s.options.Given.TimeField
}

// keepsRejects reports whether to accept a file that seems to lack a station or time field. An
// existing pipeline accepts any NDJSON and keeps the rejects, as it would from a topic. JSON
// without any object is accepted too, because its reject codes explain the problem best.
func (s *sniffer) keepsRejects(fields *detect.Fields) bool {
	return s.reading.Form != Table && (fields.Len() == 0 || s.options.Profile != nil && s.reading.Form == NDJSON)
}

// find looks up a field by name. It also tries name as one key, because users rarely escape the
// dots in a column's name.
func find(fields *detect.Fields, name string) *detect.Field {
	return cmp.Or(fields.Named(name), fields.Named(profile.Path{name}.String()))
}

// flagged returns the fields that the values of a flag name, or an error if one names none.
func flagged(fields *detect.Fields, flag string, names ...string) (found []*detect.Field, _ error) {
	for _, name := range fields.Resolve(names) {
		if fields.Named(name) == nil {
			return nil, doubt.Refuse([]doubt.Way{doubt.Set("leave out --"+flag, flag)}, "--%s %q names no field of its first records", flag, name)
		}
		found = append(found, fields.Named(name))
	}
	return found, nil
}

// mismatch returns the error for a station or time that is not in the required field.
func (s *sniffer) mismatch(what, found, wanted string) error {
	ways := []doubt.Way{doubt.Set(fmt.Sprintf("take the %s from %q", what, found), what+"-field", found)}
	if s.options.Profile == nil {
		return doubt.Refuse(ways, "--%s-field %q names no field of its first records; did you mean %q?", what, wanted, found)
	}
	return doubt.Refuse(ways, "its %s is in %q, but the pipeline's is in %q; seal it into another pipeline with --pipeline NAME", what, found, wanted)
}

// writable returns an error if field is nested and the file is a table, whose records are flat.
func (s *sniffer) writable(what, field string) error {
	path, err := profile.ParsePath(field)
	if err == nil && len(path) > 1 && s.reading.Form == Table {
		return fault.Usagef("the %s belongs in the nested field %q, which a table cannot have; seal it into another pipeline with --pipeline NAME", what, field)
	}
	return err
}

func (s *sniffer) chooseStation(fields *detect.Fields) error {
	r, wanted := &s.reading, s.stationField()
	r.StationField, r.Station = cmp.Or(wanted, r.StationField), s.options.Station
	supplied := cmp.Or(s.options.Station, s.metadata.stationName())
	own := find(fields, wanted)
	if own == nil {
		if own = fields.Station(); own == nil && supplied == "" {
			own = fields.VagueStation()
		}
		if own != nil && wanted != "" {
			return s.mismatch("station", own.Name, wanted)
		}
	}
	switch {
	case own != nil && s.options.Profile != nil && own.Name != wanted:
		return s.mismatch("station", own.Name, wanted)
	case own != nil && len(own.Values) > 0:
		r.StationField = own.Name
		if r.Station != "" {
			s.noticef("Its records name their station in %q; --station applies only to those that do not.", own.Name)
		}
	case supplied != "":
		r.Station = supplied
		return s.writable("station", r.StationField)
	case !s.keepsRejects(fields) && wanted != "":
		return doubt.Refuse(s.stationWays(fields), "its first records have no station in %q; give one with --station NAME, or check --station-field", wanted)
	case !s.keepsRejects(fields):
		return doubt.Refuse(s.stationWays(fields), "no station was found in it; give one with --station NAME, or name its field with --station-field")
	}
	return nil
}

// ByFileWay is the way out that makes a station of each file or sheet.
var ByFileWay = doubt.Set("seal each file or sheet as a station of its name", "station-by-file", "true").And("station")

func (s *sniffer) stationWays(fields *detect.Fields) []doubt.Way {
	ways := fields.StationWays()
	if s.file.several {
		ways = append(ways, ByFileWay)
	}
	for _, name := range []string{s.metadata.title, s.file.spareName()} {
		if name != "" {
			ways = append(ways, doubt.Set(fmt.Sprintf("seal all records as one station, here called %q", name), "station", name))
		}
	}
	return ways
}

// chooseTime sets the reading's TimeField, and returns the fields from which the time is built.
func (s *sniffer) chooseTime(fields *detect.Fields) ([]*detect.Field, error) {
	r, wanted := &s.reading, s.timeField()
	r.TimeField = cmp.Or(wanted, r.TimeField)
	parts, err := s.timeParts(fields, wanted)
	switch {
	case err != nil:
		return nil, err
	case len(parts) == 0 && s.keepsRejects(fields):
		return nil, nil
	case len(parts) == 0 && wanted != "":
		return nil, doubt.Refuse(fields.TimeWays(), "its first records have no time in %q; check --time-field", wanted)
	case len(parts) == 0:
		return nil, doubt.Refuse(fields.TimeWays(), "no one field was found that holds the time; name it with --time-field, or several with --time-columns")
	}
	named := find(fields, wanted)
	switch taken := fields.Named(r.TimeField); {
	case named != nil && s.options.Profile == nil && slices.Contains(parts, named):
		r.TimeField = named.Name
	case wanted == "" && (len(parts) == 1 || taken != nil && !slices.Contains(parts, taken)):
		r.TimeField = parts[0].Name
	case taken != nil && !slices.Contains(parts, taken):
		return nil, fault.Usagef("the time belongs in %q, which holds something else; add it to --time-columns", wanted)
	}
	return parts, s.writable("time", r.TimeField)
}

func (s *sniffer) timeParts(fields *detect.Fields, wanted string) ([]*detect.Field, error) {
	if len(s.options.TimeColumns) > 0 {
		return flagged(fields, "time-columns", s.options.TimeColumns...)
	}
	if f := find(fields, wanted); f != nil {
		return fields.TimeWith(f), nil
	}
	parts := fields.Time()
	if wanted != "" && (len(parts) == 1 || len(parts) > 1 && s.options.Profile == nil) {
		return nil, s.mismatch("time", parts[0].Name, wanted)
	}
	return parts, nil
}
