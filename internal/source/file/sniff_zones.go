package file

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

const maxZones = 256

// homeZones are asked what an abbreviation means. Some, such as CST and IST, get several answers.
var homeZones = strings.Fields(`Europe/Berlin Europe/London Europe/Lisbon Europe/Dublin Europe/Athens Europe/Moscow
	America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage America/Halifax America/St_Johns Pacific/Honolulu
	Asia/Kolkata Asia/Jerusalem Asia/Shanghai Asia/Manila Asia/Tokyo Asia/Seoul Africa/Johannesburg Africa/Nairobi Africa/Lagos
	Australia/Sydney Australia/Adelaide Australia/Perth Pacific/Auckland`)

var (
	germanLabels = strings.NewReplacer("MESZ", "CEST", "MEZ", "CET")
	americanZone = regexp.MustCompile(`^([PMCEA])(?:ACIFIC|OUNTAIN|ENTRAL|ASTERN|TLANTIC) ([SD])[A-Z ]+ (T)IME$`)
	zoneName     = regexp.MustCompile(`(?i)(?:^|[^a-z])tz(?:$|[^a-z])|time.?zone|zeitzone|(?:utc|gmt|zone).?off`)
	zoneValue    = regexp.MustCompile(`^(?:(?:UTC|GMT) ?[+-]\d\d?(?::?\d\d)?|[+-]\d\d:\d\d|[A-Z][a-z]+/[A-Z][A-Za-z_/-]+|UTC|[A-Z]{1,3}[SDE]T|MES?Z)$`)
)

func spellOffset(seconds int) string {
	return time.Unix(0, 0).In(time.FixedZone("", seconds)).Format("-07:00")
}

// seasons returns the offsets that zone has in a year, by their abbreviations.
func seasons(zone *time.Location, year int) map[string]string {
	offsets := map[string]string{}
	for _, month := range []time.Month{time.January, time.July} {
		label, offset := time.Date(year, month, 15, 0, 0, 0, 0, zone).Zone()
		offsets[label] = spellOffset(offset)
	}
	return offsets
}

// homesOf returns those of homeZones that use all the abbreviations.
func homesOf(year int, labels ...string) (homes []*time.Location) {
	for _, name := range homeZones {
		zone, err := profile.LoadZone(name)
		if err == nil && !slices.ContainsFunc(labels, func(label string) bool { return seasons(zone, year)[germanLabels.Replace(label)] == "" }) {
			homes = append(homes, zone)
		}
	}
	return homes
}

