// Package disk provides file operations that survive a power failure. It also checks free space,
// because Badger crashes on a full disk instead of returning an error.
package disk

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// Reserve is the free space that a write to Badger requires: enough for its memtables and one
// compaction.
const Reserve = 128 << 20

// Require returns an error unless the file system of dir has at least the given bytes free.
func Require(dir string, bytes uint64) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); errors.Is(err, fs.ErrNotExist) {
		return fault.Haltf("%s was removed while it was in use; nothing is lost, and the next start makes it anew", dir)
	} else if err != nil {
		return fmt.Errorf("measure free space in %s: %w", dir, err)
	}
	if free := stat.Bavail * uint64(stat.Bsize); free < bytes {
		return fmt.Errorf("the disk of %s is nearly full: %s is free and %s is needed; make room",
			dir, humanize.IBytes(free), humanize.IBytes(bytes))
	}
	return nil
}
