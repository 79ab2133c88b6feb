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
	a.swept.Do(func() { _ = sweep(staging, stagingLifetime) }) // A failure only wastes disk space.
	return disk.Create(path, staging, content, size, 0o644)
}

// sweep removes the files in staging that are older than age.
func sweep(staging string, age time.Duration) error {
	files, err := os.ReadDir(staging)
	for _, file := range files {
		if info, gone := file.Info(); gone == nil && time.Since(info.ModTime()) >= age {
			err = errors.Join(err, os.RemoveAll(filepath.Join(staging, file.Name())))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (a *folderArchive) replace(ctx context.Context, name, tag string, content io.Reader, size int64) error {
	path, err := a.path(name)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	staging := filepath.Join(a.root, stagingFolder)
	return disk.ReplaceIf(path, staging, content, size, 0o644, func(now fs.FileInfo) error {
		if versionOf(now).tag != tag {
			return fmt.Errorf("%s: %w", path, ErrChanged)
		}
		return nil
	})
}

func (a *folderArchive) Delete(ctx context.Context, name string) error {
	path, err := a.path(name)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// RaceCreates has nothing to test, since a file system makes a link atomically.
func (a *folderArchive) RaceCreates(context.Context, string) error { return nil }

// DropUnfinished empties the staging folder, which all pipelines share.
func (a *folderArchive) DropUnfinished(context.Context, string) error {
	return sweep(filepath.Join(a.root, stagingFolder), 0)
}

func versionOf(info fs.FileInfo) version {
	var inode uint64
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		inode = stat.Ino
	}
	return version{fmt.Sprint(inode, info.ModTime().UnixNano(), info.Size()), info.Size()}
}

func (a *folderArchive) open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, version, error) {
	path, err := a.path(name)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, version{}, err
	}
	f, info, err := openObject(path)
	if err != nil {
		return nil, version{}, err
	}
	if length < 0 {
		length = math.MaxInt64 - offset
	}
	return readCloser{io.NewSectionReader(f, offset, length), f}, versionOf(info), nil
}

// openObject opens a regular file, and makes sure that its name is durable.
func openObject(path string) (*os.File, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil {
		err = requireRegular(path, info)
	}
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	// A writer keeps a second link in the staging folder until it has synced the object's folder. The
	// sync may fail on a read-only copy, but such a copy has no writer.
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 {
		_ = syncFolder(filepath.Dir(path))
	}
	return f, info, nil
}

// syncFolder is a variable so that a test can watch it.
var syncFolder = disk.SyncDir

func requireRegular(path string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: %w", path, fs.ErrNotExist)
	}
	return nil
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
