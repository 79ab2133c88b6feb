package file

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// dwdUTCSince is when the last of DWD's products changed from UTC+1 to UTC.
const dwdUTCSince = "2000"

// sniffTimes decides the format and zone of the times, and whether they need rewriting.
func (s *sniffer) sniffTimes(ctx context.Context, parts []*detect.Field) error {
	r := &s.reading
	for _, part := range parts {
		r.TimeParts = append(r.TimeParts, part.Name)
		s.metadata.addTimeName(part.Name)
	}
	r.TimeFormat = cmp.Or(timeformat.Format(s.options.TimeFormat), timeformat.ISO)
	zone, err := profile.LoadZone(cmp.Or(s.options.Given.Timezone, s.metadata.zoneName(), s.profileZone()))
	if err != nil {
		return err
	}
	r.Timezone = zone.String()

	asIs := r.Form != Table && s.options.TimeFormat == "" && slices.Equal(r.TimeParts, []string{r.TimeField}) && s.profileReads(parts[0])
	if !asIs || r.Form != NDJSON {
		if err := s.survey(ctx); err != nil {
			return err
		}
	}
	if s.options.TimeFormat == "" {
		if r.TimeFormat, err = s.times.Decide(s.hints()); err != nil {
			return err
		}
	}
	if err := s.explainTimes(zone); err != nil {
		return err
	}
	if asIs && s.isProfileFormat(r.TimeFormat) {
		r.TimeParts, r.TimeFormat, r.Timezone = nil, "", ""
	}
	return nil
}

func (s *sniffer) profileZone() string {
	if s.options.Profile != nil {
		return s.options.Profile.Timezone
	}
	return "UTC"
}

func (s *sniffer) hints() timeformat.Hints {
	field := s.reading.TimeParts[0]
	hints := timeformat.Hints{Field: field[strings.LastIndexByte(field, '.')+1:], Unit: s.options.Given.EpochUnit, UnitFlag: "--time-format epoch-"}
	if s.options.Profile != nil && s.reading.Form != Table {
		hints.Fallback = s.options.Profile.EpochUnit
	}
	return hints
}

// isProfileFormat reports whether the profile parses times as format does. A profile that is not
// detected yet will adopt the file's epoch unit.
func (s *sniffer) isProfileFormat(format timeformat.Format) bool {
	unit := format.EpochUnit()
	return format == timeformat.ISO || unit != "" && (s.options.Profile == nil || unit == s.options.Profile.EpochUnit)
}

// profileReads reports whether the profile would correctly parse at least half of f's sampled times
// without rewriting. It adds those times to s.times.
func (s *sniffer) profileReads(f *detect.Field) bool {
	readable := f.Numbers
	for _, value := range f.Values {
		s.addTime([][]byte{value}, 0)
		if _, reason := canon.ParseTime(value, time.UTC); reason != record.BadTime {
			readable++
		}
	}
	format, err := s.times.Decide(s.hints())
	return err == nil && s.isProfileFormat(format) && readable*2 >= len(f.Values) && s.reading.Timezone == s.profileZone()
}

func (s *sniffer) survey(ctx context.Context) error {
	s.times, s.first, s.oldDWD = timeformat.Evidence{}, example{}, example{}
	if s.reading.Form == Table {
		return s.surveyTable(ctx)
	}
	c, err := newConverter(&s.reading)
	if err != nil {
		return err
	}
	var object []byte
	return s.file.walk(ctx, &s.reading, func(f frame) error {
		object = appendWithoutNaN(object[:0], f.text)
		if texts, ok := c.(*objectConverter).timeTexts(object); ok {
			s.addTime(texts, f.line)
		}
		return nil
	})
}

func (s *sniffer) addTime(parts [][]byte, line int64) {
	if s.joined = s.reading.TimeFormat.Join(s.joined[:0], parts); len(s.joined) == 0 {
		return
	}
	s.times.Add(s.joined, line)
	s.first.add(s.joined, line)
	if countDigits(s.joined) >= 10 && string(s.joined[:4]) < dwdUTCSince && profile.IsDWDTime(s.reading.TimeParts[0]) {
		s.oldDWD.add(s.joined, line)
	}
}

// explainTimes reports how the first time is read, and what was assumed about years and the zone.
// It returns an error if the file's zone is ambiguous.
func (s *sniffer) explainTimes(zone *time.Location) error {
	r := &s.reading
	if t, reason := timeformat.NewParser(r.TimeFormat, zone).Parse([]byte(s.first.text)); reason == "" {
		if read := string(canon.AppendTime(nil, t)); read != s.first.text {
			s.detected("%q is read as %s", s.first.text, read)
		}
	}
	if s.times.ShortYears() && s.options.TimeFormat == "" {
		s.noticef("Its years have two digits, and are taken to lie in 1969 to 2068.")
	}
	switch {
	case !s.times.Zoneless(r.TimeFormat) || s.options.Given.Timezone != "":
	case s.metadata.several:
		return fault.Usagef("it states several zones; download it in UTC, or each place in a file of its own")
	case s.metadata.zoneName() != "":
		s.detected("it states the zone %s", zone)
	case s.metadata.unclearZone != "":
		return fault.Usagef("it gives its zone as %.40q, which does not settle the offset; give --timezone with a name such as Europe/Berlin, or a fixed offset such as +01:00", s.metadata.unclearZone)
	default:
		s.noticef("Its times carry no zone, and are read as %s; --timezone gives another.", zone)
		if s.oldDWD.count > 0 {
			s.noticef("Warning: it has %s from before %s, such as %s. DWD gave older data in UTC+1 (MEZ); the station's Metadaten_Parameter file says until when. Seal those years from a file of their own with --timezone +01:00.",
				text.Count(s.oldDWD.count, "record"), dwdUTCSince, s.oldDWD.text)
		}
	}
	return nil
}

// describe returns a description of r for the user.
func (r *Reading) describe() []string {
	form := formNames[r.Form]
	if r.Form == Table {
		form = fmt.Sprintf("table of %s separated by %q", text.Count(len(r.Columns), "column"), r.Separator)
		if len(r.DecimalComma) > 0 {
			form += ", decimal comma"
		}
	}
	form += ", " + r.Encoding
	if r.Compression != "" {
		form += ", " + r.Compression
	}
	if r.Comment != "" {
		form += fmt.Sprintf(", without lines that begin with %q", r.Comment)
	}
	if r.AsMessages() {
		return []string{form + ", as messages"}
	}
	station := fmt.Sprintf("station in %q", r.StationField)
	if r.Station != "" {
		station += fmt.Sprintf(", or else %q", r.Station)
	}
	times := fmt.Sprintf("time in %q", r.TimeField)
	if len(r.TimeParts) > 1 || len(r.TimeParts) == 1 && r.TimeParts[0] != r.TimeField {
		times += fmt.Sprintf(", from %q", r.TimeParts)
	}
	if len(r.TimeParts) > 0 {
		times += fmt.Sprintf(", format %q, zone %s", r.TimeFormat, r.Timezone)
	}
	return []string{form, station, times}
}
