package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

// rows returns a generated table with a row every ten minutes from 10:00 UTC on 1 March 2024.
func rows(header string, n int, row func(i int, at time.Time) string) string {
	lines := []string{header}
	for i := range n {
		lines = append(lines, row(i, time.Date(2024, time.March, 1, 10, 10*i, 0, 0, time.UTC)))
	}
	return strings.Join(lines, "\n") + "\n"
}

// sibling is a generated file of a kind that testdata/cases has, under other names and in another shape.
type sibling struct {
	content, args string
	stop          string // a phrase of the stop, or "" if it is simply read right
	says          string // a phrase of the dry run that the first ways out lead to
}

const (
	plainTime   = "2006-01-02 15:04"
	markedWaves = "time,wave,rh\n2024-03-01 10:00,1.2,97\n2024-03-01 10:10,99.00,99\n2024-03-01 10:20,1.4,100\n"
)

var siblings = map[string]sibling{
	"a batch's time": {rows("unit_id;timestamp;Probenahme;pH", 6, func(i int, at time.Time) string {
		return fmt.Sprintf("u1;%d;%s;7,%d", 1719000000+i, at.Add(time.Duration(i)*time.Hour).Format("2.1.2006 15:04"), i)
	}), "--station-field unit_id", `"Probenahme" disagrees`, `"Probenahme":"2024-03-01T10:00:00Z"`},
	"an optional time": {rows("", 6, func(i int, at time.Time) string {
		return fmt.Sprintf(`{"node":"n","seen":%q,"gps":{%s},"v":1}`, at.Format(time.RFC3339), strings.Repeat(`"time":"`+at.Format(time.RFC3339)+`"`, i%2))
	}), "", "missing from 3 records", "6 records read, 0 rejected"},
	"a clock under any name": {rows("Tag;Ablesung;Pegel", 3, func(i int, at time.Time) string { return at.Format("02.01.2006;15:04;") + fmt.Sprint(i*i) }),
		"--station a", `"Ablesung" holds a time of day`, `"time":"2024-03-01T10:10:00Z"`},
	"decimal commas among commas": {"time,temperature,Note\n2024-03-01 10:00,14,5,\n2024-03-01 10:10,15,\n2024-03-01 10:20,15,25\n",
		"--station a", "a decimal comma may have been read as a separator", ""},
	"numbered remarks beside decimals":  {"time,temperature,note\n2024-03-01 10:00,14.5,3\n", "--station a", "", `"temperature":14.5`},
	"remarks beside whole numbers":      {"time,temperature,note\n2024-03-01 10:00,14,door open\n2024-03-01 10:10,15,2\n", "--station a", "", `"temperature":14`},
	"numbered remarks among semicolons": {"time;temperature;note\n2024-03-01 10:00;14;3\n", "--station a", "", `"temperature":14`},
	"a date and a clock of one name":    {"Time,Time,v\n2024-03-01,10:00,1\n2024-03-01,10:10,2\n", "--station a", `"Time_2" holds a time of day`, "2024-03-01T10:10:00Z"},
	"two times of one name":             {"Time,Time,v\n2024-03-01 10:00,2024-03-01 12:00,1\n", "--station a", "", `column 2 becomes "Time_2"`},
	"the time of the maximum":           {"date,tmax,time_of_max\n2024-03-01,9,14:10\n2024-03-02,7,15:00\n", "--station a", "", `"date":"2024-03-01T00:00:00Z"`},
	"minutes under any name": {rows("year,month,day,hour,part,temp", 12, func(i int, at time.Time) string { return at.Format("2006,1,2,15,4,") + fmt.Sprint(i*i) }),
		"--station a", `"part" tells them apart`, `"time":"2024-03-01T10:10:00Z"`},
	"an offset in hours":    {"time,utc_offset,v\n2024-03-01 05:00,-5,1\n", "--station a", "", `"time":"2024-03-01T10:00:00Z"`},
	"a zone for each site":  {`{"site":"a","time":"2024-03-01 19:00","where":"Asia/Tokyo","v":1}`, "", "", `"time":"2024-03-01T10:00:00Z"`},
	"a zone beside UTC":     {"Time (UTC),timezone,v\n2024-03-01 10:00,Asia/Tokyo,1\n", "--station a", "", `"2024-03-01T10:00:00Z"`},
	"an ambiguous zone":     {"time,tz,v\n2024-03-01 04:00,CST,1\n", "--station a", "Asia/Shanghai", `"time":"2024-03-01T10:00:00Z"`},
	"a zone in summer":      {"time,tz,v\n2024-07-01 12:00,CET,1\n", "--station a", "that zone has CEST", `"time":"2024-07-01T10:00:00Z"`},
	"a flag over a zone":    {"time,tz,v\n2024-03-01 11:00,Asia/Tokyo,1\n", "--station a --timezone +01:00", "", `"time":"2024-03-01T10:00:00Z"`},
	"an abbreviation":       {"time,v\n3/13/2024 3:30 PM IST,1\n", "--station a --timezone Asia/Kolkata", "", `"time":"2024-03-13T10:00:00Z"`},
	"Go's times":            {`{"time":"2024-03-01 11:00:00.5 +0100 CET","v":1}`, "--station a", "", `"time":"2024-03-01T10:00:00.5Z"`},
	"a pattern with a zone": {"time;v\nFri Mar 1 05:00:00 EST 2024;1\n", "--station a --time-format %a_%b_%e_%T_%Z_%Y", "", `"time":"2024-03-01T10:00:00Z"`},
	"newest first": {"time,v\n2023-11-05 02:00,4\n2023-11-05 01:00,3\n2023-11-05 01:00,9\n2023-11-05 00:00,1\n",
		"--station a --timezone America/New_York", "", `"time":"2023-11-05T06:00:00Z","v":3`},
	"one pass through autumn": {"time,v\n2023-10-29 01:45,1\n2023-10-29 02:00,1\n2023-10-29 02:15,1\n2023-10-29 02:30,1\n2023-10-29 03:00,1\n",
		"--station a --timezone Europe/Berlin", "does not settle", "3 repeated-time"},
	"the order in the units": {"when,level\ndd/mm/yyyy hh:mm,m\n01/03/2024 10:00,1\n", "--station a", "", `"when":"2024-03-01T10:00:00Z"`},
	"a header that is wrong": {"Date (MM/DD/YYYY),v\n13/03/2024,1\n", "--station a", "can only be day-first", "2024-03-13T00"},
	"year first, slashes":    {"time,v\n21/04/08 23:00,1\n21/04/09 00:00,5\n", "--station a", "may begin with its year", "2021-04-08T23"},
	"day first, two digits":  {"time,v\n25.01.24 23:00,1\n26.01.24 00:00,5\n", "--station a", "", "2024-01-25T23"},
	"a row for each pollutant": {rows("site;time;Komponente;unit;Wert", 8, func(i int, _ time.Time) string {
		return fmt.Sprintf("a;2024-03-01 1%d:00;%s;µg;%d,5", i/2, []string{"PM2.5", "NO2"}[i%2], i*i)
	}), "--quantity-field Komponente", "", `aggregates NO2, PM2\.5`},
	"a quantity that begins late": {rows("station,time,parameter,value", 2400, func(i int, at time.Time) string {
		return fmt.Sprintf("a,%s,q%d,%d", at.Add(-time.Duration(i/1200)*12000*time.Minute).Format(plainTime), i/1200, i%7)
	}), "", `"parameter" names several quantities`, "aggregates q0, q1"},
	"series one after another": {rows("what,time,reading", 6, func(i int, at time.Time) string {
		return fmt.Sprintf("w%d,%s,%d", i/3, at.Add(-time.Duration(i/3)*25*time.Minute).Format(plainTime), i%2)
	}), "--station a", `"what" divides the station`, `station in "what"`},
	"a late marker": {rows("time,wave", 1500, func(i int, at time.Time) string {
		return at.Format(plainTime) + []string{",1.2", ",1.4", ",99.00"}[i%2+i/1499]
	}),
		"--station a", "(line 1501)", "missing -999, 99"},
	"units with a comma":     {"time;Leistung\n2024-03-01 10:00;1.200,5 W\n2024-03-01 10:10;3,5 W\n", "--station a", "carry a unit", `"Leistung":1200.5`},
	"units in JSON":          {`{"site":"a","time":"2024-03-01T10:00Z","env":{"humidity":"45%"}}`, "", "carry a unit", `"humidity":45}`},
	"units as the header":    {"Zeitpunkt der Messung,Luft,Wasser\n[date],[°C],[K]\n2024-03-01 10:00,1,2\n", "--station a", "", "aggregates Luft, Wasser"},
	"a device as the header": {"Logger,Cold room 2\nAbgelesen,Celsius\n2024-03-01 10:00,4\n", "--station a", "it may name a device", "aggregates Celsius"},
	"short rows throughout":  {"station;time;t;alarm;note\na;2024-03-01 10:00;4\na;2024-03-01 10:10;5\n", "", "", `"alarm":null,"note":null`},
	"a cut last row":         {"station,time,t,h\na,2024-03-01 10:00,4,50\na,2024-03-01 10:10,5,51\na,2024-03-01 10:20,6", "", "", "1 bad-row (line 4)"},
	"a counter under any name": {rows("Messung,time,v", 4, func(i int, at time.Time) string { return fmt.Sprintf("%d,%s,%d", 17+i, at.Format(plainTime), i) }),
		"--station a", "", "aggregates v\n"},
	"a zone in brackets":                  {"Timestamp (JST),v\n2024-03-01 19:00,1\n", "--station a", `"JST"`, `"2024-03-01T10:00:00Z"`},
	"a zone in small letters":             {"time_pst,v\n2024-03-01 02:00,1\n", "--station a", `"PST"`, `"2024-03-01T10:00:00Z"`},
	"a zone as a unit":                    {"time,v\nUTC+10,degC\n2024-03-01 20:00,1\n", "--station a", "", `"2024-03-01T10:00:00Z"`},
	"a zone in a title":                   {"Time Difference: GMT-05:00\ntime,v\n2024-03-01 05:00,1\n", "--station a", `"UTC-05:00"`, `"2024-03-01T10:00:00Z"`},
	"a zone in a comment":                 {"# Times are in Pacific Standard Time\ntime,v\n2024-03-01 02:00,1\n", "--station a", "Los_Angeles", `"2024-03-01T10:00:00Z"`},
	"UTC in every place":                  {"# WEST wing\n# Times in GMT+00:00\ntime,v\nUTC,degC\n2024-03-01 10:00,1\n", "--station a", "", `"2024-03-01T10:00:00Z"`},
	"PM in a column":                      {"Date,Time,AM/PM,v\n07/14/2024,12:00,AM,1\n07/14/2024,01:00,PM,5\n", "--station a", `"AM/PM" holds`, `"2024-07-14T13:00:00Z"`},
	"PM beside a pattern":                 {"time,half,v\n2024|07|14 01:00,pm,1\n", "--station a --time-format %Y|%m|%d_%R", `"half" holds`, `"2024-07-14T13:00:00Z"`},
	"PM that adds nothing":                {"time,shift,v\n2024-07-14 01:00,AM,1\n2024-07-14 13:00,PM,5\n", "--station a", "", `"2024-07-14T13:00:00Z"`},
	"an hour twice in October":            {"time,v\n27.10.2024 01:30,1\n27.10.2024 02:30,2\n27.10.2024 02:30,5\n27.10.2024 03:30,1\n", "--station a", "comes twice", `"2024-10-27T01:30:00Z","v":5`},
	"an hour twice in November":           {"time,v\n2023-11-05 00:00,1\n2023-11-05 01:00,2\n2023-11-05 01:00,5\n", "--station a", "America/Chicago", `"2023-11-05T06:00:00Z","v":5`},
	"an hour twice in June":               {"time,v\n2024-06-30 01:30,1\n2024-06-30 02:30,2\n2024-06-30 02:30,5\n", "--station a", "", "3 records read"},
	"two stations in that night":          {"station,time,v\na,2024-10-27 01:30,1\na,2024-10-27 02:30,2\nb,2024-10-27 02:30,5\n", "", "", "3 records read"},
	"a unit that changes":                 {"time,temp,unit\n2024-03-01 10:00,15,C\n2024-03-01 10:10,59,F\n", "--station a", `changes from "C" to "F"`, "aggregates C, F"},
	"a unit for each quantity":            {"time,kind,value,unit\n2024-03-01 10:00,t,15,C\n2024-03-01 10:00,h,59,%\n", "--station a --quantity-field kind", "", "2 records read"},
	"a lost middle cell":                  {"time,t,rh,p\n2024-03-01 10:00,4,50,1012\n2024-03-01 10:10,51,1013\n2024-03-01 10:20,5,52,1011\n", "--station a", `ends in "1013" (line 3)`, "1 bad-row (line 3)"},
	"a lost cell before a word":           {"time;t;state\n2024-03-01 10:00;ok\n2024-03-01 10:10;4,5;ok\n", "--station a", `looks like "state"`, "1 bad-row (line 2)"},
	"a lost last number":                  {"time,t,rh,p\n2024-03-01 10:00,4,50,1012\n2024-03-01 10:10,6,58\n2024-03-01 10:20,n/a\n", "--station a", "", `"p":null,"rh":58`},
	"half-swapped dates":                  {"time,v\n11/03/2024,1\n12/03/2024,5\n03/13/2024,2\n03/14/2024,1\n", "--station a", "regional settings", "Accepted in spite"},
	"half-swapped dates in two spellings": {"time,v\n2024-11-03 10:00,1\n2024-12-03 10:00,5\n13/03/2024 10:00,2\n", "--station a --time-format day-first", "regional settings", "Accepted in spite"},
	"wholly swapped dates":                {"time,v\n2024-01-03 10:00,1\n2024-01-03 11:00,2\n2024-02-03 10:00,5\n2024-03-03 10:00,2\n", "--station a", "regional settings", "Accepted in spite"},
	"the first of each month":             {"time,v\n2024-01-01,1\n2024-02-01,5\n2024-03-01,2\n2024-04-01,2\n2024-04-17,1\n", "--station a", "", "5 records read"},
	"dots, month first":                   {"time,v\n03.01.2024 23:00,1\n03.02.2024 00:00,5\n", "--station a", "month first they lie days apart", `"2024-03-02T00:00:00Z"`},
	"dots with PM":                        {"time,v\n03.01.2024 1:00 PM,1\n", "--station a", "its day or its month first", "1 record read"},
	"dots, day first":                     {"time,v\n01.03.2024 23:00,1\n02.03.2024 00:00,5\n", "--station a", "", `"2024-03-02T00:00:00Z"`},
	"a marker in a comment":               {"# Missing values are coded as -1.\ntime,t\n2024-03-01 10:00,-3\n2024-03-01 10:10,-1.0\n2024-03-01 10:20,2\n", "--station a", "a note in the file", "missing -1, -999"},
	"markers and a count":                 {"# NODATA: -6, -7. Since 2024-03-05, 3 missing days\ntime,t\n2024-03-01 10:00,-6\n2024-03-01 10:10,-7\n2024-03-01 10:20,3\n2024-03-01 10:30,-8\n", "--station a", "a note in the file", "missing -6, -7, -999\n"},
	"a marker in a footer":                {"time,t\n2024-03-01 10:00,-3\n2024-03-01 10:10,0\n2024-03-01 10:20,2\nNote: 0 = no data\n", "--station a", "a note in the file", "missing -999, 0"},
	"a marker beside an array":            {`{"fill_value":-5,"rows":[{"time":"2024-03-01T10:00Z","v":-5},{"time":"2024-03-01T10:10Z","v":-6}]}`, "--station a", "a note in the file", "missing -5, -999"},
	"a declared marker that is absent":    {"# missing: -77\ntime,t\n2024-03-01 10:00,3\n", "--station a", "", "missing -999\n"},
	"a marker of one field":               {markedWaves, "--station a", `"wave" has 99`, `{"rh":99,"station":"a","time":"2024-03-01T10:10:00Z","wave":"missing 99.00"}`},
	"a marker given for all":              {markedWaves, "--station a --missing 99", `readings: "rh" has 99`, `{"rh":99,"station":"a","time":"2024-03-01T10:10:00Z","wave":"missing 99.00"}`},
	"a marker given amid the values":      {"time,rh\n2024-03-01 10:00,97\n2024-03-01 10:10,99\n2024-03-01 10:20,100\n", "--station a --missing 99", "", "missing -999, 99"},
	"BST alone":                           {"time,v\n2024-07-01 11:00 BST,1\n", "--station a", "Asia/Dhaka", `"2024-07-01T10:00:00Z"`},
	"BST in Dhaka":                        {"time,v\n2024-07-01 16:00 BST,1\n", "--station a --timezone Asia/Dhaka", "", `"2024-07-01T10:00:00Z"`},
	"BST beside GMT":                      {"time,v\n2024-03-30 10:00 GMT,1\n2024-04-01 11:00 BST,1\n", "--station a", "", `"2024-04-01T10:00:00Z"`},
	"CET in a time in July":               {"time,v\n2024-07-01 12:00 CET,1\n", "--station a", "that zone has CEST", `"2024-07-01T10:00:00Z"`},
	"no header":                           {"2024-03-01 10:00;4,5\n2024-03-01 10:10;5\n", "--station a", "--columns field1,field2", "aggregates field2"},
	"a mistyped field":                    {"time,v\n2024-03-01 10:00,1\n", "--station a --strip-unit w", "names no field", "1 record read"},
	"an unknown abbreviation":             {"time,v\n2024-07-01 10:00 XYZT,1\n", "--station a", `"XYZT"`, `"2024-07-01T10:00:00Z"`},
	"an hour twice in NDJSON": {rows("", 1400, func(i int, at time.Time) string {
		berlin := testenv.Must(time.LoadLocation("Europe/Berlin"))
		return fmt.Sprintf(`{"station":"a","time":%q,"v":%d}`, at.AddDate(0, 7, 17).In(berlin).Format("2006-01-02T15:04:05"), i%7)
	}), "", "comes twice", "settles the hour"},
	"an offset in minutes":              {"time,utc_offset,v\n2024-03-01 05:00,-300,1\n", "--station a --zone-field utc_offset", "--timezone +05:00", `"2024-03-01T10:00:00Z"`},
	"offsets in minutes":                {"time,offset_min,v\n2024-03-01 11:00,60,1\n2024-04-01 12:00,120,2\n", "--station a", "Europe/Berlin", `"2024-04-01T10:00:00Z"`},
	"a day of the year":                 {"Year,DOY,hhmm,v\n2024,61,0,1\n2024,61,130,4\n2024,61,2400,2\n", "--station a", "%Y %j %K", `"2024-03-01T01:30:00Z"`},
	"a day of the year, by usual names": {"Year,Day,Time,v\n2024,61,30,1\n2024,61,130,4\n", "--station a", "%Y %j %K", `"2024-03-01T00:30:00Z"`},
	"a day of the year and an hour":     {"year,doy,hour,v\n2024,61,1,1\n2024,61,13,4\n", "--station a --time-columns year,doy,hour", "%Y %j %H", `"2024-03-01T13:00:00Z"`},
	"an ordinal date":                   {"date,v\n2024061,1\n2024062,4\n", "--station a", "%Y%j", `"2024-03-02T00:00:00Z"`},
	"a time without a colon":            {"date,HrMn,v\n13.03.2024,0030,1\n13.03.2024,130,4\n", "--station a", `"HrMn" holds a time of day`, `"2024-03-13T01:30:00Z"`},
	"probes at each site": {rows("site,probe,time,t,rh", 12, func(i int, at time.Time) string {
		return fmt.Sprintf("s%d,p%d,%s,%d,%d", i%2, i/2%2, at.Add(-time.Duration(i%4)*10*time.Minute).Format(plainTime), i*i, 50+i)
	}), "", `"probe" tells them apart`, `"site":"s1/p0"`},
	"the number of a meter": {"Meter No,time,kwh\n1234567890,2024-03-01 10:00,1\n1234567890,2024-03-01 10:10,5\n", "", "--station-field 'Meter No'", `station in "Meter No"`},
	"a row for each meter":  {"meter,time,kwh\nA1,2024-03-01 10:00,1\nB2,2024-03-01 10:00,5\n", "", "--station-field meter", `station in "meter"`},
	"a station in a logger's title": {"\"TOA5\",\"North field\",\"CR1000\",\"1234\",\"Table1\"\n\"TIMESTAMP\",\"RECORD\",\"AirT\"\n\"TS\",\"RN\",\"Deg C\"\n\"\",\"\",\"Avg\"\n\"2024-03-01 10:00:00\",0,4.5\n",
		"", "no station", `"station":"North field"`},
	"two stations' exports joined": {"Station: North\ntime,v\n2024-03-01 10:00,1\n\nStation: South\ntime,v\n2024-03-02 10:00,5\n", "", `beside "Station: South" (line 5)`, "Accepted in spite"},
	"two units' exports joined":    {"time,v\n,°C\n2024-03-01 10:00,15\ntime,v\n,°F\n2024-03-02 10:00,59\n", "--station a", `beside ",°F" (line 5)`, "Accepted in spite"},
	"like exports joined": {strings.Repeat("TOA5,Hill\n"+rows("TIMESTAMP,v\nTS,degC", 20, func(_ int, at time.Time) string { return at.Format(plainTime) + ",1" })+"Total,20\n", 2),
		"--station a", "", "3 rejected"},
	"a local time beside a Unix time":   {"time,unix,v\n2024-03-01 12:00,1709287200,1\n2024-03-01 12:10,1709287803,5\n", "--station a", "--timezone +02:00", `"time":"2024-03-01T10:00:00Z"`},
	"a local time beside UTC in summer": {"time,seen_gmt,v\n2024-03-30 10:00,2024-03-30 10:00,1\n2024-04-01 11:00,2024-04-01 10:00,5\n", "--station a", "as if they were local", `"seen_gmt":"2024-04-01T10:00:00Z"`},
	"UTC beside a Unix time":            {"time,unix,v\n2024-03-01 10:00,1709287200,1\n2024-03-01 10:10,1709287803,5\n", "--station a", "", "aggregates v\n"},
	"intervals":                         {"date,time,v\n2024-03-01,00:00-00:15,1\n2024-03-01,00:15-00:30,5\n", "--station a", "look like intervals", "Accepted in spite"},
	"offsets to the west":               {"time,v\n2023-11-05 01:00-04:00,1\n2023-11-05 01:00-05:00,5\n2023-11-05 02:00-05:00,2\n", "--station a", "", "3 records read"},
	"no AM or PM":                       {"time,v\n2024-03-01 11:50,1\n2024-03-01 12:30,5\n2024-03-01 01:10,2\n", "--station a", "from 12 back to 1", "Accepted in spite"},
	"the time of day again":             {rows("time,clock,v", 300, func(i int, at time.Time) string { return at.Format(plainTime+",15:04,") + fmt.Sprint(i%97) }), "--station a", "", "300 records read"},
	"sensors by their address": {rows("time,mac_address,v", 6, func(i int, at time.Time) string { return fmt.Sprintf("%s,m%d,%d", at.Format(plainTime), i%2, i%3) }),
		"--station a", `"mac_address" divides`, `station in "mac_address"`},
	"a marker of no field":     {"time,wave\n2024-03-01 10:00,1\n", "--station a --missing-in wav=0", `"wav=0" names no field`, "Accepted in spite"},
	"a name with a comma":      {"time,\"Temp, °C\",b\n2024-03-01 10:00,4,1\n", "--station a --aggregate Temp,_°C", "", "aggregates Temp, °C\n"},
	"a name that is not there": {"time,\"it's $HOME, \"\"dry\"\"\x1b\",b\n2024-03-01 10:00,4,1\n", "--station a --aggregate its-home-dry", "no such field", `aggregates "it's $HOME, \"dry\"\x1b"`},
}

