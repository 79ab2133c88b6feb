package file

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
)

// metadata is what a file states about all its records, in title rows or in the enclosing document.
type metadata struct {
	station             string
	latitude, longitude string
	zone                string
	offset              string // overrides zone: Open-Meteo names a zone, but uses one offset all year
	unclearZone         string // such as CET, which may or may not include summer time
	mentionedZone       string // by a title row or a unit, which may be about something else than the records
	several             bool   // whether the file gives different offsets, for several places
}

// addRows reads title rows: "name: value", "name,value", or names above their values.
func (s *metadata) addRows(rows []headRow) {
	for _, row := range rows {
		if line := strings.Join(row.cells, " "); aboutTime.MatchString(line) {
			s.addMention(line)
		}
	}
	for i := 0; i < len(rows); i++ {
		cells := rows[i].cells
		hasValues := func() bool { return i+1 < len(rows) && rows[i+1].numeric && len(rows[i+1].cells) == len(cells) }
		if len(cells) > 2 && !rows[i].numeric && hasValues() {
			for ; hasValues(); i++ {
				for column, name := range cells {
					s.add(name, rows[i+1].cells[column])
				}
			}
		} else if name, value, ok := strings.Cut(cells[0], ":"); len(cells) == 1 && ok {
			s.add(name, value)
		} else if len(cells) == 2 {
			s.add(cells[0], cells[1])
		}
	}
}

func (s *metadata) add(name, value string) {
	name, value = strings.ToLower(strings.Trim(name, "#: ")), strings.TrimSpace(value)
	switch name {
	case "latitude":
		s.latitude = value
	case "longitude":
		s.longitude = value
	case "timezone", "time zone", "zeitzone":
		s.addZone(value)
	case "utc_offset_seconds":
		if seconds, err := strconv.Atoi(value); err == nil && seconds%60 == 0 && max(seconds, -seconds) < 24*3600 {
			offset := spellOffset(seconds)
			s.several = s.several || s.offset != "" && s.offset != offset
			s.offset = offset
		}
	default:
		if detect.IsStationName(name) && s.station == "" {
			s.station = value
		}
	}
}

func (s *metadata) addZone(name string) {
	if name == "GMT" {
		name = "UTC"
	}
	if zone, err := profile.LoadZone(name); err == nil && (zone == time.UTC || strings.ContainsAny(name, "/+-")) {
		s.zone = zone.String()
	} else {
		s.unclearZone = name
	}
}

// The abbreviations of zones. Those in wordlikeZones count only in capitals.
const (
	zoneAbbreviations = `[CE]ES?T|MES?Z|WOZ|MSK|(?:[ACEHILMNP]|A[CEKW]|NZ)[SD]T|(?:[BGJK]|SA)ST|(?:BR|CL|HK|IC|MY|NP|PH|SG|TR)T|WIB`
	wordlikeZones     = `WES?T|[CEW]AT|ART|PKT`
	regionalTime      = `(?i:(?:(?:central|eastern|western) )?[a-z]+ (?:standard|daylight|summer)(?: savings?)? time|(?:pacific|mountain|central|eastern|atlantic|european) time)`
)

var (
	zoneInName = regexp.MustCompile(`(?:^|[^A-Za-z])((?i:UTC|GMT)(?: ?[+-][0-9:]+)?|[A-Z][a-z]+/[A-Z][A-Za-z_/]+\)|(?i:local|` + zoneAbbreviations + `)|` + wordlikeZones + `|` + regionalTime + `)(?:$|[^A-Za-z])`)
	zoneInText = regexp.MustCompile(`\b(?:(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[A-Z][A-Za-z_/-]+|` +
		zoneAbbreviations + `|` + wordlikeZones + `|` + regionalTime + `|(?i:local ?time|ortszeit|^local$))\b`)
	offsetInText = regexp.MustCompile(`(?i)(?:(?:UTC|GMT)(?:.?offset)?[ :=]*|^)([+-]\d\d?(?::?\d\d)?)(?:$|[^\d.])`)
	aboutTime    = regexp.MustCompile(`(?i)time|date|zeit|zone|clock|\btz\b|utc|gmt|\d:\d\d`)
	gluedZone    = regexp.MustCompile(`([a-z])([A-Z]{3})`)
)

// addMention notes the first zone other than UTC that a text about times mentions.
func (s *metadata) addMention(text string) {
	if s.mentionedZone != "" {
		return
	}
	if m := offsetInText.FindStringSubmatch(text); m == nil {
		s.mentionedZone = zoneInText.FindString(text)
	} else if spelledZone("UTC"+m[1]) != "UTC" {
		s.mentionedZone = "UTC" + m[1]
	}
}

// addTimeName reads the zone in a name such as "Time (UTC+1)", and reports whether that settles it.
func (s *metadata) addTimeName(name string) bool {
	m := zoneInName.FindStringSubmatch(gluedZone.ReplaceAllString(name, "$1 $2"))
	if m == nil {
		return false
	}
	zone := strings.NewReplacer(" +", "+", " -", "-", ")", "").Replace(m[1])
	if strings.Contains(zone, "/") {
		if _, err := profile.LoadZone(zone); err != nil {
			return false // "(Day/Month)"
		}
	} else {
		zone = strings.ToUpper(zone)
	}
	s.offset, s.zone = "", ""
	s.addZone(zone)
	return s.zone != ""
}

// stationName returns the stated station. It falls back to the coordinates, because a grid point
// has no other name.
func (s *metadata) stationName() string {
	name := s.station
	if name == "" && s.latitude != "" && s.longitude != "" {
		name = s.latitude + "," + s.longitude
	}
	if len(name) > record.MaxStationBytes {
		return ""
	}
	return strings.ToValidUTF8(name, "\ufffd")
}

func (s *metadata) zoneName() string { return cmp.Or(s.offset, s.zone) }
