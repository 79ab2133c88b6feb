package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/excluding"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

const fridgeReadings = `station,time,temperature,humidity
fridge,2026-03-04T10:00:00Z,4,50
fridge,2026-03-04T10:30:00Z,11.5,
fridge,2026-03-04T11:00:00Z,5,52
fridge,2026-03-04T12:00:00Z,6,53
cellar,2026-03-04T10:30:00Z,9,70
`

func sealedFridge(t *testing.T) *cli {
	c := newCLI(t)
	c.ok("seal", c.file("fridge.csv", fridgeReadings))
	return c
}

// counted gives a field's count and sum in each of a station's windows after corrections, and how many values those exclude.
func (c *cli) counted(station, field string) string {
	c.t.Helper()
	var windows []string
	for _, row := range objects[query.Row](c.ok("windows", "--json", "--station", station)) {
		aggregates, corrected := row.Aggregates, row.Corrected
		if row.Union != nil {
			aggregates, corrected = row.Union.Aggregates, row.Union.Corrected
		}
		suffix := ""
		if corrected != nil {
			aggregates, suffix = corrected.Aggregates, fmt.Sprintf(" -%d", corrected.ExcludedByField[field])
		}
		windows = append(windows, fmt.Sprintf("%d:%s%s", aggregates[field].Count, aggregates[field].Sum, suffix))
	}
	return strings.Join(windows, ", ")
}

func (c *cli) corrections() []excluding.Listed {
	c.t.Helper()
	return objects[excluding.Listed](c.ok("correct", "--list", "--json"))
}

// stated returns the figures of a statement that has passed a check against the archive.
func (c *cli) stated(station, field, from, to string) messages.Figures {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "statement.json")
	c.ok("statement", "--station", station, "--field", field, "--from", from, "--to", to, "-o", path)
	all := objects[struct {
		Figures messages.Figures `json:"figures"`
	}](c.ok("verify", path, "--json", "--archive", filepath.Join(c.dir, "archive")))
	return all[len(all)-1].Figures
}

func TestCorrectAPeriodAndUndoIt(t *testing.T) {
	t.Parallel()
	c := sealedFridge(t)
	table, windows := c.ok("export").stdout, c.ok("windows", "--json").stdout
	period := []string{"correct", "--station", "fridge", "--from", "2026-03-04 11:30", "--to", "2026-03-04 12:00", "--timezone", "Europe/Berlin"}
	c.ok(append(period, "--dry-run")...).says(`"temperature":11.5`, "Would exclude values of 1 record")
	expect.Equal(t, "corrections after a dry run", len(c.corrections()), 0)

	// A running node holds the folder's lock.
	lock := flock.New(filepath.Join(c.dir, "lock"))
	expect.NoError(t, lock.Lock())
	defer lock.Close()
	period = append(period, "--reason", "door open", "--by", "the lab")
	c.ok(period...).says("Excluded values of 1 record", "entry 2", "Anchored.")
	c.ok(period...).says("excluded already, by entry 2", "Nothing more")
	expect.Equal(t, "the fridge's temperatures", c.counted("fridge", "temperature"), "2:9 -1, 1:6")
	expect.Equal(t, "the cellar's temperatures", c.counted("cellar", "temperature"), "1:9")
	c.ok("windows").says("4 / 6.833333 / 11.5", "4 / 4.5 / 5", "1 value excluded; entry 2 by the lab: door open")
	c.ok("correct", "--list").says("fridge", "all fields", "2026-03-04T10:30:00Z", "1 of 1 record", "the lab", "door open")
	c.ok("index", "--fields", "temperature")
	figures := c.stated("fridge", "temperature", "2026-03-04", "2026-03-05")
	expect.Equal(t, "the stated maximum and exclusions", fmt.Sprintf("%s %d", figures.Max, figures.Excluded), "6 1")

	undo := []string{"correct", "--undo", "2", "--reason", "it was shut"}
	c.ok(undo...).says("Took back the exclusion of 1 record")
	c.ok(undo...).says("Nothing to undo")
	list := c.corrections()
	expect.Equal(t, "the list after undoing", fmt.Sprintf("%d %d %d %s", len(list), list[0].InForce, list[1].Undoes, list[1].By), "2 0 2 the operator")
	c.exit(2, "correct", "--undo", fmt.Sprint(list[1].Entry), "--reason", "r").says("itself undoes")
	expect.Equal(t, "the stated maximum after undoing", c.stated("fridge", "temperature", "2026-03-04", "2026-03-05").Max, "11.5")
	expect.Equal(t, "the export after undoing", c.ok("export").stdout, table)
	expect.Equal(t, "the windows after undoing", c.ok("windows", "--json").stdout, windows)
	c.ok("verify")
}

