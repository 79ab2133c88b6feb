package persistence

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// checkTables verifies the checksums of all tables before Badger opens them, for two reasons.
// Badger opens tables on its own goroutines, where a panic would end the process. It also answers
// "not found" for a key in a damaged block, which would make a sealed window look new.
func checkTables(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if _, isTable := table.ParseFileID(file.Name()); isTable {
			if err := checkTable(filepath.Join(dir, file.Name())); err != nil {
				return fmt.Errorf("%s: %w", file.Name(), err)
			}
		}
	}
	return nil
}

func checkTable(path string) error {
	mapped, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer mapped.Close(-1)
	_, err = table.OpenTable(mapped, table.Options{BlockSize: 4 << 10, Compression: options.Snappy, ChkMode: options.OnTableRead})
	return err
}
