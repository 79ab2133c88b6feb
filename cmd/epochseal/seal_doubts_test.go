package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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

const plainTime = "2006-01-02 15:04"

var siblings = map[string]sibling{
	"a batch's time": {rows("unit_id;timestamp;Probenahme;pH", 6, func(i int, at time.Time) string {
		return fmt.Sprintf("u1;%d;%s;7,%d", 1719000000+i, at.Add(time.Duration(i)*time.Hour).Format("2.1.2006 15:04"), i)
	}), "--station-field unit_id", `"Probenahme" disagrees`, `"Probenahme":"2024-03-01T10:00:00Z"`},
	"an optional time": {rows("", 6, func(i int, at time.Time) string {
		return fmt.Sprintf(`{"node":"n","seen":%q,"gps":{%s},"v":1}`, at.Format(time.RFC3339), strings.Repeat(`"time":"`+at.Format(time.RFC3339)+`"`, i%2))
	}), "", "missing from 3 records", "6 records read, 0 rejected"},
	"a clock under any name": {rows("Tag;Ablesung;Pegel", 3, func(i int, at time.Time) string { return at.Format("02.01.2006;15:04;") + fmt.Sprint(i*i) }),
		"--station a", `"Ablesung" holds a time of day`, `"time":"2024-03-01T10:10:00Z"`},
	"the time of the maximum": {"date,tmax,time_of_max\n2024-03-01,9,14:10\n2024-03-02,7,15:00\n", "--station a", "", `"date":"2024-03-01T00:00:00Z"`},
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
	"a zone in brackets":         {"Timestamp (JST),v\n2024-03-01 19:00,1\n", "--station a", `"JST"`, `"2024-03-01T10:00:00Z"`},
	"a zone in small letters":    {"time_pst,v\n2024-03-01 02:00,1\n", "--station a", `"PST"`, `"2024-03-01T10:00:00Z"`},
	"a zone as a unit":           {"time,v\nUTC+10,degC\n2024-03-01 20:00,1\n", "--station a", `"UTC+10"`, `"2024-03-01T10:00:00Z"`},
	"a zone in a title":          {"Time Difference: GMT-05:00\ntime,v\n2024-03-01 05:00,1\n", "--station a", `"UTC-05:00"`, `"2024-03-01T10:00:00Z"`},
	"a zone in a comment":        {"# Times are in Pacific Standard Time\ntime,v\n2024-03-01 02:00,1\n", "--station a", "Los_Angeles", `"2024-03-01T10:00:00Z"`},
	"UTC in every place":         {"# WEST wing\n# Times in GMT+00:00\ntime,v\nUTC,degC\n2024-03-01 10:00,1\n", "--station a", "", `"2024-03-01T10:00:00Z"`},
	"PM in a column":             {"Date,Time,AM/PM,v\n07/14/2024,12:00,AM,1\n07/14/2024,01:00,PM,5\n", "--station a", `"AM/PM" holds`, `"2024-07-14T13:00:00Z"`},
	"PM beside a pattern":        {"time,half,v\n2024|07|14 01:00,pm,1\n", "--station a --time-format %Y|%m|%d_%R", `"half" holds`, `"2024-07-14T13:00:00Z"`},
	"PM that adds nothing":       {"time,shift,v\n2024-07-14 01:00,AM,1\n2024-07-14 13:00,PM,5\n", "--station a", "", `"2024-07-14T13:00:00Z"`},
	"an hour twice in October":   {"time,v\n27.10.2024 01:30,1\n27.10.2024 02:30,2\n27.10.2024 02:30,5\n27.10.2024 03:30,1\n", "--station a", "comes twice", `"2024-10-27T01:30:00Z","v":5`},
	"an hour twice in November":  {"time,v\n2023-11-05 00:00,1\n2023-11-05 01:00,2\n2023-11-05 01:00,5\n", "--station a", "America/Chicago", `"2023-11-05T06:00:00Z","v":5`},
	"an hour twice in June":      {"time,v\n2024-06-30 01:30,1\n2024-06-30 02:30,2\n2024-06-30 02:30,5\n", "--station a", "", "3 records read"},
	"two stations in that night": {"station,time,v\na,2024-10-27 01:30,1\na,2024-10-27 02:30,2\nb,2024-10-27 02:30,5\n", "", "", "3 records read"},
	"a unit that changes":        {"time,temp,unit\n2024-03-01 10:00,15,C\n2024-03-01 10:10,59,F\n", "--station a", `changes from "C" to "F"`, "aggregates C, F"},
	"a unit for each quantity":   {"time,kind,value,unit\n2024-03-01 10:00,t,15,C\n2024-03-01 10:00,h,59,%\n", "--station a --quantity-field kind", "", "2 records read"},
	"a name with a comma":        {"time,\"Temp, °C\",b\n2024-03-01 10:00,4,1\n", "--station a --aggregate Temp,_°C", "", "aggregates Temp, °C\n"},
	"a name that is not there":   {"time,\"it's $HOME, \"\"dry\"\"\x1b\",b\n2024-03-01 10:00,4,1\n", "--station a --aggregate its-home-dry", "no such field", `aggregates "it's $HOME, \"dry\"\x1b"`},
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
			if last.says(s.says); last.status != 0 || (s.stop == "") != (stops == "") || !strings.Contains(stops, s.stop) {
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
	if r := c.try(ways[0]...).says("New pipeline weather-", "missing -999, -9999"); r.status != 0 {
		t.Errorf("%q: %s", ways[0], r.stderr)
	}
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
