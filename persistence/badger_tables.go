package persistence

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
)

// checkedFile has a line with the name, the size and the CRC-32C of each table that has passed checkTables. A table
// never changes, and that sum takes a tenth of the time of decompressing it. The file may be missing or damaged,
// or have lines of another form, which only costs that time.
const checkedFile = "CHECKED"

// checkTables verifies the checksums of all tables before Badger opens them, for two reasons.
// Badger opens tables on its own goroutines, where a panic would end the process. It also answers
// "not found" for a key in a damaged block, which would make a sealed window look new.
func checkTables(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	before, _ := os.ReadFile(filepath.Join(dir, checkedFile))
	passed, now := slices.Collect(strings.Lines(string(before))), ""
	for _, file := range files {
		if _, isTable := table.ParseFileID(file.Name()); isTable {
			line, err := checkTable(filepath.Join(dir, file.Name()), passed)
			if err != nil {
				return fmt.Errorf("%s: %w", file.Name(), err)
			}
			now += line
		}
	}
	if now != string(before) {
		_ = os.WriteFile(filepath.Join(dir, checkedFile), []byte(now), 0o644)
	}
	return nil
}

// checkTable returns the table's line in checkedFile. It does no more if that line is among those that have passed.
func checkTable(path string, passed []string) (line string, _ error) {
	mapped, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	defer mapped.Close(-1)
	line = fmt.Sprintf("v1 %s %d %08x\n", filepath.Base(path), len(mapped.Data), crc32.Checksum(mapped.Data, y.CastagnoliCrcTable))
	if !slices.Contains(passed, line) {
		_, err = table.OpenTable(mapped, table.Options{BlockSize: 4 << 10, Compression: options.Snappy, ChkMode: options.OnTableRead})
	}
	return line, err
}
