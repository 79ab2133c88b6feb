package disk

import (
	"errors"
	"fmt"
	"os"
)

// Scratch returns an empty temporary file in folder, or for "" in TMPDIR, that only this user could open. It has
// no name, so it disappears when it is closed, and also if the process is killed.
func Scratch(folder string) (*os.File, error) {
	f, err := os.CreateTemp(folder, ".epochseal-*")
	if err == nil {
		if err = os.Remove(f.Name()); err == nil {
			return f, nil
		}
		err = errors.Join(err, f.Close())
	}
	if folder == "" {
		return nil, ScratchFailed(err)
	}
	return nil, fmt.Errorf("cannot use a temporary file: %w", err)
}

// ScratchFailed adds advice to an error from using a Scratch file in TMPDIR. It returns nil for nil.
func ScratchFailed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use a temporary file: %w; set TMPDIR to a folder that has room, and that you may write to", err)
}
