package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

func TestPackedJunkIsRefusedWhereverItStarts(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	const first = `{"station":"a","time":"2024-03-01T09:00:00Z","v":1}` + "\n"
	good := rows("", 20_000, func(i int, at time.Time) string {
		return fmt.Sprintf(`{"station":"a","time":%q,"v":%d}`, at.Format(time.RFC3339), i%89)
	})
	junk := strings.Repeat("x\n", 1<<20)
	fresh, existing := newCLI(t), newCLI(t)
	existing.ok("seal", existing.file("first.ndjson", first))
	for name, content := range map[string]string{
		"at the start":  first + junk + good,
		"in the middle": good + junk + good,
		"at the end":    good + junk,
		"short":         first + junk[:200_000],
		"on one line":   "[" + first + strings.Repeat(",1", 1<<18) + "]",
		"like records":  good + strings.Repeat(strings.Replace(first, ":1}", `:1,"v":2}`, 1), 50_000),
		"in a table":    sealableCSV + strings.Repeat("a,soon,1,1\n", 100_000),
	} {
		path := fresh.file(name+".gz", gzipped(content))
		fresh.exit(2, "seal", path, "--accept-reading", "--station-field", "station", "--time-field", "time", "--aggregate", "v").says("unpacks to junk", "seal the unpacked file")
		fresh.requireNothingWritten()
		existing.exit(2, "seal", path, "--accept-reading").says("unpacks to junk")
	}
	if imports := existing.fileEntries(format.KindImport); len(imports) != 1 {
		t.Errorf("%d files were imported", len(imports))
	}
	existing.requireSealed(control.Totals{Read: 20_001, Duplicates: 20_000, Rejected: 1}, existing.file("dense.gz", gzipped(strings.Repeat(first, 20_000)+"x\n")))
}