func TestSealReadsOrDoubtsGeneratedSiblings(t *testing.T) {
	t.Parallel()
	for name, s := range siblings {
		t.Run(name, func(t *testing.T) {
			if len(s.content) > 10_000 {
				testenv.Slow(t)
			}
			t.Parallel()
			c := newCLI(t)
			args := []string{c.file("a b's.txt", s.content), "--dry-run"}
			for arg := range strings.FieldsSeq(s.args) {
				if strings.ContainsAny(arg, "%,") { // There an underscore stands for a space.
					arg = strings.ReplaceAll(arg, "_", " ")
				}
				args = append(args, arg)
			}
			last, stops := c.followWays(args...)
			last.says(s.says)
			if last.status != 0 || (s.stop == "") != (stops == "") || !strings.Contains(stops, s.stop) {
				t.Errorf("exit %d, want a stop with %q, got:\n%s%s", last.status, s.stop, stops, last.stderr)
			}
		})
	}
}

const markedCSV = "station,time,v\na,2024-03-01 10:00,1\na,2024-03-01 10:10,-9999\na,2024-03-01 10:20,3\n"

func TestSealAsksOnATerminal(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	path := c.file("a.csv", strings.ReplaceAll(markedCSV, "2024-03-01", "01/03/2024"))
	answer := func(want int, answers string) result {
		var stdout, stderr sharedBuffer
		a := newApp(strings.NewReader(answers), &stdout, &stderr)
		a.interactive = true
		if status := a.execute(t.Context(), []string{"seal", path, "--dir", c.dir}); status != want {
			t.Fatalf("exit %d after %q: %s", status, answers, &stderr)
		}
		return result{t, want, stdout.String(), stderr.String()}
	}
	answer(2, "2\n").says("nothing was written")
	c.requireNothingWritten()
	answer(0, "7\n1\n1\n").says("1) read the day first", "--time-format day-first --missing=-9999")
	c.requireWindows([]caseWindow{{"a", "2024-03-01T10:00:00Z", "v", 2, "1", "3", "2"}}, nil)
}

