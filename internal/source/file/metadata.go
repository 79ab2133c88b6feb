package file

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
)

// metadata is what a file states about all its records, in title rows or in the enclosing document.
type metadata struct {
	station             string
	latitude, longitude string
	zone                string
	offset              string    // overrides zone: Open-Meteo names a zone, but uses one offset all year
	unclearZone         string    // one that is only mentioned, or such as CET, which may or may not include summer time
	title               string    // the first text of the title rows, which may name the station
	markers             []float64 // the numbers that are said to mean "no value"
	several             bool      // whether the file gives different offsets, for several places
}

// addRows reads title rows: "name: value", "name,value", or names above their values.
func (s *metadata) addRows(rows []headRow) {
	for _, row := range rows {
		s.addNote(strings.Join(row.cells, " "))
		if i := slices.IndexFunc(row.cells, mayNameAStation); i >= 0 && s.title == "" {
			s.title = row.cells[i]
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
	if zone := namedZone(name); zone != "" {
		s.zone = zone
	} else {
		s.unclearZone = name
	}
}

var (
	zoneInText = regexp.MustCompile(`(?:^|[^A-Za-z])((?i:UTC|GMT)(?:(?i:.?offset)?[ :=]*[+-]\d\d?(?::?\d\d)?)?|^[+-]\d\d?(?::?\d\d)?$|` +
		`(?:Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Brazil|Canada|Chile|Europe|Indian|Mexico|Pacific|US)/[A-Z][A-Za-z_/-]+|` +
		`[CEW]ES?T|MES?Z|WOZ|MSK|(?:[ACEHILMNP]|A[CEKW]|NZ)[SD]T|(?:[BGJK]|SA)ST|(?:AR|BR|CL|HK|IC|MY|NP|PH|PK|SG|TR)T|WIB|[CEW]AT|` +
		`(?i:(?:(?:central|eastern|western) )?[a-z]+ (?:standard|daylight|summer)(?: savings?)? time|(?:pacific|mountain|central|eastern|atlantic|european) time|` +
		`local(?:.?time)?|ortszeit))(?:$|[^A-Za-z])`)
	aboutTime = regexp.MustCompile(`(?i)time|date|zeit|zone|clock|\btz\b|utc|gmt|\d:\d\d`)
	gluedZone = regexp.MustCompile(`([a-z])([A-Z]{3})`)

	aboutMarkers = regexp.MustCompile(`(?i)missing|no.?(?:data|value|reading)|fill.?value|invalid|not (?:available|measured)|sentinel|(?:error|fault) (?:code|value)|fehl(?:wert|kennung|end)|ausfall`)
	noteWord     = regexp.MustCompile(`-?\d+(?:[-:/.,]\d+)*\pL*|\pL[\pL\d_]*|=`)

	plainTitle = regexp.MustCompile(`^\pL[\pL\d _.-]*[\pL\d]$`)
)

// mayNameAStation reports whether a title is short and plain. TOA5 is how data loggers name the form of their files.
func mayNameAStation(title string) bool {
	const maxLetters = 40
	return utf8.RuneCountInString(title) <= maxLetters && plainTitle.MatchString(title) && title != "TOA5"
}

// zoneIn returns the first zone that a text mentions, or "".
func zoneIn(text string) string {
	m := zoneInText.FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	if sign := strings.LastIndexAny(m[1], "+-"); sign >= 0 && unicode.IsDigit(rune(m[1][len(m[1])-1])) {
		return "UTC" + m[1][sign:]
	}
	return m[1]
}

// addNote reads a line of free text above or below the records, for a zone other than UTC and for markers.
func (s *metadata) addNote(line string) {
	const maxMarkers = 8
	if s.unclearZone == "" && aboutTime.MatchString(line) && namedZone(strings.ToUpper(zoneIn(line))) != "UTC" {
		s.unclearZone = zoneIn(line)
	}
	if !aboutMarkers.MatchString(line) {
		return
	}
	words := noteWord.FindAllString(line, -1)
	for i, word := range words {
		marker, isNumber := detect.ParseNumber([]byte(strings.Replace(word, ",", ".", 1)))
		isCount := marker >= 0 && i+2 < len(words) && aboutMarkers.MatchString(words[i+1]) // "3 missing days"
		if isNumber && !isCount && len(s.markers) < maxMarkers {
			s.markers = append(s.markers, marker)
		}
	}
}

// addTimeName reads the zone in a time's name or unit, such as "Time (UTC+1)", and reports whether that settles it.
func (s *metadata) addTimeName(name string) bool {
	name = gluedZone.ReplaceAllString(name, "$1 $2")
	zone := zoneIn(name)
	if !strings.Contains(zone, "/") {
		zone = zoneIn(strings.ToUpper(name))
	}
	if zone == "" {
		return false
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
