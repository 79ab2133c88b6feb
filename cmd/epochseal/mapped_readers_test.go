package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestEachReaderCopesWithBatchesAndFurtherAggregates(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	program := ".readings[] # " + strings.Repeat("a long comment ", 30) + "and its end"
	// batches has one message with two readings of station a, and one with a single reading of station b.
	batches := func(minute int) string {
		humid := func(station string, later int) string {
			return archives.WithHumidity(archives.Reading(station, minute+later, "5"), fmt.Sprint(40+later))
		}
		return c.file("batches.ndjson", archives.Batch(humid("a", 0), humid("a", 2))+"\n"+archives.Batch(humid("b", 0))+"\n")
	}
	c.ok("seal", batches(0), "--map", program, "--station-field", "station", "--time-field", "time", "--aggregate", "temperature")
	c.ok("seal", batches(240), "--map", program, "--aggregate", "temperature,humidity", "--accept-change")

	c.ok("verify", "--station", "a", "--at", "2024-01-01T04:00Z").says("epochseal cat --mappings")
	for station, mappings := range map[string]int{"a": 1, "b": 0} {
		path := filepath.Join(t.TempDir(), "windows.bundle")
		c.ok("export", "--format", "bundle", "--station", station, "-o", path)
		c.ok("verify", path)
		expect.Equal(t, "the mappings in the bundle of "+station, strings.Count(string(testenv.Must(os.ReadFile(path))), `"kind":"mapping"}`), mappings)
	}

	c.ok("windows", "--station", "a").says("humidity MIN/MEAN/MAX", "40 / 41 / 42")
	c.ok("export", "--format", "prov").says(`"humidity"`)
	lastCells := func(n int) (rows []string) {
		for _, row := range testenv.Must(csv.NewReader(strings.NewReader(c.ok("export", "--format", "csv", "--station", "a").stdout)).ReadAll()) {
			rows = append(rows, strings.Join(row[len(row)-n:], ","))
		}
		return rows
	}
	expect.Equal(t, "the last columns", lastCells(5), []string{"humidity.count,humidity.min,humidity.mean,humidity.max,humidity.sum", ",,,,", "2,40,41,42,82"})
	c.ok("correct", "--station", "a", "--from", "2024-01-01T04:01Z", "--to", "2024-01-01T05:00Z", "--reason", "wet probe")
	expect.Equal(t, "the last corrected columns", lastCells(6)[1:], []string{",,,,,", "1,40,40,40,40,1"})

	c.ok("status").says("is, from offset 2 on, decoded as json, then mapped by", "further aggregates humidity")
	// The config file's setting of this name is for run.
	printed := objects[struct {
		Entry format.Mapping `json:"entry"`
	}](c.ok("cat", "--mappings", "--config", c.file("config.yaml", "mappings:\n  readings: {map: .}\n")))
	if len(printed) != 2 || printed[0].Entry.Program != program || len(printed[1].Entry.Aggregate) != 1 {
		t.Errorf("cat --mappings prints %+v", printed)
	}
	c.exit(2, "cat", "--mappings", "--station", "a")
}

func TestAnEditionOfOneMetricKeepsTheRowsOfAFurtherOne(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	row := func(minute int, temperature, humidity string) string {
		return archives.WithHumidity(archives.Reading("a", minute, temperature), humidity) + "\n"
	}
	c.ok("seal", c.file("first.ndjson", row(0, "4", "null")), "--station-field", "station", "--time-field", "time", "--aggregate", "temperature")
	c.ok("seal", c.file("both.ndjson", row(240, "5", "null")+row(240, "null", "40")), "--aggregate", "temperature,humidity", "--accept-change")
	c.ok("seal", c.file("edition.ndjson", row(240, "6", "null")), "--supersede", "--reason", "calibrated")
	left := objects[query.Row](c.ok("windows", "--json", "--from", "2024-01-01T04:00Z"))[0].Corrected.Aggregates
	expect.Equal(t, "the means that are left", []string{left["temperature"].Mean, left["humidity"].Mean}, []string{"6", "40"})
}
