package file

import (
	"errors"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// The orders of rows.
const (
	oldestFirst = "oldest-first"
	newestFirst = "newest-first"
)

// maxRepeatedHours is part of the stored format.
const maxRepeatedHours = 100_000

// fieldReader returns the text of a field of the record at hand, which is valid until the next call.
type fieldReader func(profile.Path) []byte

// timeRewriter turns the parts of a time into its canonical JSON string.
type timeRewriter struct {
	format  timeformat.Format
	halfDay bool
	parser  *timeformat.Parser
	joined  []byte

	zone      *time.Location
	zones     map[string]*time.Location
	zoneField profile.Path
	order     string
	series    []profile.Path // the fields of the station and the quantity
	hours     map[repeatedHour]*passes
}

// repeatedHour is the times that one clock change repeats, in one series.
type repeatedHour struct {
	series string
	change int64
}

// passes counts how often a series has gone through a repeated hour.
type passes struct {
	count int
	last  time.Time
}

func newTimeRewriter(r *Reading) (*timeRewriter, error) {
	zone, err := profile.LoadZone(r.Timezone)
	errs := []error{err, r.TimeFormat.Check()}
	w := &timeRewriter{
		format: r.TimeFormat, halfDay: r.HalfDay, parser: timeformat.NewParser(r.TimeFormat, zone), zone: zone, zones: map[string]*time.Location{},
		order: r.RowOrder, hours: map[repeatedHour]*passes{},
	}
	for label, name := range r.Zones {
		w.zones[label], err = profile.LoadZone(name)
		errs = append(errs, err)
	}
	var paths pathParser
	w.zoneField = paths.optional(r.ZoneField)
	for _, field := range slices.Concat([]string{r.StationField, r.QuantityField}, r.StationWith) {
		if field != "" {
			w.series = append(w.series, paths.parse(field))
		}
	}
	return w, errors.Join(append(errs, paths.err)...)
}

func (w *timeRewriter) append(dst []byte, parts [][]byte, field fieldReader) ([]byte, record.Reason) {
	t, reason := w.parse(parts, field)
	if reason != "" {
		return dst, reason
	}
	return append(canon.AppendTime(append(dst, '"'), t), '"'), ""
}

func (w *timeRewriter) parse(parts [][]byte, field fieldReader) (record.Instant, record.Reason) {
	w.joined = joinTime(w.joined[:0], parts, w.format, w.halfDay)
	zone := w.zone
	if w.zoneField != nil && len(w.joined) > 0 {
		if label := field(w.zoneField); len(label) > 0 {
			if zone = w.zones[string(label)]; zone == nil {
				return record.Instant{}, record.BadTime
			}
		}
	}
	t, reason := w.parser.ParseIn(w.joined, zone)
	if reason == record.BadTime && len(w.zones) > 0 {
		if rest, label := timeformat.CutLabel(w.joined); w.zones[string(label)] != nil {
			zone = w.zones[string(label)]
			t, reason = w.parser.ParseIn(rest, zone)
		}
	}
	if reason == record.RepeatedTime && w.order != "" {
		return w.settle(zone, field)
	}
	return t, reason
}

// seriesOf returns what tells the record at hand from those of other series.
func (w *timeRewriter) seriesOf(field fieldReader) (series string) {
	for _, path := range w.series {
		text := field(path)
		series += string(text[:min(len(text), record.MaxStationBytes)]) + "\x00"
	}
	return series
}

// settle chooses between the two instants of a repeated time. A series begins its second pass through
// the hour where its clock fails to move on.
func (w *timeRewriter) settle(zone *time.Location, field fieldReader) (record.Instant, record.Reason) {
	earlier, later := w.parser.BothInstants(zone)
	change, _ := later.Time().In(zone).ZoneBounds()
	key := repeatedHour{w.seriesOf(field), change.Unix()}
	p, now, onward := w.hours[key], earlier.Time(), 1
	instants := [2]record.Instant{earlier, later}
	if w.order == newestFirst {
		instants, onward = [2]record.Instant{later, earlier}, -1
	}
	switch {
	case p == nil && len(w.hours) == maxRepeatedHours:
		return record.Instant{}, record.RepeatedTime
	case p == nil:
		p = &passes{count: 1}
		w.hours[key] = p
	case now.Compare(p.last) != onward:
		p.count++
	}
	if p.last = now; p.count > len(instants) {
		return record.Instant{}, record.RepeatedTime
	}
	return instants[p.count-1], ""
}

// joinTime appends the time that parts spell. If halfDay is set, the last of them is AM or PM.
func joinTime(dst []byte, parts [][]byte, format timeformat.Format, halfDay bool) []byte {
	if !halfDay || slices.ContainsFunc(parts, func(part []byte) bool { return len(part) == 0 }) {
		return format.Join(dst, parts)
	}
	last := len(parts) - 1
	return append(append(format.Join(dst, parts[:last]), ' '), parts[last]...)
}
