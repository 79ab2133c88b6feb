package export

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
)

// Withhold keeps the output of write in a temporary file, and copies it to out only once write has succeeded and
// check has accepted those bytes.
func Withhold(out io.Writer, write func(io.Writer) error, check func(*io.SectionReader) error) error {
	f, err := disk.Scratch("")
	if err != nil {
		return err
	}
	defer f.Close()
	kept := &scratchWriter{file: f}
	buffered := bufio.NewWriterSize(kept, 64<<10)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = check(io.NewSectionReader(f, 0, kept.size))
	}
	if err == nil {
		_, err = io.Copy(out, io.NewSectionReader(f, 0, kept.size))
	}
	return err
}

type scratchWriter struct {
	file *os.File
	size int64
}

func (w *scratchWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.size += int64(n)
	return n, disk.ScratchFailed(err)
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