func TestWaysOutOfAnExistingPipeline(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("a.csv", "station,time,v\na,2024-02-01 10:00,1\n"))
	ways := c.exit(2, "seal", "--", c.file("b.csv", markedCSV)).says("in a new pipeline").ways()
	if r := c.try(ways[1]...).says("New pipeline weather-", "missing -999, -9999"); r.status != 0 {
		t.Errorf("%q: %s", ways[1], r.stderr)
	}
	c.try(ways[0]...).says("3 accepted")
	c.requireWindows([]caseWindow{{"a", "2024-02-01T10:00:00Z", "v", 1, "1", "1", "1"}, {"a", "2024-03-01T10:00:00Z", "v", 2, "1", "3", "2"}}, nil)
	long := c.file("c.csv", "station,time,kind,value\na,2024-03-02 10:00,v,1\n")
	c.exit(2, "seal", long, "--pipeline", "weather").says("--quantity-field kind --value-field value")
}

func TestALateMarkerStopsAFileForAnExistingPipeline(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("a.csv", "station,time,v\na,2024-02-01 10:00,1\n"))
	c.exit(2, "seal", c.file("b.csv", rows("station,time,v", 2100, func(i int, at time.Time) string {
		return "a," + at.Format(plainTime) + []string{",1", ",3", ",-9999"}[i%2+i/2099]
	}))).says("-9999 in 1 record (line 2101)")
}

