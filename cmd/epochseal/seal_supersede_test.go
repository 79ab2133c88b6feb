package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/fixture"
)

// edition writes a file with the fridge's rows at 10:30, of which each is a temperature and a humidity.
func (c *cli) edition(rows ...string) string {
	const start = "\nfridge,2026-03-04T10:30:00Z,"
	return c.file("edition.csv", "station,time,temperature,humidity\nfridge,2026-03-04T10:00:00Z,4,50"+start+strings.Join(rows, start)+"\n")
}

func (c *cli) supersede(args ...string) result {
	c.t.Helper()
	return c.ok(append([]string{"seal", "--supersede", "--reason", "new edition"}, args...)...)
}

func TestOnlyTheNewestEditionCounts(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	first, second := c.edition("11.5,51"), c.edition("5,51")
	c.ok("seal", first)
	c.ok("seal", second, "--supersede", "--dry-run").says(`"temperature":11.5`, "Would exclude values of 1 record")
	expect.Equal(t, "temperatures after a dry run", c.counted("fridge", "temperature"), "2:15.5")

	// This leaves what a crash between sealing and correcting would.
	c.ok("seal", second).says("again with --supersede")
	c.ok("index", "--fields", "temperature")
	c.supersede(second, "--by", "the lab").says("Excluded values of 1 record")
	expect.Equal(t, "the stated sum", c.stated("fridge", "temperature", "2026-03-04", "2026-03-05").Sum, "9")
	c.supersede(second).says("replace no record")
	expect.Equal(t, "temperatures of the second edition", c.counted("fridge", "temperature"), "2:9 -1")
	expect.Equal(t, "humidities of the second edition", c.counted("fridge", "humidity"), "2:101 -1")
	c.ok("correct", "--list").says("1 of 1 record, superseded", "the lab", "new edition")
	expect.Equal(t, "corrections", len(c.corrections()), 1)

	c.supersede(first).says("Excluded values of 1 record", "Took back the exclusion of 1 record")
	expect.Equal(t, "temperatures after a return to the first edition", c.counted("fridge", "temperature"), "2:15.5 -1")
	c.supersede(c.edition("6,51", "7,51")).says("contradict each other or themselves at 1 instant")
	expect.Equal(t, "temperatures of an edition that contradicts itself", c.counted("fridge", "temperature"), "3:17 -2")
	c.ok("verify")
}

func TestAnEditionLeavesAPersonsCorrectionAlone(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	first := c.edition("11.5,51")
	c.ok("seal", first)
	c.ok("correct", "--station", "fridge", "--at", "2026-03-04T10:30Z", "--reason", "door open")
	c.supersede(c.edition("11.4,51")).says("The replacements count")
	expect.Equal(t, "temperatures of the second edition", c.counted("fridge", "temperature"), "2:15.4 -1")
	c.supersede(first).says("stays excluded, for 1 record")
	expect.Equal(t, "temperatures after a return to the first edition", c.counted("fridge", "temperature"), "1:4 -2")
}

func TestAPersonAndAnEditionExcludeIndependently(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	first, second := c.edition("11.5,51"), c.edition("11.4,51")
	c.ok("seal", first)
	c.supersede(second)
	c.ok("correct", "--station", "fridge", "--at", "2026-03-04T10:30Z", "--reason", "door open").says("Excluded values of 2 records")
	c.supersede(first).says("stays excluded, for 1 record")
	expect.Equal(t, "temperatures while the person's correction stands", c.counted("fridge", "temperature"), "1:4 -2")

	c.ok("correct", "--undo", fmt.Sprint(c.corrections()[1].Entry), "--reason", "it was shut")
	expect.Equal(t, "temperatures once it is undone", c.counted("fridge", "temperature"), "2:15.5 -1")
	c.ok("verify")
}

func TestAnEditionReachesOtherLogsAndSparesOtherMetrics(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	const at = `"station":"a","time":"2024-01-01T00:00:00Z"}`
	fixture.Seal(t, c.dir, fixture.Run{Topic: "t", Records: []string{`{"temperature":9,"wind":{"speed":3},` + at, `{"rain":2,` + at, archives.Reading("a", 1, "2")}})
	r := c.supersede(c.file("new.ndjson", `{"temperature":1,`+at+"\n"), "--json").says(`"fields":["temperature"]`, `"excluded":1,`)
	if lines := strings.Split(strings.TrimSpace(r.stdout), "\n"); !strings.HasPrefix(lines[len(lines)-1], `{"read":1,`) {
		t.Errorf("the output does not end with the totals: %s", r.stdout)
	}
	expect.Equal(t, "the union's temperatures, once for each part", c.counted("a", "temperature"), "2:3 -1, 2:3 -1")
	c.ok("index", "--fields", "wind.speed,rain")
	expect.Equal(t, "the wind", c.stated("a", "wind.speed", "2024-01-01", "2024-01-02").Sum, "3")
	expect.Equal(t, "the rain", c.stated("a", "rain", "2024-01-01", "2024-01-02").Sum, "2")
}

func TestASealedEditionIsReadAsItWasSealed(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("old.csv", "station,time,temperature\na,2026-03-04T10:00Z,1\na,2026-03-04T11:00Z,2\n"))
	revised := c.file("new.csv", "station,time,temperature\na,2026-03-04 11:00,5\n")
	c.ok("seal", revised, "--timezone", "+01:00")
	c.supersede(revised, "--dry-run").says(`"temperature":1`)
	c.supersede(revised)
	expect.Equal(t, "temperatures", c.counted("a", "temperature"), "2:7 -1")
}

func TestSupersedeNeedsATypedReason(t *testing.T) {
	c := newCLI(t)
	path := c.edition("5,51")
	c.exit(2, "seal", path, "--reason", "r").says("or with --supersede")
	c.exit(2, "seal", path, "--by", "me").says("--by goes with --supersede")
	t.Setenv("EPOCHSEAL_REASON", "from the environment")
	c.exit(2, "seal", path, "--supersede").says("needs --reason")
	c.ok("seal", path, "--supersede", "--dry-run")
	c.requireNothingWritten()
}
