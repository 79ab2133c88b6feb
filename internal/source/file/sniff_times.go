package file

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// dwdUTCSince is when the last of DWD's products changed from UTC+1 to UTC.
const dwdUTCSince = "2000"

// sniffTimes decides the format and zone of the times, and whether they need rewriting.
func (s *sniffer) sniffTimes(ctx context.Context, parts []*detect.Field, fields *detect.Fields) error {
	r := &s.reading
	var nameStatesZone bool
	for _, part := range parts {
		for _, name := range append(s.unitsOf(part.Path), part.Name) {
			nameStatesZone = s.metadata.addTimeName(name) || nameStatesZone
		}
	}
	r.TimeFormat = cmp.Or(s.options.timeFormat(), timeformat.ISO)
	zone, err := profile.LoadZone(cmp.Or(s.options.Given.Timezone, s.metadata.zoneName(), s.profileZone()))
	if err = cmp.Or(err, s.chooseZoneField(fields, nameStatesZone)); err != nil {
		return err
	}
	r.Timezone = zone.String()

	asIs := r.Form != Table && s.options.TimeFormat == "" && slices.Equal(r.TimeParts, []string{r.TimeField}) && s.profileReads(parts[0])
	if !asIs || !r.Form.byLine() {
		if err := s.survey(ctx, zone); err != nil {
			return err
		}
	}
	if s.options.TimeFormat == "" {
		if r.TimeFormat, err = s.times.Decide(s.hints()); err != nil {
			return err
		}
	}
	s.checkDateOrder()
	if !s.doubts.Has(doubt.UnusedClock) {
		s.doubts = append(s.doubts, s.times.ClockDoubts()...)
	}
	if !s.options.firstVersion {
		if err := cmp.Or(s.resolveZones(zone), s.settleRepeatedHours(ctx)); err != nil {
			return err
		}
	}
	if err := s.explainTimes(zone); err != nil {
		return err
	}
	if asIs && s.isProfileFormat(r.TimeFormat) && !r.usesZones() {
		if s.zoneAssumed && r.Form.byLine() {
			s.file.unsurveyed = new(*s)
		}
		r.TimeParts, r.TimeFormat, r.Timezone = nil, "", ""
	}
	return nil
}

// statedOrder returns the order of dates that the time's column states in its name or its unit, or "".
func (s *sniffer) statedOrder() timeformat.Format {
	path, _ := profile.ParsePath(s.reading.TimeParts[0]) // It is the name of a field.
	return timeformat.StatedOrder(path[len(path)-1] + " " + strings.Join(s.unitsOf(path), " "))
}

// unitsOf returns a column's cells in the rows of units.
func (s *sniffer) unitsOf(path profile.Path) (cells []string) {
	for _, row := range s.units {
		if i := slices.Index(s.reading.Columns, path[0]); i >= 0 && i < len(row.cells) {
			cells = append(cells, row.cells[i])
		}
	}
	return cells
}

// checkDateOrder doubts an order of dates that the file's header, or the course of its dates, speaks against.
func (s *sniffer) checkDateOrder() {
	format, stated, given := s.reading.TimeFormat, s.statedOrder(), s.options.TimeFormat != ""
	if format.OrdersDates() && stated != "" && stated != format && !given {
		s.doubtf(doubt.DateOrder, timeformat.Ways(format), "its header says that dates are %s, but some can only be %s", stated, format)
	} else {
		s.doubts = append(s.doubts, s.times.OrderDoubts(format, given || stated == format, time.Now())...)
	}
}

func (s *sniffer) profileZone() string {
	if s.options.Profile != nil {
		return s.options.Profile.Timezone
	}
	return "UTC"
}

func (s *sniffer) hints() timeformat.Hints {
	field := s.reading.TimeParts[0]
	hints := timeformat.Hints{Field: field[strings.LastIndexByte(field, '.')+1:], Unit: s.options.Given.EpochUnit, UnitFlag: "--time-format epoch-", Order: s.statedOrder()}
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
	zoned := s.times.Labels != nil || s.zoneField != nil && s.times.Zoneless(format)
	return err == nil && !zoned && s.isProfileFormat(format) && readable*2 >= len(f.Values) && s.reading.Timezone == s.profileZone()
}

// survey gathers the evidence on times from the whole file.
func (s *sniffer) survey(ctx context.Context, zone *time.Location) error {
	add, err := s.beginSurvey(zone)
	if err != nil {
		return err
	}
	if s.reading.Form == Table {
		return s.surveyTable(ctx)
	}
	return s.file.walk(ctx, &s.reading, func(f frame) error {
		add(f)
		return nil
	})
}

