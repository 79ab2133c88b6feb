package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMistakenLocationsAreExplained(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	readings, archive := c.file("a.csv", "station,time\na,2024-01-01T00:10:00Z\n"), filepath.Join(c.dir, "archive")
	c.ok("seal", readings, "--pipeline", "garden")

	c.exit(2, "verify", "--archive", readings).says("is a file")
	c.exit(2, "windows", "--archive", c.dir).says("nothing is sealed in")
	newCLI(t).ok("verify", "--archive", archive).says("there is no ledger in", "not yet anchored")

	if err := os.WriteFile(filepath.Join(archive, "notes"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	c.ok("verify").says("of pipeline garden")
}
