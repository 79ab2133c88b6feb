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
	Asia/Dhaka Asia/Riyadh Asia/Dubai Asia/Hong_Kong Asia/Jakarta Asia/Karachi Asia/Singapore Africa/Maputo
	Australia/Sydney Australia/Adelaide Australia/Perth Pacific/Auckland`)

// localLabels are abbreviations that people use, where the zone database has only an offset.
var localLabels = map[string]string{"Asia/Dhaka": "BST", "Asia/Riyadh": "AST", "Asia/Dubai": "GST", "Asia/Singapore": "SGT"}

var (
	germanLabels = strings.NewReplacer("MESZ", "CEST", "MEZ", "CET")
	americanZone = regexp.MustCompile(`^([PMCEA])(?:ACIFIC|OUNTAIN|ENTRAL|ASTERN|TLANTIC) ([SD])[A-Z ]+ (T)IME$`)
	zoneName     = regexp.MustCompile(`(?i)(?:^|[^a-z])tz(?:$|[^a-z])|time.?zone|zeitzone|(?:utc|gmt|zone).?off|offset.?min`)
	zoneValue    = regexp.MustCompile(`^(?:(?:UTC|GMT) ?[+-]\d\d?(?::?\d\d)?|[+-]\d\d:\d\d|[A-Z][a-z]+/[A-Z][A-Za-z_/-]+|UTC|[A-Z]{1,3}[SDE]T|MES?Z)$`)
)

func spellOffset(seconds int) string {
	return time.Unix(0, 0).In(time.FixedZone("", seconds)).Format("-07:00")
}

func isFixed(zone *time.Location) bool {
	return zone == time.UTC || strings.ContainsAny(zone.String()[:1], "+-")
}

// seasons returns the offsets that zone has in a year, by their abbreviations.
func seasons(zone *time.Location, year int) map[string]string {
	offsets := map[string]string{}
	for _, month := range []time.Month{time.January, time.July} {
		label, offset := time.Date(year, month, 15, 0, 0, 0, 0, zone).Zone()
		offsets[cmp.Or(localLabels[zone.String()], label)] = spellOffset(offset)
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

// namedZone returns the zone that a text gives by its name or as an offset with a sign, or "".
func namedZone(text string) string {
	if text == "GMT" {
		return "UTC"
	}
	if zone, err := profile.LoadZone(text); err == nil && (zone == time.UTC || strings.ContainsAny(text, "/+-")) {
		return zone.String()
	}
	return ""
}

// spelledZone returns the zone that a record's label spells out, or "".
func spelledZone(label string) string {
	label = strings.ReplaceAll(label, " ", "")
	if digits := strings.TrimLeft(label, "+-"); len(digits) == 3 && countDigits([]byte(digits)) == 3 {
		return "" // -300 may be three hours, or five in minutes.
	}
	if zone := namedZone(label); zone != "" {
		return zone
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

func zoneWay(zone string) doubt.Way {
	does := "read its times as clocks show them in " + zone
	if !strings.Contains(zone, "/") {
		does = "read its times at " + zone + " all year"
	}
	return doubt.Set(does, "timezone", zone).And("zone-field")
}

// zoneWays returns a way for each zone that all the labels may mean.
func zoneWays(year int, labels ...string) (ways []doubt.Way) {
	const maxWays = 6
	if zone := spelledZone(labels[0]); zone != "" && len(labels) == 1 {
		return []doubt.Way{zoneWay(zone)}
	}
	// mayMean returns the offsets that a label may have in some zones. Minutes may have either sign.
	mayMean := func(label string, zones ...*time.Location) []string {
		if minutes, err := strconv.Atoi(label); err == nil && minutes%15 == 0 && max(minutes, -minutes) <= 14*60 {
			return []string{spellOffset(60 * minutes), spellOffset(-60 * minutes)}
		}
		return offsetsOf(americanZone.ReplaceAllString(strings.ToUpper(label), "$1$2$3"), year, zones) // "Pacific Standard Time" is PST.
	}
	var homes, fixed []string
	for _, home := range homesOf(year) {
		own := slices.Collect(maps.Values(seasons(home, year)))
		if !slices.ContainsFunc(labels, func(label string) bool {
			return !slices.ContainsFunc(mayMean(label, home), func(offset string) bool { return slices.Contains(own, offset) })
		}) {
			homes = append(homes, home.String())
		}
	}
	if len(labels) == 1 {
		fixed = mayMean(labels[0], homesOf(year)...)
	}
	if _, err := strconv.Atoi(labels[0]); err == nil && fixed != nil { // An offset says nothing of summer time.
		homes = nil
	}
	for _, zone := range slices.Concat(homes[:min(len(homes), maxWays)], fixed) {
		ways = append(ways, zoneWay(zone))
	}
	return ways
}

// doubtUnclear doubts times that were read in zone, though the file or a field gives these labels.
func (s *sniffer) doubtUnclear(source string, zone *time.Location, labels ...string) {
	s.doubtf(doubt.UnusedZone, zoneWays(s.wallTime(s.first.Text).Year(), labels...),
		"its times were read as %s, but %s mentions the zone %.40q; give --timezone with a name such as Europe/Berlin, or a fixed offset such as +01:00", zone, source, labels[0])
}

// checkSeason looks at a file's only label. CET in July may mean the zone rather than the offset, so it takes --timezone.
func (s *sniffer) checkSeason(label string, zone *time.Location, year int) {
	homes := slices.DeleteFunc(homesOf(year, label), func(home *time.Location) bool {
		return seasons(home, year)[germanLabels.Replace(label)] != s.reading.Zones[label]
	})
	if len(homes) == 0 || len(seasons(homes[0], year)) == 1 {
		return
	}
	for _, text := range []string{s.first.Text, string(s.lastTime)} {
		switch usual, _ := s.wallTime(text).In(homes[0]).Zone(); {
		case usual == germanLabels.Replace(label):
			continue
		case s.options.Given.Timezone == "":
			s.doubtf(doubt.UnusedZone, zoneWays(year, label), "it says %s throughout, which was read as %s, but at %q that zone has %s", label, s.reading.Zones[label], text, usual)
		case seasons(zone, year)[germanLabels.Replace(label)] != "":
			s.reading.Zones[label] = zone.String()
		}
		return
	}
}

// chooseZoneField finds the field that may give each record's zone.
func (s *sniffer) chooseZoneField(fields *detect.Fields, nameStatesZone bool) error {
	if name := s.options.ZoneField; name != "" {
		named, err := flagged(fields, "zone-field", name)
		if err == nil {
			s.zoneField = named[0]
		}
		return err
	}
	for _, f := range fields.All() {
		if nameStatesZone || len(f.Values) == 0 || s.reading.isOwn(f.Name) {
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
	r, given := &s.reading, s.options.Given.Timezone != ""
	year := s.wallTime(s.first.Text).Year()
	r.Zones = map[string]string{}
	labels := slices.Sorted(maps.Keys(s.times.Labels))
	for _, label := range labels {
		if r.Zones[label] = cmp.Or(s.times.Labels[label], s.zoneOfLabel(label, labels, zone, year)); r.Zones[label] != "" {
			continue
		}
		if !given || len(labels) > 1 && isFixed(zone) {
			ways := zoneWays(year, labels...)
			if ways == nil && len(labels) == 1 {
				ways = []doubt.Way{doubt.Set("read its times as UTC, or in another zone that you put there", "timezone", "UTC")}
			}
			return doubt.Refuse(ways, "its times are marked %q, which does not settle the offset; give --timezone with a zone that has this abbreviation", label)
		}
		r.Zones[label] = zone.String()
	}
	if s.zoneField != nil && s.times.Zoneless(r.TimeFormat) {
		s.resolveZoneField(zone, year)
	} else if s.options.ZoneField != "" {
		s.noticef("Its times have their own offsets, so --zone-field does nothing.")
	}
	for label := range r.Zones {
		if len(r.Zones) == 1 && !s.times.SaysGMT && s.times.Labels[label] == "" && s.options.ZoneField == "" && spelledZone(label) == "" {
			s.checkSeason(label, zone, year)
		}
	}
	return nil
}

// zoneOfLabel asks zone what a label means, then the zones that have all the labels, and then any.
func (s *sniffer) zoneOfLabel(label string, all []string, zone *time.Location, year int) string {
	if spelled := spelledZone(label); spelled != "" {
		return spelled
	}
	if s.times.SaysGMT {
		all = append(slices.Clip(all), "GMT")
	}
	for _, zones := range [][]*time.Location{{zone}, homesOf(year, all...), homesOf(year, label)} {
		if offsets := offsetsOf(label, year, zones); len(offsets) == 1 {
			return offsets[0]
		}
	}
	return ""
}

// resolveZoneField makes the reading use the zone field, if each of its values is a clear zone.
func (s *sniffer) resolveZoneField(zone *time.Location, year int) {
	name, labels := s.zoneField.Name, slices.Sorted(maps.Keys(s.zoneValues))
	zones, own := map[string]string{}, slices.Collect(maps.Values(seasons(zone, year)))
	agrees := len(labels) > 1 // With --timezone, the field only says which season it is.
	for _, label := range labels {
		zones[label] = s.zoneOfLabel(label, labels, zone, year)
		agrees = agrees && slices.Contains(own, strings.Replace(zones[label], "UTC", "+00:00", 1))
	}
	switch unclear := slices.IndexFunc(labels, func(label string) bool { return zones[label] == "" || len(labels) > maxZones }); {
	case len(labels) == 0:
	case s.options.Given.Timezone != "" && s.options.ZoneField == "" && !agrees:
		s.noticef("--timezone decides, not the zone in %q; --zone-field would use that.", name)
	case unclear >= 0:
		labels[0], labels[unclear] = labels[unclear], labels[0]
		s.doubtUnclear(strconv.Quote(name), zone, labels...)
	default:
		maps.Copy(s.reading.Zones, zones)
		s.reading.ZoneField = name
	}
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
