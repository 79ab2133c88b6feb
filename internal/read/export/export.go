// Package export writes an archive's checkpoints in formats that other tools read. docs/exports.md
// specifies them. An export is a report, not evidence.
package export

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/internal/read/query"
)

// Selection says which windows to export.
type Selection struct {
	Catalog archive.Catalog
	Filter  archive.Filter
	// Heads is nil if the ledger could not be read.
	Heads *ledger.Heads
}

// each calls write with the rows of each station and window start among found, and counts the windows.
func (s Selection) each(ctx context.Context, view *corrected.View, found iter.Seq2[[]archive.Window, error], write func([]query.Row) error) (windows int, err error) {
	for rows, err := range query.Windows(ctx, s.Catalog, found, s.Heads.Lookup(), view) {
		if err == nil {
			err = write(rows)
		}
		if err != nil {
			return windows, err
		}
		for i := range rows {
			if i == 0 || rows[i].Origin != rows[i-1].Origin {
				windows++
			}
		}
	}
	return windows, nil
}

// ToFile replaces the file at path with the output of write. If that fails, the file is unchanged.
func ToFile(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	info, err := os.Stat(path)
	// A pipe or a device cannot be replaced.
	inPlace := err == nil && !info.Mode().IsRegular()
	var f *os.File
	if inPlace {
		f, err = os.OpenFile(path, os.O_WRONLY, 0)
	} else {
		f, err = createBeside(path, info)
	}
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return fault.Usagef("cannot write %s: %w; name a file in a folder that you may write to", path, err)
	}
	buffered := bufio.NewWriterSize(f, 64<<10)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if inPlace {
		return errors.Join(err, f.Close())
	}
	defer os.Remove(f.Name())
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// createBeside creates the temporary file that will replace path, with at most the old permissions.
func createBeside(path string, old fs.FileInfo) (*os.File, error) {
	perm := fs.FileMode(0o666)
	if old != nil {
		perm = old.Mode().Perm()
	}
	return os.OpenFile(filepath.Join(filepath.Dir(path), ".epochseal-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
}
