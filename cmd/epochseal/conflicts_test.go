package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/fixture"
)

func TestReadingsOfDifferentMetricsAreNoConflict(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	readings := func(name string, fields ...string) string {
		var lines string
		for _, field := range fields {
			lines += `{"station":"a","time":"2024-01-13T00:10:00Z",` + field + "}\n"
		}
		return c.file(name, lines)
	}
	bundle := filepath.Join(t.TempDir(), "all.bundle")
	// shown requires the count in the table of windows, and returns the verdicts on the archive and on a bundle.
	shown := func(conflicts string) []string {
		t.Helper()
		expect.Equal(t, "the cell", strings.Fields(strings.Split(c.ok("windows").stdout, "\n")[1])[5], conflicts)
		expect.NoError(t, os.WriteFile(bundle, []byte(c.ok("export", "--format", "bundle").stdout), 0o600))
		return []string{c.ok("verify").stdout, c.ok("verify", bundle, "--key", filepath.Join(c.dir, "keys", "signer.pub")).stdout}
	}

	sealed := c.ok("seal", "--salt", readings("a.ndjson", `"temperature":4`, `"humidity":60`, `"pressure":1000,"temperature":null`))
	for _, said := range append(shown("0"), sealed.stdout, sealed.stderr) {
		if strings.Contains(said, "conflict") {
			t.Errorf("this speaks of a conflict:\n%s", said)
		}
	}
	c.ok("windows", "--json").says(`"conflicts":2`)
	c.ok("verify", "--json").says(`"conflicts":2`)

	// These two temperatures are not neighbors in the payload.
	c.ok("seal", readings("b.ndjson", `"battery":3,"temperature":5`)).says("1 conflict in 1 window", "1 conflict in temperature\n", "temperature went from 4 to 5\n")
	c.ok("seal", "--json", readings("c.ndjson", `"wind":1`)).says(`"kind":"conflicts","count":4,"windows":1,`, `"disagreeing":{"count":1,"windows":1,`)
	for _, verdict := range shown("1") {
		if !strings.Contains(verdict, "2 amendments, 1 conflict in") {
			t.Errorf("this lacks the one conflict:\n%s", verdict)
		}
	}

	packs, err := filepath.Glob(filepath.Join(c.dir, "archive", "*", "packs", "*", "*.ndjson"))
	expect.NoError(t, err)
	for _, pack := range packs {
		expect.NoError(t, os.Remove(pack))
	}
	c.ok("windows").says(" ? ", "Conflicts are not counted")
}

func TestPartsOfAWindowCanConflictWithEachOther(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	fixture.Seal(t, c.dir, fixture.Run{Topic: "t", Records: []string{archives.Reading("a", 0, "1")}},
		fixture.Run{Topic: "t", Partition: 1, Records: []string{archives.Reading("a", 0, "2")}})
	var cells []string
	for line := range strings.Lines(c.ok("windows").stdout) {
		cells = append(cells, strings.Fields(line)[5])
	}
	expect.Equal(t, "the column", cells, []string{"CONFLICTS", "0", "0", "1"})
}
