package detect

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// These are the usual field names, normalized by fold, with the most likely first.
var (
	stationNames = strings.Fields(`station stationid stationsid stationcode stationnumber stationno stationnr stn stnid stid
		sensorid deviceid deveui devid sourceid siteid nodeid loggerid meterid locationid wmo wmoid icao
		stationname stationsname sensor device site node logger sensorname devicename sitename messstation messstelle standort`)
	// A field with one of these names is a station only if its values repeat.
	vagueStationNames = strings.Fields(`location city place ort name source host serial mac id`)

	timeNames = strings.Fields(`messdatum timeutc timestamputc datetimeutc dateutc utctime utc time timestamp datetime eventtime
		observationtime observedat obstime measuredat measurementtime recordedat referencetimestamp validtime valid ts dt
		zeitstempel zeitpunkt datumzeit datumuhrzeit zeit epoch unixtime unixtimestamp epochtime timestampms timems tsms epochms
		timestampus timestampns timelocal localtime date datum fecha yyyymmdd day t uhrzeit heure hora createdat created`)

	clockNames = strings.Fields(`time timeutc zeit uhrzeit heure hora clock timeofday tid tijd ora hhmm hrmn hourmin hourminute hour hr hh stunde`)

	// shortCalendarNames may as well mean millimetres or a minimum, so they count only directly after
	// the next larger part.
	shortCalendarNames = [][]string{nil, {"mm", "mon"}, nil, nil, {"mm", "mn", "mi", "min"}, {"ss"}}

	// valueNames are those of the value in a file with one row for each quantity.
	valueNames = strings.Fields(`value val v wert messwert valeur valor reading result state`)

	// calendarNames lists the column names for each part of a time, from year to second.
	calendarNames = [][]string{
		{"year", "yr", "yyyy", "yy", "jahr"}, {"month", "mo", "monat"}, {"day", "dy", "dd", "tag"},
		{"hour", "hr", "hh", "stunde"}, {"minute", "minutes"}, {"second", "sec", "seconds", "sekunde"},
	}
)

var (
	unitSuffix = regexp.MustCompile(`\s*[(\[].*$|,? *(?:GMT|UTC) ?[+-].*$`)
	// These match numeric fields that are metadata, not measurements. describingNames matches whole
	// names, and describingWords matches words in names.
	describingNames = regexp.MustCompile(`^(?:alt|altitude|elevation|elev|height|hoehe|stationshoehe|geobreite|geolaenge|long|` +
		`eor|table|callsign|geogrbreite|geogrlaenge|index|idx|row|no|nr|num|number|offset|partition|key|version|status|type|timezone|tz|utcoffset\w*|zip|plz|cod|` +
		`received\w*|ingested\w*|sentat|updated\w*|sunrise|sunset|presentweather|pastweather\d?|column\d+|unnamed\d*)$`)
	describingWords = strings.Fields(`id ids uuid guid serial seq sequence lat latitude lon lng longitude coord coords coordinates
		qn qc qa qf qualitaets qualitaet flag flags code timestamp epoch unix firmware schema`)
	// These are words in the names of fields of one kind.
	identifierWords = strings.Fields(`id host hostname entity sensor device node probe channel kanal name serial mac address eui location room site station meter zähler zaehler zählernummer zaehlernummer logger topic tag series`)
	quantityWords   = strings.Fields(`field metric parameter param variable quantity measurement measurand element property pollutant messgroesse messgröße`)
	unitWords       = strings.Fields(`unit units uom einheit unité unidad`)
	counterWords    = strings.Fields(`no nr num number n index idx record rec recno row line sample scan entry counter lfd`)
	dayWords        = strings.Fields(`day doy yday jday julian yyyyddd`)
	utcWords        = strings.Fields(`utc gmt`)
	timeWords       = strings.Fields(`time timestamp ts date datetime datum at epoch unix zeit dt`)
	// handlingWords name the times at which something was done with a record, and eventWords the
	// times of something other than the record.
	handlingWords = strings.Fields(`received ingested ingest ingestion inserted updated created uploaded exported modified sent processed published imported reported server`)
	eventWords    = strings.Fields(`sunrise sunset moonrise moonset dawn dusk max min maximum minimum high low peak gust tmx tmn duration length uptime installed calibrated calibration expires next`)
	// A field with such a name is a measurement even if the sample has no value for it.
	measuredNames = regexp.MustCompile(`temp|humid|pressure|precip|rain|snow|wind|radiation|sunshine|dewpoint|cloud`)
)

// fold reduces a name to lower-case letters and digits, without a unit in brackets.
func fold(name string) string {
	return strings.Join(words(unitSuffix.ReplaceAllString(name, "")), "")
}

// words splits a name in snake_case, camelCase or prose into lower-case words.
func words(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// IsStationName reports whether name is a usual one for a station.
func IsStationName(name string) bool { return slices.Contains(stationNames, fold(name)) }

// IsTimeName reports whether name is a usual one for a time, a date or a year.
func IsTimeName(name string) bool {
	folded := fold(name)
	return folded != "t" && slices.Contains(timeNames, folded) || slices.Contains(calendarNames[0], folded)
}

// hasWord reports whether one of the words in f's own key is among list.
func (f *Field) hasWord(list []string) bool {
	return slices.ContainsFunc(words(f.key()), func(word string) bool { return slices.Contains(list, word) })
}

func (f *Field) soundsMeasured() bool { return measuredNames.MatchString(fold(f.key())) }

// isIdentifier reports whether f is named like what tells sensors or quantities apart. The last word
// decides, since "sensor_id" is such a name and "sensor_state" is not.
func (f *Field) isIdentifier() bool {
	all := words(f.key())
	if n := len(all); n > 1 && slices.Contains([]string{"number", "no", "nr"}, all[n-1]) {
		all = all[:n-1]
	}
	return len(all) > 0 && slices.Contains(slices.Concat(identifierWords, quantityWords), all[len(all)-1]) || IsStationName(f.key())
}

// isMetadata reports whether f's name is that of an identifier, a place, a time or a flag.
func (f *Field) isMetadata() bool {
	name := fold(f.Path[len(f.Path)-1])
	all := words(strings.Join(f.Path, " "))
	switch {
	case slices.ContainsFunc(all, func(word string) bool { return slices.Contains(describingWords, word) }):
		return true
	case slices.Contains(all, "quality"):
		return !slices.Contains(all, "air") && !slices.Contains(all, "water")
	}
	return describingNames.MatchString(name) || name != "t" && slices.Contains(timeNames, name) ||
		slices.Contains(stationNames, name) || slices.Contains(vagueStationNames, name) ||
		slices.ContainsFunc(calendarNames, func(names []string) bool { return slices.Contains(names, name) })
}
