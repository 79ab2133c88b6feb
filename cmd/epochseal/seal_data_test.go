//go:build !race

// These files are too large to seal under the race detector; `make test-data` runs them.

package main

import (
	"fmt"
	"math/big"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

func realFiles(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testenv.Data(t, "data"), pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s: no such files (%v)", pattern, err)
	}
	return append(paths, "--anchor", "heads")
}

// figures sums up one field over the latest revisions of a station's windows.
func (c *cli) figures(station, field string) string {
	c.t.Helper()
	latest := map[record.Millis]*format.Window{}
	var first record.Millis
	for _, entry := range c.fileEntries(format.KindWindow) {
		if w := entry.Window; w.Station == station {
			latest[w.Start] = w
			if len(latest) == 1 || w.Start < first {
				first = w.Start
			}
		}
	}
	var records, counted, without int64
	var lowest, highest *big.Rat
	sum := new(big.Rat)
	for _, w := range latest {
		var aggregates map[string]struct {
			Count         int64
			Min, Max, Sum *big.Rat
		}
		if err := json.Unmarshal(w.Aggregates, &aggregates, json.MatchCaseInsensitiveNames(true)); err != nil {
			c.t.Fatal(err)
		}
		a := aggregates[field]
		records, counted = records+w.Records, counted+a.Count
		if a.Count == 0 {
			without++
			continue
		}
		sum.Add(sum, a.Sum)
		if lowest == nil || a.Min.Cmp(lowest) < 0 {
			lowest = a.Min
		}
		if highest == nil || a.Max.Cmp(highest) > 0 {
			highest = a.Max
		}
	}
	if lowest == nil {
		c.t.Fatalf("station %s has no value of %s", station, field)
	}
	return fmt.Sprintf("from %s: %d rows, %d missing; min %s max %s sum %s; %d windows, %d without",
		first, records, records-counted, lowest.FloatString(2), highest.FloatString(2), sum.FloatString(2), len(latest), without)
}

func TestSealBerlin(t *testing.T) {
	c := newCLI(t)
	c.requireSealed(control.Totals{Read: 26400, Accepted: 26400, Windows: 13200}, realFiles(t, "dwd-hourly/produkt_tu_stunde_2018*")...)
	for station, want := range map[string]string{
		"433": "from 2018-09-24T00:00:00Z: 13200 rows, 36 missing; min -6.80 max 38.10 sum 133040.80; 6600 windows, 17 without",
		"427": "from 2018-09-24T00:00:00Z: 13200 rows, 0 missing; min -6.90 max 37.90 sum 129372.40; 6600 windows, 0 without",
	} {
		if got := c.figures(station, "TT_TU"); got != want {
			t.Errorf("station %s: got %s, want %s", station, got, want)
		}
	}
	c.ok("verify")
}

func TestSealRealFiles(t *testing.T) {
	const meteo = "temperature_2m (°C)"
	for _, file := range []struct{ pattern, station, field, want, flag string }{
		{"dwd-hourly/*1951*.csv", "433", "TT_TU", "from 2010-01-01T00:00:00Z: 105041 rows, 170 missing; min -19.20 max 38.10 sum 1134784.80;", "--window=24h"},
		{"dwd-10min/*0323_01420.txt", "1420", "TT_10", "from 2025-03-23T00:00:00Z: 114 rows, 0 missing; min 9.80 max 17.70 sum 1488.70;", ""},
		{"dwd-10min/*07341.txt", "7341", "TT_10", "from 2025-03-23T00:00:00Z: 90 rows, 0 missing; min 8.90 max 16.40 sum 1063.40;", ""},
		{"dwd-10min/*0330_01420.txt", "1420", "TT_10", "from 2025-03-30T00:00:00Z: 99 rows, 0 missing; min -0.80 max 14.00 sum 649.30;", ""},
		{"other/dwd-poi*", "01049", "dry_bulb_temperature_at_2_meter_above_ground", "from 2020-04-05T08:00:00Z: 25 rows, 0 missing;", ""},
		{"other/brightsky*", "6150", "temperature", "from 2025-09-18T00:00:00Z: 14 rows, 0 missing;", ""},
		{"other/brightsky*", "2382", "temperature", "from 2025-09-18T14:00:00Z: 168 rows, 0 missing;", ""},
		{"other/open-meteo-freiburg*", "48.25,7.5", meteo, "from 2020-12-31T22:00:00Z: 8760 rows, 0 missing;", ""},
		{"other/open-meteo-52*", "berlin", meteo, "from 2015-03-13T00:00:00Z: 87696 rows, 47 missing;", "--station=berlin --window=24h"},
		{"other/*bme280*", "113", "temperature", "from 2025-01-20T00:00:00Z: 579 rows, 0 missing; min -3.67 max 0.49 sum -955.21;", ""},
	} {
		t.Run(file.pattern, func(t *testing.T) {
			c := newCLI(t)
			if totals := c.seal(append(realFiles(t, file.pattern), strings.Fields(file.flag)...)...); totals.Accepted != totals.Read {
				t.Errorf("got %+v", totals)
			}
			if got := c.figures(file.station, file.field); !strings.HasPrefix(got, file.want) {
				t.Errorf("got %s, want %s", got, file.want)
			}
		})
	}
}

