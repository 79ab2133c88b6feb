package disk

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// MkdirAll creates dir and its missing parents, and syncs the parent of each new folder.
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

// SyncDir makes the directory entries of dir durable.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Create atomically stores size bytes of content at path. If path exists, Create leaves it
// unchanged and returns an error that wraps fs.ErrExist. The content is first written to a
// temporary file in the folder staging, which must be on the same file system as path.
func Create(path, staging string, content io.Reader, size int64, perm fs.FileMode) error {
	// Unlike a rename, a link fails if the name is taken.
	return store(path, staging, content, size, perm, os.Link)
}

// Replace atomically and durably makes data the content of path.
func Replace(path string, data []byte, perm fs.FileMode) error {
	return store(path, filepath.Dir(path), bytes.NewReader(data), int64(len(data)), perm, os.Rename)
}

// ReplaceIf is Create for a path that exists, and whose present file allow accepts. Of two such calls at once,
// the later sees the file of the earlier.
func ReplaceIf(path, staging string, content io.Reader, size int64, perm fs.FileMode, allow func(fs.FileInfo) error) error {
	return store(path, staging, content, size, perm, func(temporary, path string) error {
		lock, err := os.Open(staging)
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
			return fmt.Errorf("lock %s: %w", staging, err)
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if err := allow(info); err != nil {
			return err
		}
		return os.Rename(temporary, path)
	})
}

func store(path, staging string, content io.Reader, size int64, perm fs.FileMode, name func(temporary, path string) error) error {
	if err := errors.Join(MkdirAll(filepath.Dir(path), 0o755), MkdirAll(staging, 0o755)); err != nil {
		// Do not wrap err. If a file is in a folder's place, err is fs.ErrExist, and the caller
		// would conclude that path exists.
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
	linkErr := name(f.Name(), path)
	// Sync even if the link failed: the file's creator may have crashed before it synced the
	// folder.
	if err := SyncDir(filepath.Dir(path)); err != nil {
		return err
	}
	return linkErr
}

func fill(f *os.File, content io.Reader, size int64, perm fs.FileMode) error {
	// Buffer the writes, because content may arrive in many small parts. The wrapper hides f's
	// ReadFrom method, through which bufio would bypass its buffer.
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