func TestALaterFileMustNotForgetTheFlagsOfTheLast(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("a.csv", "site,probe,time,v\nn,p,2024-02-01 10:00,1\n"), "--station-with", "probe", "--timezone", "Europe/Berlin")
	later := c.file("b.csv", "site,probe,time,v\nn,p,2024-03-01 11:00,1\n")
	ways := c.exit(2, "seal", later, "--dry-run").says("last file was read in Europe/Berlin", "--station-with probe").ways()
	c.try(ways[0]...).says(`"site":"n/p"`)
	if r := c.ok("seal", "--dry-run", c.file("c.csv", "site,time,v\nn,2024-03-01T11:00Z,1\n")); strings.Contains(r.stderr, "Warning") {
		t.Errorf("a file with its own zone is warned of: %s", r.stderr)
	}
}

func TestFilesOfOneStationMustNotLieApart(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	logger := func(name string, after time.Duration, base int) string {
		return c.file(name, rows("station,time,temp", 4, func(i int, at time.Time) string {
			return fmt.Sprintf("logger,%s,%d", at.Add(after).Format(plainTime), base+i%2)
		}))
	}
	fridge := logger("fridge.csv", 0, 4)
	c.exit(2, "seal", fridge, logger("freezer.csv", time.Minute, -20)).says(`"temp" from 4 to 5, but from -20 to -19`, "--pipeline")
	c.ok("seal", "--dry-run", fridge, logger("again.csv", 20*time.Minute, 4), logger("later.csv", time.Hour, -20))
}

