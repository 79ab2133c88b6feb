package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// Arguments names the files to read.
type Arguments struct {
	Paths []string  // files, folders, and "-" for Stdin
	Stdin io.Reader // spooled to the system's folder for temporary files
	// Except is a folder to skip while walking folders, because it holds epochseal's own output.
	Except string
	// Sheet is the one sheet to take of each workbook. If it is empty, each sheet is a file.
	Sheet string
}

// Set holds the data files that Gather found, in order.
type Set struct {
	Files []*File
	// Skipped says which files in folders and ZIP archives were left out, and why.
	Skipped []string
	spools  []*os.File
}

// Open calls Gather, and then Sniff for each file. It stops for the doubts that Sniff finds.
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
	doubts := set.SheetDoubts()
	for _, f := range set.Files {
		for _, d := range f.Doubts {
			d.File = f.Name
			doubts = append(doubts, d)
		}
	}
	if len(doubts) > 0 && !options.Accept {
		return nil, errors.Join(doubt.Stop(doubts), set.Close())
	}
	return set, nil
}

// SniffEach calls sniff for each file. Of those found in a folder or an archive, it skips the ones that
// have no records or describe a station, as long as others remain. On an error, s stays as it was.
func (s *Set) SniffEach(sniff func(*File) error) error {
	next := Set{Skipped: slices.Clip(s.Skipped)}
	var descriptions []*File
	for i, f := range s.Files {
		err := sniff(f)
		switch {
		case err == nil:
			next.Files = append(next.Files, f)
		case errors.Is(err, errDescription):
			descriptions = append(descriptions, f)
		case errors.Is(err, errNoRecords) && f.found && (len(next.Files)+len(descriptions) > 0 || i < len(s.Files)-1):
			next.skip(f.Name, "it holds no records")
		default:
			return s.withSheetWays(f, err, sniff)
		}
	}
	if len(next.Files) == 0 && len(descriptions) > 0 {
		for _, f := range descriptions {
			f.found = false
		}
		return s.SniffEach(sniff)
	}
	for _, f := range descriptions {
		next.skip(f.Name, "it seems to be a description, not readings; name it alone to seal it")
	}
	s.Files, s.Skipped = next.Files, next.Skipped
	return nil
}

func sheetWay(sheet string) doubt.Way {
	return doubt.Set(fmt.Sprintf("take only the sheet %q", sheet), "sheet", sheet)
}

// withSheetWays offers each sheet of a workbook alone, if err is about one that the user did not choose.
func (s *Set) withSheetWays(f *File, err error, sniff func(*File) error) error {
	const maxWays = 8
	if f.sheet() == "" || !f.found || fault.ClassOf(err) != fault.Usage {
		return err
	}
	isByFile := func(way doubt.Way) bool { return way.Does == ByFileWay.Does }
	var ways []doubt.Way
	if slices.ContainsFunc(doubt.WaysOf(err), isByFile) {
		ways = append(ways, ByFileWay)
	}
	for _, other := range s.Files {
		if other.blob != f.blob || len(ways) >= maxWays {
			continue
		}
		err := sniff(other)
		if err == nil {
			ways = append(ways, sheetWay(other.sheet()))
		}
		for _, way := range slices.DeleteFunc(slices.Clone(doubt.WaysOf(err)), isByFile) {
			way.Does += fmt.Sprintf(", in only the sheet %q", other.sheet())
			ways = append(ways, way.And("sheet", other.sheet()))
		}
	}
	return doubt.Refuse(ways, "%v", err)
}

// SheetDoubts returns a doubt for each workbook of which several sheets hold readings, unless each is a station of its name.
func (s *Set) SheetDoubts() (doubts []doubt.Doubt) {
	for rest := s.Files; len(rest) > 0; {
		var ways []doubt.Way
		var sheets []string
		first := rest[0]
		for ; len(rest) > 0 && rest[0].blob == first.blob; rest = rest[1:] {
			if sheet := rest[0].sheet(); sheet != "" && rest[0].Reading.Station != sheet {
				sheets, ways = append(sheets, sheet), append(ways, sheetWay(sheet))
			}
		}
		if len(sheets) > 1 {
			if first.Reading.Station != "" {
				ways = slices.Insert(ways, 0, ByFileWay)
			}
			d := doubt.New(doubt.Sheets, ways, "the sheets %.80q all hold readings, and all would be sealed", sheets)
			d.File = strings.TrimSuffix(first.Name, ":"+sheets[0])
			doubts = append(doubts, d)
		}
	}
	return doubts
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
