package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExport(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.exit(2, "export").says("nothing is sealed")
	c.ok("seal", c.oneDay(1), c.oneDay(2), c.oneDay(3))
	table := c.ok("export", "--format", "csv", "--station", "a", "--from", "2024-01-02", "--to", "2024-01-03").says("no independent trust").stdout
	if lines := strings.Split(table, "\n"); len(lines) != 3 || !strings.HasPrefix(lines[1], "a,2024-01-02T00:00:00Z,") || !strings.Contains(lines[1], ",yes,local,") {
		t.Errorf("got %s", table)
	}
	path := filepath.Join(t.TempDir(), "lineage.jsonld")
	c.ok("export", "--format", "prov", "-o", path, "--json").says(`"windows":3`)
	if file, err := os.ReadFile(path); err != nil || string(file) != c.ok("export", "--format", "prov").says("es:Anchor").stdout {
		t.Errorf("the file differs from standard output: %v", err)
	}
	c.ok("export", "--station", "b").says("No sealed window matches")
	c.exit(2, "export", "--format", "xml").says("csv, ndjson, parquet, prov")
	c.exit(2, "export", "--json").says("-o")
}