// beginSurvey forgets the times of the sample, and returns the function that adds that of a frame.
func (s *sniffer) beginSurvey(zone *time.Location) (func(frame), error) {
	s.times, s.first, s.oldDWD, s.zoneValues = timeformat.Evidence{Given: s.options.timeFormat()}, doubt.Example{}, doubt.Example{}, map[string]bool{}
	if !isFixed(zone) {
		s.times.Zone = zone
	}
	c, err := newRecordConverter(&s.reading)
	if err != nil {
		return nil, err
	}
	s.nights = nights{counts: map[night]map[time.Time]int{}, seriesOf: c.rewriter().seriesOf}
	field := c.field
	return func(f frame) {
		if parts, ok := c.timeOf(f.text); ok {
			s.addRecord(parts, field, f.line)
		}
	}, nil
}

func (s *sniffer) addRecord(parts [][]byte, field fieldReader, line int64) {
	s.addTime(parts, line)
	if len(s.joined) > 0 {
		s.addZoneValue(field)
		s.nights.add(s.times.Night, field)
	}
}

func (s *sniffer) addTime(parts [][]byte, line int64) {
	if s.joined = joinTime(s.joined[:0], parts, s.reading.TimeFormat, s.reading.HalfDay); len(s.joined) == 0 {
		return
	}
	s.times.Add(s.joined, line)
	s.first.Add(s.joined, line)
	s.lastTime = append(s.lastTime[:0], s.joined...)
	if countDigits(s.joined) >= 10 && string(s.joined[:4]) < dwdUTCSince && profile.IsDWDTime(s.reading.TimeParts[0]) {
		s.oldDWD.Add(s.joined, line)
	}
}

// explainTimes reports how the first time is read, and what was assumed about years and the zone.
// It returns an error if the file's zone is ambiguous.
func (s *sniffer) explainTimes(zone *time.Location) error {
	r := &s.reading
	if t, reason := timeformat.NewParser(r.TimeFormat, zone).Parse([]byte(s.first.Text)); reason == "" && !r.usesZones() {
		if read := string(canon.AppendTime(nil, t)); read != s.first.Text {
			s.detected("%q is read as %s", s.first.Text, read)
		}
	}
	if s.times.ShortYears() && s.options.TimeFormat == "" {
		s.noticef("Its years have two digits, and are taken to lie in 1969 to 2068.")
	}
	switch {
	case !s.times.Zoneless(r.TimeFormat) || s.options.Given.Timezone != "" || r.ZoneField != "":
	case s.metadata.several:
		return fault.Usagef("it states several zones; download it in UTC, or each place in a file of its own")
	case s.metadata.zoneName() != "":
		s.detected("it states the zone %s", zone)
	case s.metadata.unclearZone != "":
		s.doubtUnclear("it", zone, s.metadata.unclearZone)
	default:
		s.zoneAssumed = true
		s.checkNights()
		s.noticef("Its times carry no zone, and are read as %s; --timezone gives another.", zone)
		if s.oldDWD.Count > 0 {
			s.noticef("Warning: it has %s from before %s, such as %s. DWD gave older data in UTC+1 (MEZ); the station's Metadaten_Parameter file says until when. Seal those years from a file of their own with --timezone +01:00.",
				text.Count(s.oldDWD.Count, "record"), dwdUTCSince, s.oldDWD.Text)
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
	if r.MinCells > 0 {
		form += fmt.Sprintf(", rows of at least %d cells", r.MinCells)
	}
	form += ", " + r.Encoding
	if r.Sheet != "" {
		form = fmt.Sprintf("table of %s in the sheet %q", text.Count(len(r.Columns), "column"), r.Sheet)
	} else if r.Compression != "" {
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
	lines := []string{form, station, times}
	if r.ZoneField != "" {
		lines = append(lines, fmt.Sprintf("each record's zone in %q", r.ZoneField))
	}
	for _, label := range slices.Sorted(maps.Keys(r.Zones)) {
		lines = append(lines, fmt.Sprintf("the zone %q is %s", label, r.Zones[label]))
	}
	if r.RowOrder != "" {
		lines = append(lines, "the order of the rows, "+r.RowOrder+", settles the hour that a clock change repeats")
	}
	for _, field := range r.unitFields() {
		lines = append(lines, fmt.Sprintf("%q without its unit %q", field, r.Units[field]))
	}
	if r.QuantityField != "" {
		lines = append(lines, fmt.Sprintf("a field for each quantity in %q, with the value in %q", r.QuantityField, r.ValueField))
	}
	if len(r.StationWith) > 0 {
		lines = append(lines, fmt.Sprintf("each station with its %q", r.StationWith))
	}
	for _, field := range slices.Sorted(maps.Keys(r.MissingIn)) {
		lines = append(lines, fmt.Sprintf("in %q, %v is missing and in no aggregate", field, r.MissingIn[field]))
	}
	return lines
}
