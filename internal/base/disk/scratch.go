package disk

import (
	"errors"
	"fmt"
	"os"
)

// Scratch returns an empty temporary file that only this user could open. It has no name, so it
// disappears when it is closed, and also if the process is killed.
func Scratch() (*os.File, error) {
	f, err := os.CreateTemp("", "epochseal-")
	if err != nil {
		return nil, ScratchFailed(err)
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, ScratchFailed(errors.Join(err, f.Close()))
	}
	return f, nil
}

// ScratchFailed adds advice to an error from using a Scratch file. It returns nil for nil.
func ScratchFailed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use a temporary file: %w; set TMPDIR to a folder that has room, and that you may write to", err)
}
