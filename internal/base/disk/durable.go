package disk

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// MkdirAll creates dir and its missing parents, and syncs the folder that names each.
func MkdirAll(dir string, perm fs.FileMode) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MkdirAll(parent, 0o755); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, perm); err != nil {
		if info, statErr := os.Stat(dir); statErr != nil || !info.IsDir() {
			return err
		}
	}
	return SyncDir(parent)
}

// SyncDir makes the names in dir durable.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Create stores size bytes of content at path, whole or not at all. If path exists it is
// left alone, and the error wraps fs.ErrExist. The bytes are staged in the folder staging,
// which must be on the same file system.
func Create(path, staging string, content io.Reader, size int64, perm fs.FileMode) error {
	if err := errors.Join(MkdirAll(filepath.Dir(path), 0o755), MkdirAll(staging, 0o755)); err != nil {
		// Not wrapped: a file in a folder's place must not pass for "path exists".
		return fmt.Errorf("create %s: %s", path, err.Error())
	}
	f, err := os.CreateTemp(staging, ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(fill(f, content, size, perm), f.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	// Unlike a rename, a link fails if the name is taken.
	linkErr := os.Link(f.Name(), path)
	// Sync even then: whoever made the file may have died before syncing its name.
	if err := SyncDir(filepath.Dir(path)); err != nil {
		return err
	}
	return linkErr
}

func fill(f *os.File, content io.Reader, size int64, perm fs.FileMode) error {
	// Content may come in many small parts. The wrapper keeps bufio from handing them to f one by one.
	buffered := bufio.NewWriterSize(struct{ io.Writer }{f}, int(min(size, 64<<10)))
	written, err := io.Copy(buffered, content)
	if err = errors.Join(err, buffered.Flush()); err != nil {
		return err
	}
	if written != size {
		return fmt.Errorf("got %d bytes of %d", written, size)
	}
	if err := f.Chmod(perm); err != nil {
		return err
	}
	return f.Sync()
}