func TestCorrectByFieldAndByRecord(t *testing.T) {
	t.Parallel()
	c := sealedFridge(t)
	c.ok("correct", "--station", "fridge", "--field", "humidity", "--reason", "wet").says("Excluded values of 3 records")
	expect.Equal(t, "the humidities", c.counted("fridge", "humidity"), "0: -2, 0: -1")
	expect.Equal(t, "the temperatures", c.counted("fridge", "temperature"), "3:20.5 -0, 1:6 -0")

	hashAt := func(station, at string) string {
		hash := objects[excluding.Effect](c.ok("correct", "--station", station, "--at", at, "--dry-run", "--json"))[0].Hash
		return fmt.Sprintf("%X", hash[:5])
	}
	noon := hashAt("fridge", "2026-03-04T12:00Z")
	c.ok("correct", "--record", noon, "--record", hashAt("cellar", "2026-03-04T10:30Z"), "--reason", "tests").says("Excluded values of 2 records")
	expect.Equal(t, "the cellar's humidities", c.counted("cellar", "humidity"), "0: -1")
	c.ok("correct", "--undo", "2", "--record", noon, "--reason", "dry").says("undo entry 2, but not entry")
	c.ok("correct", "--undo", "2", "--at", "2026-03-04T10:00Z", "--reason", "dry")
	expect.Equal(t, "the humidities after undoing", c.counted("fridge", "humidity"), "1:50 -1, 0: -1")
	c.ok("correct", "--list", "--station", "fridge").says("1 of 3 records")
}

func TestCorrectRefusesAndWritesNothing(t *testing.T) {
	c := sealedFridge(t)
	t.Setenv("EPOCHSEAL_STATION", "fridge")
	t.Setenv("EPOCHSEAL_REASON", "from the environment")
	for args, cause := range map[string]string{
		"--station fridge --at 2026-03-04T10:30Z":                             "needs --reason",
		"--at 2026-03-04T10:30Z --reason r":                                   "name the records",
		"--station fridge --reason r":                                         "which of the station's readings",
		"--station fridge --from 2026-03-04 --reason r":                       "both --from and --to",
		"--station fridge --from= --to= --field humidity --reason r":          `--from ""`,
		"--station fridge --at 2026-03-04T10:31Z --reason r":                  "no sealed record",
		"--station attic --at 2026-03-04T10:30Z --reason r":                   "no sealed record",
		"--station fridge --at 2026-03-04T10:30Z --field humidity --reason r": `no selected record has a value in "humidity"`,
		"--station fridge --field a..b --reason r":                            "empty key",
		"--station fridge --at 2026-03-04T10:30Z --reason r --by=":            "needs --by",
		"--record abc --reason r":                                             "8 to 64 hex digits",
		"--record 0123456789 --reason r":                                      "is none of",
		"--undo 1 --reason r":                                                 "no correction",
		"--undo 0 --reason r":                                                 "no correction",
		"--list --station=":                                                   "--station is empty",
		"--list --undo 2":                                                     "none of the others",
	} {
		c.exit(2, append([]string{"correct"}, strings.Fields(args)...)...).says(cause)
	}
	c.ok("correct", "--list", "--timezone", "+01:00", "--anchor", "heads").says("--timezone has no effect", "--anchor has no effect with --list")
	expect.Equal(t, "corrections", len(c.corrections()), 0)
}

func TestThePreviewIsShortForPeopleAndWholeAsJSON(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	var readings []string
	for minute := range 30 {
		readings = append(readings, archives.Reading("a", 10*minute, "1"))
	}
	fixture.Seal(t, c.dir, fixture.Run{Records: readings})
	args := []string{"correct", "--station", "a", "--field", "temperature", "--dry-run"}
	expect.Equal(t, "records shown to people", strings.Count(c.ok(args...).says("10 other records").stdout, "exclude temperature"), previewedRecords)
	expect.Equal(t, "records in the JSON", strings.Count(c.ok(append(args, "--json")...).stdout, `"kind":"record"`), 30)
}

