// Package disk has the file operations whose result must survive a power cut. It also watches
// free space, because Badger crashes on a full disk instead of returning an error.
package disk

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Reserve is the free space below which Badger is not written to: room for its memtables
// and for one compaction.
const Reserve = 128 << 20

// Require returns an error unless the file system of dir has bytes free.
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
