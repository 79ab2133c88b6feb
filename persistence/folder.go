package persistence

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/epochseal/epochseal/internal/base/disk"
)

const (
	stagingFolder = ".staging"
	// A staged file that is older than stagingLifetime was left by a crashed writer.
	stagingLifetime = time.Hour
)

// folderArchive keeps each object as a file.
type folderArchive struct {
	root  string
	swept sync.Once
}

func (a *folderArchive) path(name string) (string, error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return "", fmt.Errorf("%q is not a name in an archive", name)
	}
	return filepath.Join(a.root, local), nil
}

func (a *folderArchive) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	path, err := a.path(name)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	staging := filepath.Join(a.root, stagingFolder)
	a.swept.Do(func() { sweep(staging) })
	return disk.Create(path, staging, content, size, 0o644)
}

// sweep removes the files that crashed writers left in staging. A failure only wastes disk space.
func sweep(staging string) {
	files, _ := os.ReadDir(staging)
	for _, file := range files {
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > stagingLifetime {
			_ = os.Remove(filepath.Join(staging, file.Name()))
		}
	}
}

func (a *folderArchive) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	path, err := a.path(name)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	f, err := openObject(path)
	if err != nil {
		return nil, err
	}
	if length < 0 {
		length = math.MaxInt64 - offset
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(f, offset, length), f}, nil
}

// openObject opens a regular file, and makes sure that its name is durable.
func openObject(path string) (*os.File, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil {
		err = requireRegular(path, info)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	// A writer keeps a second link in the staging folder until it has synced the object's folder. The
	// sync may fail on a read-only copy, but such a copy has no writer.
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 {
		_ = syncFolder(filepath.Dir(path))
	}
	return f, nil
}

// syncFolder is a variable so that a test can watch it.
var syncFolder = disk.SyncDir

func requireRegular(path string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: %w", path, fs.ErrNotExist)
	}
	return nil
}

func (a *folderArchive) Size(ctx context.Context, name string) (int64, error) {
	path, err := a.path(name)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), requireRegular(path, info)
}

func (a *folderArchive) List(ctx context.Context, folder, after string) ([]string, error) {
	if folder == "" {
		folder = "."
	}
	path, err := a.path(folder)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	var names []string
	if err == nil {
		defer dir.Close()
		names, err = dir.Readdirnames(0)
		// A name is visible shortly before its writer syncs the folder, and List promises
		// durability. The sync may fail on a read-only copy, but such a copy has no writer.
		_ = dir.Sync()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name <= after || strings.HasPrefix(name, ".") })
	slices.Sort(names)
	return names, nil
}
