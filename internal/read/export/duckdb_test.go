package export_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// inDuckDB exports s as readings.ndjson and readings.parquet, and returns a function that runs SQL beside them.
func inDuckDB(t *testing.T, s export.Selection, windows int) func(sql string) []string {
	testenv.Analysis(t)
	dir := t.TempDir()
	for name, write := range map[string]export.Writer{"readings.ndjson": export.NDJSON, "readings.parquet": export.Parquet} {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), written(t, write, s, windows), 0o600))
	}
	return func(sql string) []string {
		t.Helper()
		duckdb := exec.CommandContext(t.Context(), "duckdb", "-init", os.DevNull, "-batch", "-bail", "-list", "-noheader", "-c", "SET autoinstall_known_extensions = false; "+sql)
		duckdb.Dir, duckdb.Env, duckdb.Stderr = dir, append(os.Environ(), "TZ=UTC"), t.Output()
		output, err := duckdb.Output()
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		return strings.Split(strings.TrimSpace(string(output)), "\n")
	}
}

func TestDuckDBReadsTypedColumnsWithEveryDigit(t *testing.T) {
	ask := inDuckDB(t, mixed(t), 3)
	same(t, ask("SELECT column_name, column_type FROM (DESCRIBE 'readings.parquet')"), []string{
		"station|VARCHAR", "time|TIMESTAMP WITH TIME ZONE", "_nanosecond|INTEGER", "__Excluded|BOOLEAN", "counter|BIGINT", "energy|DECIMAL(38,2)", "id|VARCHAR",
		"note|VARCHAR", "ok|BOOLEAN", "tags|JSON", "temperature|DOUBLE", `wind.from\.north|DOUBLE`, "wind.speed|BIGINT", "_other|JSON", "_excluded|BOOLEAN",
		`_corrections|STRUCT(entry BIGINT, "time" TIMESTAMP WITH TIME ZONE, field VARCHAR, reason VARCHAR, "by" VARCHAR)[]`,
	})
	same(t, ask("SELECT station, epoch_us(time), _nanosecond, temperature, counter, energy, id, _other, _excluded FROM 'readings.parquet'"), []string{
		"a|1704067800000000|0|-1.5|NULL|NULL|NULL|NULL|false",
		`a|1704068400000000|123|2.5|9007199254740993|NULL|00433|{"wind.from\\.north":"n/a"}|false`,
		`a|1704069000000000|0|NULL|-7|123456789012345678901234567890.00|NULL|{"temperature":-999}|false`,
		`a|1704069600000000|0|NULL|NULL|-0.25|NULL|{"temperature":"OVERLOAD"}|false`,
		"b|1704067200000000|0|85.0|NULL|NULL|NULL|NULL|true",
	})
	for _, file := range []string{"'readings.parquet'", "'readings.ndjson'"} {
		same(t, ask("SELECT station, c.entry, c.field, c.reason, c.by, epoch(c.time) FROM "+file+", unnest(_corrections) AS t(c) ORDER BY 2"), []string{
			"b|2|temperature|the probe was outside|the laboratory|1706745720.0", "b|3|NULL|the probe was outside|the laboratory|1706745780.0",
		})
	}
}

func TestDuckDBFindsTheSealedFiguresInBothFormats(t *testing.T) {
	ask := inDuckDB(t, weather(t), 3)
	same(t, ask("SELECT count(*), count(temperature), sum(temperature) FROM 'readings.parquet'"), []string{"5|4|4.0"})
	same(t, ask("SELECT typeof(time), count(*), sum(nullif(temperature, -999)) FROM 'readings.ndjson' GROUP BY 1"), []string{"TIMESTAMP|5|4.0"})
}

func TestDuckDBReadsAnExportOfNothing(t *testing.T) {
	s := weather(t)
	s.Filter.Station = "none"
	same(t, inDuckDB(t, s, 0)("SELECT count(*), avg(temperature) FROM 'readings.parquet'"), []string{"0|NULL"})
}

func TestDuckDBRunsTheManualsQueries(t *testing.T) {
	_, queries, _ := strings.Cut(string(testenv.Must(os.ReadFile("../../../docs/exports.md"))), "```sql\n")
	queries, _, _ = strings.Cut(queries, "```")
	same(t, inDuckDB(t, mixed(t), 3)(queries), []string{"a|2024-01-01|0.5", "b|temperature|the probe was outside", "b|NULL|the probe was outside"})
}