// offsetsOf returns the different offsets that an abbreviation stands for in these zones.
func offsetsOf(label string, year int, zones []*time.Location) (offsets []string) {
	for _, zone := range zones {
		if offset := seasons(zone, year)[germanLabels.Replace(label)]; offset != "" && !slices.Contains(offsets, offset) {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// spelledZone returns the zone that a label spells out, as a name or an offset, or "".
func spelledZone(label string) string {
	label = strings.ReplaceAll(label, " ", "")
	if label == "GMT" {
		return "UTC"
	}
	if zone, err := profile.LoadZone(label); err == nil && (zone == time.UTC || strings.ContainsAny(label, "/+-")) {
		return zone.String()
	}
	// A number is in hours or in seconds. Minutes are left out, since JavaScript gives them the other sign.
	if n, err := strconv.ParseFloat(label, 64); err == nil {
		if math.Abs(n) <= 14 {
			n *= 3600
		}
		if math.Abs(n) <= 14*3600 && math.Mod(n, 900) == 0 {
			return spellOffset(int(n))
		}
	}
	return ""
}

func zoneWays(label string, year int) (ways []doubt.Way) {
	if zone := spelledZone(label); zone != "" {
		return []doubt.Way{doubt.Set("read its times in "+zone, "timezone", zone)}
	}
	label = americanZone.ReplaceAllString(strings.ToUpper(label), "$1$2$3") // "Pacific Standard Time" is PST.
	homes := homesOf(year, label)
	for _, zone := range homes {
		ways = append(ways, doubt.Set("read its times as clocks show them in "+zone.String(), "timezone", zone.String()))
	}
	for _, offset := range offsetsOf(label, year, homes) {
		ways = append(ways, doubt.Set("read its times at "+offset+" all year", "timezone", offset))
	}
	return ways
}

// chooseZoneField finds the field that may give each record's zone.
func (s *sniffer) chooseZoneField(fields *detect.Fields, nameStatesZone bool) error {
	if name := s.options.ZoneField; name != "" {
		f := find(fields, name)
		if f == nil {
			return fault.Usagef("--zone-field %q names no field of its first records", name)
		}
		s.zoneField = f
		return nil
	}
	for _, f := range fields.All() {
		if nameStatesZone || len(f.Values) == 0 || slices.Contains(s.reading.ownFields(), f.Name) {
			continue
		}
		other := func(value []byte) bool { return !zoneValue.Match(value) }
		first := string(f.Values[0])
		holdsZones := !slices.ContainsFunc(f.Values, other) && (spelledZone(first) != "" || homesOf(time.Now().Year(), first) != nil)
		if holdsZones || zoneName.MatchString(f.Path[len(f.Path)-1]) {
			// An offset is exact also in the repeated hour, so it is preferred to a name.
			if s.zoneField == nil || holdsZones && !strings.Contains(first, "/") {
				s.zoneField = f
			}
		}
	}
	return nil
}

// resolveZones gives each label in the times, and each value of the zone field, its zone.
func (s *sniffer) resolveZones(zone *time.Location) error {
	r := &s.reading
	year := s.wallTime(s.first.Text).Year()
	zones := map[string]string{}
	labels := slices.Sorted(maps.Keys(s.times.Labels))
	for _, label := range labels {
		if zones[label] = cmp.Or(s.times.Labels[label], s.zoneOfLabel(label, labels, zone, year)); zones[label] == "" {
			if s.options.Given.Timezone == "" || len(labels) > 1 {
				return doubt.Refuse(zoneWays(label, year), "its times are marked %q, which does not settle the offset; give --timezone with a zone that has this abbreviation", label)
			}
			zones[label] = zone.String()
		}
	}
	if s.zoneField != nil && s.times.Zoneless(r.TimeFormat) {
		column, err := s.resolveZoneField(zone, year)
		if err != nil {
			return err
		}
		if maps.Copy(zones, column); len(column) > 0 {
			r.ZoneField = s.zoneField.Name
		}
	} else if s.options.ZoneField != "" {
		s.noticef("Its times have their own offsets, so --zone-field does nothing.")
	}
	r.Zones = zones
	return nil
}

// zoneOfLabel asks zone what a label means, then the zones that have all the labels, and then any.
func (s *sniffer) zoneOfLabel(label string, all []string, zone *time.Location, year int) string {
	if spelled := spelledZone(label); spelled != "" {
		return spelled
	}
	for _, zones := range [][]*time.Location{{zone}, homesOf(year, all...), homesOf(year, label)} {
		if offsets := offsetsOf(label, year, zones); len(offsets) == 1 {
			return offsets[0]
		}
	}
	return ""
}

// resolveZoneField returns the zone of each value of the zone field, or nil if the field is not used.
func (s *sniffer) resolveZoneField(zone *time.Location, year int) (map[string]string, error) {
	name, named, given := s.zoneField.Name, s.options.ZoneField != "", s.options.Given.Timezone != ""
	labels := slices.Sorted(maps.Keys(s.zoneValues))
	zones, own := map[string]string{}, slices.Collect(maps.Values(seasons(zone, year)))
	agrees := len(labels) > 1 // With --timezone, the field only says which season it is.
	for _, label := range labels {
		zones[label] = s.zoneOfLabel(label, labels, zone, year)
		agrees = agrees && slices.Contains(own, strings.Replace(zones[label], "UTC", "+00:00", 1))
	}
	if given && !named && !agrees {
		s.noticef("--timezone decides, not the zone in %q; --zone-field would use that.", name)
		return nil, nil
	}
	for _, label := range labels {
		if zones[label] != "" && len(labels) <= maxZones {
			continue
		}
		const unclear = "%q gives its zone as %.40q, which does not settle the offset; give --timezone with a name such as Europe/Berlin, or a fixed offset such as +01:00"
		if named {
			return nil, doubt.Refuse(zoneWays(label, year), unclear, name, label)
		}
		s.doubtf(doubt.UnusedZone, zoneWays(label, year), "its times were read as %s, but "+unclear, zone, name, label)
		return nil, nil
	}
	// A file that says CET in July may mean the zone rather than the offset.
	if homes := homesOf(year, labels...); len(labels) == 1 && len(homes) > 0 && !named {
		for _, text := range []string{s.first.Text, string(s.lastTime)} {
			if label, _ := s.wallTime(text).In(homes[0]).Zone(); label != germanLabels.Replace(labels[0]) {
				s.doubtf(doubt.UnusedZone, zoneWays(labels[0], year), "%q says %s throughout, which was read as %s, but at %q that zone has %s", name, labels[0], zones[labels[0]], text, label)
				break
			}
		}
	}
	return zones, nil
}

// wallTime reads a time as if it were in UTC. It returns the present for one that it cannot read.
func (s *sniffer) wallTime(text string) time.Time {
	parser := timeformat.NewParser(s.reading.TimeFormat, time.UTC)
	rest, _ := timeformat.CutLabel([]byte(text))
	for _, text := range [][]byte{[]byte(text), rest} {
		if t, reason := parser.Parse(text); reason == "" {
			return t.Time()
		}
	}
	return time.Now()
}

func (s *sniffer) addZoneValue(field fieldReader) {
	if s.zoneField == nil || len(s.zoneValues) > maxZones {
		return
	}
	if value := field(s.zoneField.Path); len(value) > 0 && !s.zoneValues[string(value)] {
		s.zoneValues[string(bytes.ToValidUTF8(value[:min(len(value), 64)], []byte("\ufffd")))] = true
	}
}

// settleRepeatedHours sets the order of the rows, if it tells each repeated time from its twin: the
// rows run one way, and each series goes through each repeated hour exactly twice.
func (s *sniffer) settleRepeatedHours(ctx context.Context) error {
	named := func(zone string) bool { return strings.Contains(zone, "/") }
	if !s.times.Repeats && !slices.ContainsFunc(slices.Collect(maps.Values(s.reading.Zones)), named) {
		return nil
	}
	for _, order := range []string{oldestFirst, newestFirst} {
		trying := s.reading
		trying.RowOrder = order
		c, err := newRecordConverter(&trying)
		if err != nil {
			return err
		}
		var last time.Time
		var steps [3]int64 // back, none and forward
		err = s.file.walk(ctx, &trying, func(f frame) error {
			if parts, ok := c.timeOf(f.text); ok {
				if t, reason := c.rewriter().parse(parts, c.field); reason == "" {
					if !last.IsZero() {
						steps[1+t.Time().Compare(last)]++
					}
					last = t.Time()
				}
			}
			return nil
		})
		hours := slices.Collect(maps.Values(c.rewriter().hours))
		if err != nil || len(hours) == 0 {
			return err
		}
		if order == newestFirst {
			slices.Reverse(steps[:])
		}
		if steps[2] >= 3*steps[0] && len(hours) < maxRepeatedHours && !slices.ContainsFunc(hours, func(p *passes) bool { return p.count != 2 }) {
			s.reading.RowOrder = order
			return nil
		}
	}
	return nil
}

// checkZones checks that the reading gives no label a zone that it cannot have.
func (c *readingCheck) checkZones() *Misreading {
	r := &c.file.Reading
	zone, _ := profile.LoadZone(r.Timezone) // It is valid if there are any labels.
	for _, label := range slices.Sorted(maps.Keys(r.Zones)) {
		says := fmt.Sprintf("it reads the zone %.40q as %s", label, r.Zones[label])
		if spelled := spelledZone(label); spelled != "" && spelled != r.Zones[label] {
			return misread("%s", says)
		}
		var known []string
		for year := 1970; year <= 2030; year += 10 {
			known = append(known, offsetsOf(label, year, append(homesOf(year, label), zone))...)
		}
		if len(known) > 0 && !slices.Contains(known, r.Zones[label]) && r.Zones[label] != r.Timezone {
			return &Misreading{says + ", but it is usually " + known[0], true}
		}
	}
	return nil
}
