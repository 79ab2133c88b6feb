package file

import (
	"context"
	"errors"
	"io"
	"os"
)

// Arguments names the files to read.
type Arguments struct {
	Paths []string  // files, folders, and "-" for Stdin
	Stdin io.Reader // spooled to the system's folder for temporary files
	// Except is a folder to skip while walking folders, because it holds epochseal's own output.
	Except string
}

// Set holds the data files that Gather found, in order.
type Set struct {
	Files []*File
	// Skipped says which files in folders and ZIP archives were left out, and why.
	Skipped []string
	spools  []*os.File
}

// Open calls Gather, and then Sniff for each file.
func Open(ctx context.Context, arguments Arguments, options Options) (*Set, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	set, err := Gather(ctx, arguments)
	if err != nil {
		return nil, err
	}
	if err := set.SniffEach(func(f *File) error { return f.Sniff(ctx, options) }); err != nil {
		return nil, errors.Join(err, set.Close())
	}
	return set, nil
}

// SniffEach calls sniff for each file. It skips a file without records if the file was found in a
// folder or archive, and other files remain.
func (s *Set) SniffEach(sniff func(*File) error) error {
	var kept []*File
	for i, f := range s.Files {
		err := sniff(f)
		switch {
		case err == nil:
			kept = append(kept, f)
		case errors.Is(err, errNoRecords) && f.found && (len(kept) > 0 || i < len(s.Files)-1):
			s.skip(f.Name, "it holds no records")
		default:
			return err
		}
	}
	s.Files = kept
	return nil
}

// Close releases the temporary files.
func (s *Set) Close() error {
	var errs []error
	for _, spool := range s.spools {
		errs = append(errs, spool.Close())
		_ = os.Remove(spool.Name()) // Where open files can be removed, it is gone already.
	}
	s.spools = nil
	return errors.Join(errs...)
}
