package status

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/workspace"
)

// A running process replaces the status file once a second, and holds the lock file beside it.
// Readers probe that lock. It is separate from the folder's lock, since probing that one could
// make a starting process fail.
const (
	statusFileName = "status.json"
	statusLockName = "status.lock"
)

// File publishes a process's status. One goroutine at a time uses it.
type File struct {
	path string
	lock *flock.Flock
}

// NewFile returns the status file of a data folder. It writes nothing yet.
func NewFile(o workspace.Options) *File {
	return &File{o.Path(statusFileName), flock.New(o.Path(statusLockName), flock.SetPermissions(0o644))}
}

func encodeStatus(s Status) ([]byte, error) {
	data, err := json.Marshal(s, jsontext.AllowInvalidUTF8(true))
	return append(data, '\n'), err
}

// Publish replaces the status file. It does not sync, since the file means nothing after a power cut.
func (f *File) Publish(s Status) error {
	data, err := encodeStatus(s)
	if err != nil {
		return err
	}
	if err := os.WriteFile(f.path+".new", data, 0o644); err != nil {
		return err
	}
	if err := os.Rename(f.path+".new", f.path); err != nil {
		return err
	}
	// Lock only after writing, so that readers never take an earlier process's file for a live one.
	return f.lock.Lock()
}

// Close releases the lock, which tells readers that the process has ended.
func (f *File) Close() error { return f.lock.Close() }

// readStatusFile returns the status that was last published, or the zero Status if there is none.
// Its Node is nil if the process that published it has ended.
func readStatusFile(o workspace.Options) (Status, error) {
	s, ended, err := Published(o)
	if ended {
		s.Node = nil
	}
	return s, err
}

// Published returns the status that was last published in a data folder, or the zero Status if there is none, and
// whether the process that published it has ended. Unlike Read, it does not touch the archive.
func Published(o workspace.Options) (s Status, ended bool, err error) {
	lock := flock.New(o.Path(statusLockName), flock.SetFlag(os.O_RDONLY))
	ended, err = lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return s, true, nil
	}
	if err := errors.Join(err, lock.Close()); err != nil {
		return s, false, err
	}
	path := o.Path(statusFileName)
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	switch usable := err == nil && s.Version == Version; {
	case ended && !usable:
		return Status{}, true, nil // Only the reasons why partitions halted are lost.
	case s.Version > Version:
		return Status{}, false, fault.Haltf("%s has version %d; ask with the epochseal that is running", path, s.Version)
	case err != nil:
		return Status{}, false, fmt.Errorf("read %s: %w", path, err)
	}
	return s, ended, nil
}