func TestNamesStandAsInTheFileAlsoLater(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("a.csv", "station,time,PM2.5\na,2024-02-01 10:00,1\n"), "--aggregate", "PM2.5")
	further := c.file("b.csv", "station,time,PM2.5,PM1.0\na,2024-02-02 10:00,1,2\n")
	c.exit(2, "seal", further, "--aggregate", "PM2.5,PM10", "--accept-change").says("no such field")
	c.ok("seal", further, "--aggregate", "PM2.5,PM1.0", "--accept-change")
	c.ok("seal", c.file("c.csv", "station,time,PM1.0\na,2024-02-03 10:00,4\n"))
	c.requireWindows([]caseWindow{{"a", "2024-02-02T10:00:00Z", "PM1.0", 1, "2", "2", "2"}, {"a", "2024-02-03T10:00:00Z", "PM1.0", 1, "4", "4", "4"}}, nil)
}

func TestRunDoubtsItsSample(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("produce", c.file("a.csv", "station,time,metric,value\na,2024-03-01 10:00,t,1\na,2024-03-01 10:00,h,50\n"))
	ways := c.exit(2, "run", "--until-end").says(`"metric" names several quantities`, "--accept-reading").ways()
	if r := c.try(ways[0]...); r.status != 0 {
		t.Fatalf("%q: %s", ways[0], r.stderr)
	}
	c.requireWindows([]caseWindow{{"a", "2024-03-01T10:00:00Z", "t", 1, "1", "1", "1"}, {"a", "2024-03-01T10:00:00Z", "h", 1, "50", "50", "50"}}, nil)
}