func TestCorrectionsShowBesideWhatIsSealed(t *testing.T) {
	t.Parallel()
	const reason = "=1+1;@A1\x1b[2J\nforged"
	c := sealedFridge(t)
	prove := []string{"prove", "--station", "fridge", "--at", "2026-03-04T10:30Z"}
	cat := append([]string{"cat"}, prove[1:]...)
	receipt, records := c.ok(prove...).stdout, c.ok(cat...).stdout
	rowsOf := func() [][]string {
		return testenv.Must(csv.NewReader(strings.NewReader(c.ok("export").stdout)).ReadAll())
	}
	before := rowsOf()
	c.ok("correct", "--station", "fridge", "--at", "2026-03-04T10:30Z", "--reason", reason, "--by", "the lab")

	expect.Equal(t, "the receipt", c.ok(prove...).says("but excluded (all fields) in entry 2", "the lab", "temperature: 2 values, min / mean / max 4 / 4.5 / 5").stdout, receipt)
	expect.Equal(t, "the records", c.ok(cat...).says("1 value excluded").stdout, records)
	if neighbor := c.ok("prove", "--station", "fridge", "--at", "2026-03-04T10:00Z").says("window has corrected values"); strings.Contains(neighbor.stderr, "but excluded") {
		t.Errorf("a record that counts is called excluded: %s", neighbor.stderr)
	}
	c.ok("verify-receipt", c.file("receipt.json", receipt), "--archive", filepath.Join(c.dir, "archive")).says("PASSED", "but excluded")
	c.ok("export", "--format", "bundle", "--station", "fridge").says("Corrections exclude some")
	c.ok("export", "--format", "prov").says("es:CorrectedAggregate", `"es:by":"the lab"`)
	for _, args := range [][]string{prove, {"windows"}, {"correct", "--list"}, {"export"}} {
		if r := c.ok(args...); strings.Contains(r.stdout+r.stderr, "\x1b") || strings.Contains(r.stdout+r.stderr, "\nforged") {
			t.Errorf("%s passes a reason's control characters on", args[0])
		}
	}

	after := rowsOf()
	for i, row := range before {
		expect.Equal(t, "the sealed columns", after[i][:len(row)], row)
	}
	column := func(name string) (cells []string) {
		for _, row := range after[1:] {
			cells = append(cells, row[slices.Index(after[0], name)])
		}
		return cells
	}
	expect.Equal(t, "the corrected maxima", column("corrected.temperature.max"), []string{"", "5", ""})
	expect.Equal(t, "the excluded humidities", column("corrected.humidity.excluded"), []string{"", "0", ""})
	expect.Equal(t, "the reason's cell", column("corrections")[1], `"entry 2 by the lab: =1+1;'@A1\x1b[2J\nforged"`)

	expect.NoError(t, os.WriteFile(filepath.Join(c.dir, "archive", register.SegmentName("weather", 2)), []byte("damaged"), 0o644))
	c.exit(1, "windows").says("11.5", "corrections cannot be read")
	c.exit(1, "export").says("damaged")
	expect.Equal(t, "the records beside a damaged register", c.ok(cat...).says("corrections cannot be read").stdout, records)
}

func TestEachPartAndRevisionHasItsOwnCorrectedValues(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	good, wrong := archives.Reading("a", 0, "1"), archives.Reading("a", 1, "90")
	fixture.Seal(t, c.dir, fixture.Run{Topic: "t", Records: []string{good}}, fixture.Run{Topic: "t", Records: []string{good, wrong}},
		fixture.Run{Topic: "t", Partition: 1, Records: []string{wrong, archives.Reading("a", 2, "1e30")}})
	c.ok("correct", "--station", "a", "--at", "2024-01-01T00:01Z", "--reason", "spike").says("1 record")
	rows := objects[query.Row](c.ok("windows", "--all", "--json"))
	if len(rows) != 3 || rows[0].Corrected != nil {
		t.Fatalf("got %+v", rows)
	}
	expect.Equal(t, "the corrected second revision", rows[1].Corrected.Aggregates, rows[0].Aggregates)
	expect.Equal(t, "values left in the other part", rows[2].Corrected.Aggregates["temperature"].Count, 1)
	union := rows[0].Union.Corrected
	expect.Equal(t, "the union's exclusions and sum", fmt.Sprint(union.Excluded, union.Corrections[0].Excluded, " ", union.Aggregates["temperature"].Sum), "1 1 1"+strings.Repeat("0", 29)+"1")
	expect.Equal(t, "corrected lines", strings.Count(c.ok("windows").stdout, "corrected"), 3)
}
