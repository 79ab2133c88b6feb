package file

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// Misreading is a way in which a stored reading does not fit its file.
type Misreading struct {
	Cause string
	// Possible is set if an operator may have meant it, and only a person can tell.
	Possible bool
}

// CheckReading compares the reading that Use applied with the file. A signer chooses the reading,
// and could use it to leave records out or to swap their fields. The check does not depend on
// detection, so it holds for the readings of every release. The result is nil if the reading fits.
func (f *File) CheckReading(ctx context.Context, p *profile.Profile) (*Misreading, error) {
	c := readingCheck{sniffer: sniffer{file: f, reading: f.Reading}, used: (&sniffer{options: Options{Profile: p}}).knownKeys()}
	c.reading.Start, c.reading.End = 0, 0
	if m := cmp.Or(c.checkSheet(), c.checkZones()); m != nil {
		return m, nil
	}
	var err error
	if c.head, c.complete, err = c.readHead(); err != nil {
		return nil, f.named(err)
	}
	switch r := &f.Reading; {
	case r.Form == Table:
		if m := c.checkHeader(); m != nil {
			return m, nil
		}
		return c.checkFooter(ctx)
	case r.End != 0 || r.Form != JSONArray && r.Start > c.reading.Start:
		return misread("it takes only a part of a JSON file"), nil
	case r.Form == JSONArray:
		return c.checkArray(ctx)
	}
	return nil, nil
}

// readingCheck has a sniffer whose reading takes the whole text.
type readingCheck struct {
	sniffer
	used     []string // the keys that the profile names
	head     []byte   // the start of the text, after any byte order mark
	complete bool     // whether that is all of it
}

func misread(cause string, args ...any) *Misreading {
	return &Misreading{Cause: fmt.Sprintf(cause, args...)}
}

// checkSheet checks that the reading names the sheet that it reads, and adds the others to the file's description.
func (c *readingCheck) checkSheet() *Misreading {
	f := c.file
	if f.Reading.Sheet != f.sheet() {
		return misread("it names the sheet %q, but reads %q", f.Reading.Sheet, f.sheet())
	}
	if book := f.blob.workbook; book != nil && len(book.sheets) > 1 {
		f.Detected = append(f.Detected, fmt.Sprintf("the workbook has the sheets %.80q", book.sheets))
	}
	return nil
}

// checkHeader checks that what the reading skips is a header that has its columns.
func (c *readingCheck) checkHeader() *Misreading {
	stored := &c.file.Reading
	rows := c.splitHead(c.head, c.complete, stored.Separator[0])
	if stored.Start <= c.reading.Start {
		return c.checkGivenColumns(rows)
	}
	skipped := rows[:1+slices.IndexFunc(rows, func(row headRow) bool { return row.end == stored.Start })]
	if len(skipped) == 0 {
		return misread("it starts at byte %d, which is not the end of a header", stored.Start)
	}
	header := slices.IndexFunc(skipped, func(row headRow) bool { return !row.timed && c.givesColumns(row.cells) })
	if isPOI(skipped) && c.givesColumns(poiNames(skipped)) {
		header = 2
	}
	if header < 0 {
		return misread("its columns, %.300q, are not those of the file's header", stored.Columns)
	}
	if i := slices.IndexFunc(skipped[header+1:], func(row headRow) bool { return row.timed || row.numeric }); i >= 0 {
		return misread("it skips the rows from line %d to line %d", skipped[header+1+i].line, skipped[len(skipped)-1].line)
	}
	if row := dataAbove(skipped[:header], len(stored.Columns)); row != nil {
		return misread("it skips line %d, which looks like data", row.line)
	}
	return nil
}

// givesColumns reports whether a header with these names gives the stored columns, in any letter case
// that does not take a field away from the profile.
func (c *readingCheck) givesColumns(names []string) bool {
	stored := c.file.Reading.Columns
	if len(names) != len(stored) || c.setColumns(names) != nil {
		return false
	}
	for i, key := range c.reading.Columns {
		// Names that differ only in case become repeats under a profile that has one of them.
		suffix, named := strings.CutPrefix(strings.ToLower(stored[i]), strings.ToLower(key))
		if !named || suffix != "" && !repeatSuffix.MatchString(suffix) {
			return false
		}
		if slices.Contains(c.used, key) && !slices.Contains(c.used, stored[i]) {
			return false
		}
	}
	return true
}

// checkGivenColumns checks columns that the operator named. If the file has a header after all,
// none of them may have the name that it gives to another.
func (c *readingCheck) checkGivenColumns(rows []headRow) *Misreading {
	columns := c.file.Reading.Columns
	for _, row := range rows {
		if row.timed && row.numeric {
			break
		}
		for i, name := range row.cells {
			named := func(column string) bool { return strings.EqualFold(column, name) }
			if at := slices.IndexFunc(columns, named); name != "" && at >= 0 && (i >= len(columns) || !named(columns[i])) {
				return &Misreading{fmt.Sprintf("it calls column %d %.80q, but line %d gives that name to column %d", at+1, name, row.line, i+1), true}
			}
		}
	}
	return nil
}

// checkFooter checks that the reading ends where a row begins, and that no record follows.
func (c *readingCheck) checkFooter(ctx context.Context) (*Misreading, error) {
	whole := c.file.Reading
	if whole.End == 0 {
		return nil, nil
	}
	end := whole.End
	whole.End = 0
	converter, err := newRecordConverter(&whole)
	if err != nil {
		return nil, err
	}
	rows := converter.(*rowConverter)
	if len(rows.timeAt) == 0 {
		return misread("it ends at byte %d, and names no time column by which to tell a footer", end), nil
	}
	var first frame
	var records, short int64
	err = c.file.walk(ctx, &whole, func(f frame) error {
		if f.position < end {
			return nil
		}
		if first.line == 0 {
			first = frame{text: bytes.Clone(f.text), line: f.line, position: f.position}
		}
		if cells, ok := rows.parse(f.text); !ok || rows.hasTimeAndValue(cells) {
			records++
		} else if rows.isShortRecord(cells) {
			short++
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, c.file.named(err)
	case records > 0:
		return misread("it ends before line %d, which leaves out %s", first.line, text.Count(records, "record")), nil
	case short > 0:
		// The first release could take such rows for a footer.
		return &Misreading{fmt.Sprintf("it ends before line %d, which leaves out %s with a time and a value", first.line, text.Count(short, "short row")), whole.Version == 1}, nil
	case first.position != end:
		return misread("it ends at byte %d, which is not the start of a footer", end), nil
	}
	c.file.Detected = append(c.file.Detected, fmt.Sprintf("from line %d on is a footer, %.60q", first.line, first.text))
	return nil, nil
}

// checkArray checks that the reading takes a whole array of the document, and adds its path to
// the file's description.
func (c *readingCheck) checkArray(ctx context.Context) (*Misreading, error) {
	d, alone, err := c.readDocument(ctx)
	if err != nil {
		return nil, c.file.named(err)
	}
	if !alone {
		return misread("it takes one array, but the file is not one JSON document"), nil
	}
	at := slices.IndexFunc(d.arrays, func(a array) bool { return c.reading.Start+a.start == c.file.Reading.Start })
	if at < 0 {
		return misread("it starts at byte %d, where no array of records begins", c.file.Reading.Start), nil
	}
	c.file.Detected = append(c.file.Detected, fmt.Sprintf("the records are in %q", d.arrays[at].path))
	for i, other := range d.arrays {
		if i != at {
			c.file.Detected = append(c.file.Detected, fmt.Sprintf("%q is left out", other.path))
		}
	}
	return nil, nil
}