func TestWaysOutKeepSecretsAndNameTheirSigns(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.stdin = markedCSV
	r := c.exit(2, "seal", "-", "--dry-run", "--json", "--ledger", "http://u:hunter2@127.0.0.1:1", "--ledger-password=hunter2")
	r.says(`--ledger "${EPOCHSEAL_LEDGER:?}" --ledger-password "${EPOCHSEAL_LEDGER_PASSWORD:?}"`, "Pipe the same input", `"kind":"doubts"`, `"sign":"marker"`)
	if strings.Contains(r.stdout+r.stderr, "hunter2") {
		t.Errorf("a secret is in %s%s", r.stdout, r.stderr)
	}
}

func TestSealSkipsDescriptionsUnderAnyName(t *testing.T) {
	t.Parallel()
	c, folder := newCLI(t), t.TempDir()
	for name, content := range map[string]string{
		"a.txt":  "Stations_id; Stationshoehe; Geogr.Breite; Geogr.Laenge; von_datum; bis_datum; Stationsname\n9001; 48; 52.4; 13.4;19510101;19700101;Nowhere\n9001; 50; 52.5; 13.4;19700102; ;Nowhere\n",
		"b.json": `{"station":"a","installed":"2020-01-01","lat":1.5,"owner":"us"}`,
		"c.txt":  "About this station\n\nIt stands on a hill, since 1951, and is read twice a day.\nAsk us, if in doubt.\n",
		"d.csv":  "key,value\nname,Hill\nheight,48\nowner,us\n",
		"z.csv":  sealableCSV,
	} {
		testenv.Must(0, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
	if r := c.ok("seal", "--dry-run", folder).says("aggregates temperature\n"); strings.Count(r.stderr, "seems to be a description") != 4 {
		t.Errorf("not all were skipped: %s", r.stderr)
	}
	testenv.Must(0, os.WriteFile(filepath.Join(folder, "y.csv"), []byte("station,when,temperature\na,soon,1\na,later,2\n"), 0o644))
	c.exit(2, "seal", "--dry-run", folder).says("y.csv", "--time-field")
}

func TestAPipelinesMarkerDoesNotTakeAnotherFieldsReadings(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("a.csv", "time,wave,rh\n2024-02-01 10:00,1.2,50\n2024-02-01 10:10,99.00,51\n"), "--station", "a", "--missing", "99")
	path := c.file("b.csv", markedWaves)
	ways := c.exit(2, "seal", path, "--station", "a").says(`readings: "rh" has 99`, "in a new pipeline").ways()
	c.try(ways[0]...).says("3 accepted")
	pipeline := ways[0][slices.Index(ways[0], "--pipeline")+1]
	c.ok("windows", "--json", "--pipeline", pipeline).says(`"count":3,"max":"100"`, `"count":2,"max":"1.4"`)
	c.ok("verify", "--source", path, "--pipeline", pipeline).says(`in "wave", [99] is missing`)
}

func TestEachSheetBecomesAStation(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	book := excelize.NewFile()
	for sheet, base := range map[string]int{"Fridge 1.2": 4, "Freezer": -20} {
		testenv.Must(book.NewSheet(sheet))
		for i, row := range [][]any{{"time", "t"}, {"2024-03-01 10:00", base}, {"2024-03-01 10:10", base + 2}} {
			testenv.Must(0, book.SetSheetRow(sheet, fmt.Sprint("A", i+1), &row))
		}
	}
	content := testenv.Must(book.WriteToBuffer()).String()
	for _, flags := range [][]string{nil, {"--station", "a"}} {
		c := newCLI(t)
		path := c.file("two.xlsx", content)
		if last, stops := c.followWays(append(flags, path)...); last.status != 0 || !strings.Contains(stops, "--sheet Freezer") || !strings.Contains(stops, "--sheet 'Fridge 1.2'") {
			t.Fatalf("%s%s", stops, last.stderr)
		}
		c.requireWindows([]caseWindow{{"Fridge 1.2", "2024-03-01T10:00:00Z", "t", 2, "4", "6", "5"}, {"Freezer", "2024-03-01T10:00:00Z", "t", 2, "-20", "-18", "-19"}}, nil)
		c.ok("verify", "--source", path)
	}
}

func TestRunTellsProbesApartWithinTheirSites(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("produce", c.file("a.csv", "site,probe,time,t\nn,p,2024-03-01 10:00,1\nn,q,2024-03-01 10:00,2\ns,p,2024-03-01 10:00,4\ns,q,2024-03-01 10:00,8\n"))
	c.try(c.exit(2, "run", "--until-end").says(`"probe" tells them apart`).ways()[0]...)
	c.ok("windows").says("n/p", "n/q", "s/p", "s/q")
}
