package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/expect"
)

func TestDemoTellsTheWholeStory(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	elsewhere := filepath.Join(t.TempDir(), "archive")
	c.ok("demo", "--archive", elsewhere).says("made up", "14 duplicates", "revision 1, with the late reading", "13 checkpoints",
		"no independent trust", "passed  berlin-brandenburg", `changed "temperature":`, "altered", "on auditor ", "cosigned another history").
		says("PASSED: The temperature of station fridge-7 stayed between 2 and 8", "2026-03-04T11:10:00+01:00  11.5 is out of range", "no value for 1 hour 30 minutes", "FAILED: altered")
	if _, err := os.Stat(elsewhere); err == nil {
		t.Error("the demo wrote to --archive")
	}
	c.ok("verify", "--source").says("read 158 records")
	c.exit(1, "verify", "--archive", filepath.Join(c.dir, "forged-archive"))
	c.exit(2, "demo").says("not empty")
}

func TestDemoTakesFiles(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("demo", c.file("garden.csv", "time;Temp\n2024-01-01 10:00;1,5\n2024-01-01 11:00;2,5\n2024-01-01 15:00;3,5\n"), "--station", "garden").
		says("Sent 3 readings", "revision 1", `changed "Temp":3.5 to "Temp":3.6`)
}

func TestDemoSaysWhereItsFolderCameFrom(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("EPOCHSEAL_DIR", dir)
	demo := func(want int) result {
		var output sharedBuffer
		readings := newCLI(t).file("garden.csv", "station;time;Temp\na;2024-01-01 10:00;1,5\na;2024-01-01 11:00;2,5\na;2024-01-01 15:00;3,5\n")
		expect.Equal(t, "the exit status", execute(t.Context(), []string{"demo", readings}, strings.NewReader(""), &output, &output), want)
		return result{t, want, output.String(), ""}
	}
	demo(0).says(dir + ", the --dir that EPOCHSEAL_DIR or --config names, will keep the demo's pipeline")
	demo(2).says("EPOCHSEAL_DIR or --config names, is not empty; name a new folder with --dir")
}
