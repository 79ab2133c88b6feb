// Package disk provides file operations that survive a power failure. It also checks free space,
// because Badger crashes on a full disk instead of returning an error.
package disk

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Reserve is the free space that a write to Badger requires: enough for its memtables and one
// compaction.
const Reserve = 128 << 20

// Require returns an error unless the file system of dir has at least the given bytes free.
func Require(dir string, bytes uint64) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return fmt.Errorf("measure free space in %s: %w", dir, err)
	}
	if free := stat.Bavail * uint64(stat.Bsize); free < bytes {
		return fmt.Errorf("the disk of %s is nearly full: %s is free and %s is needed; make room",
			dir, humanize.IBytes(free), humanize.IBytes(bytes))
	}
	return nil
}