func TestSealRefusesRealFilesWithoutObservations(t *testing.T) {
	c := newCLI(t)
	for pattern, want := range map[string]string{
		"other/726430*": "fixed-width", "dwd-hourly/Meta*427*": "description of a station", "dwd-hourly/Meta*433*": "description of a station", "other/open-meteo-52*": "--station NAME",
	} {
		c.exit(2, append([]string{"seal"}, realFiles(t, pattern)...)...).says(want)
	}
	c.requireNothingWritten()
}

func TestSealOverlappingEditions(t *testing.T) {
	const correction = "station 2627 at 2020-03-23T06:00:00Z: TT_TU went from -5.6 to -6.1"
	for name, c := range map[string]struct {
		args []string
		want []string
	}{
		"corrected": {realFiles(t, "dwd-revisions/*02627.txt"),
			[]string{"73 conflicts in 37 windows", correction, "72 conflicts in QN_9", "13,345 accepted, 13,055 duplicates"}},
		"without flags": {append(realFiles(t, "dwd-revisions/*02627.txt"), "--drop", "QN_9"),
			[]string{"1 conflict in 1 window", correction, "13,273 accepted, 13,127 duplicates"}},
		"filled in": {realFiles(t, "dwd-revisions/*00390.txt"), []string{"72 conflicts in QN_9", "13,344 accepted, 12,952 duplicates"}},
		"tempelhof": {append(realFiles(t, "dwd-revisions/*00433.txt"), realFiles(t, "dwd-hourly/*2018*00433.txt")...),
			[]string{"72 conflicts in 36 windows", "13,056 duplicates"}},
	} {
		t.Run(name, func(t *testing.T) { newCLI(t).ok(append([]string{"seal"}, c.args...)...).says(c.want...) })
	}
}

func TestSealSupersedesARealEdition(t *testing.T) {
	c := newCLI(t)
	c.ok(append([]string{"seal"}, realFiles(t, "dwd-revisions/*20200323_02627.txt")...)...)
	c.supersede(realFiles(t, "dwd-revisions/*20200326_02627.txt")...).says("Excluded values of 73 records")
	c.ok("index", "--fields", "TT_TU", "--anchor", "heads")
	hour := c.stated("2627", "TT_TU", "2020-03-23T06:00Z", "2020-03-23T07:00Z")
	if hour.Count != 1 || hour.Mean != "-6.1" || hour.Excluded != 1 {
		t.Errorf("the revised hour is %+v", hour)
	}
	// The second edition alone has each hour of the overlap once.
	alone := newCLI(t)
	alone.ok(append([]string{"seal"}, realFiles(t, "dwd-revisions/*20200326_02627.txt")...)...)
	alone.ok("index", "--fields", "TT_TU", "--anchor", "heads")
	want := alone.stated("2627", "TT_TU", "2018-09-24", "2020-03-24")
	want.Records, want.Excluded = want.Records+73, 73
	if got := c.stated("2627", "TT_TU", "2018-09-24", "2020-03-24"); got != want || got.Conflicts != 0 {
		t.Errorf("the overlap is %+v, want %+v", got, want)
	}
	c.ok("windows", "--station", "2627", "--at", "2020-03-23T06:00Z").says("corrected", "-6.1 / ")
}

// The expected figures come from the file itself, by plain arithmetic on tenths of a degree.
func TestSealedBerlinGivesARealMonthsMean(t *testing.T) {
	t.Parallel()
	c, files := newCLI(t), realFiles(t, "dwd-hourly/produkt*00433.txt")
	var tenths, hours int64
	for line := range strings.Lines(contentOf(t, files[0])) {
		// February in Berlin begins and ends at 23:00 UTC.
		if cells := strings.Split(line, ";"); cells[1] >= "2019013123" && cells[1] < "2019022823" {
			tenths, hours = tenths+testenv.Must(strconv.ParseInt(strings.Replace(strings.TrimSpace(cells[3]), ".", "", 1), 10, 64)), hours+1
		}
	}
	c.ok(append([]string{"seal", "--window", "24h"}, files...)...)
	c.ok("index", "--fields", "TT_TU")
	got := c.certificate(c.state("statement", "--station", "433", "--field", "TT_TU", "--from", "2019-02-01", "--to", "2019-03-01", "--timezone", "Europe/Berlin", "--max-gap", "1h"))
	expect.Equal(t, "the hours", []int64{got.Figures.Count, hours}, []int64{672, 672})
	expect.Equal(t, "the mean", got.Figures.Mean, strings.TrimRight(big.NewRat(tenths, 10*hours).FloatString(6), "0"))
}
