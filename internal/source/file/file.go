// Package file reads sensor data files in the formats that people download and save. Both `seal`
// and `produce` use it.
//
// Gather expands arguments into files and hashes each. Sniff detects how a file must be read. If
// that is ambiguous, its error names the flag that decides it. Try looks at what the proposed
// reading makes of the file. Use applies a stored Reading
// instead. After Sniff or Use, a File is a source.Source of JSON records, whose offsets count data
// records from 0. The records that a Reading yields are part of the stored format.
package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// File is one data file, or one member of a ZIP archive. It keeps no file descriptor open.
type File struct {
	// Name is for messages. Escape it with text.Safe before printing.
	Name string
	// Reading is set by Sniff or Use.
	Reading Reading
	// Detected describes the Reading in words, and Notices are what the user should check.
	// Both are set by Sniff, and are safe to print.
	Detected, Notices []string
	// Doubts are the signs of a wrong reading that Sniff found in the text. Try finds those in the records.
	Doubts []doubt.Doubt
	// Dense is set by Sniff if some stretch of the file unpacks to far more than real readings do.
	Dense bool

	blob    *blob
	member  int
	found   bool // whether the file was found in a folder or archive, not named by the user
	several bool // whether the command has other files
	stored  jsontext.Value
	convert Convert   // as in the Options of Sniff
	markers []float64 // that the file's notes declare
	// zoneAssumed is set if nothing gives the zone of times that need one.
	zoneAssumed bool
	// unsurveyed is set if times without a zone pass through, so that Sniff saw only the first of them.
	unsurveyed *sniffer
	size, done atomic.Int64 // of the content, unpacked
}

// Named reports whether the user named f, as opposed to a folder or archive that holds it.
func (f *File) Named() bool { return !f.found }

// StoredBytes returns the size of the file as it was given, which for a member is that of its archive.
func (f *File) StoredBytes() int64 { return f.blob.size }

// sheet returns the name of the sheet that f is, or "".
func (f *File) sheet() string {
	if f.blob.workbook == nil {
		return ""
	}
	return f.blob.workbook.sheets[f.member]
}

// InWorkbookOf reports whether f is a sheet of the workbook from which an import took any sheet.
func (f *File) InWorkbookOf(imported *format.Import) bool {
	return f.blob.workbook != nil && f.blob.sha256 == imported.SHA256
}

// Import returns the file's import entry, without its first offset. Before Sniff or Use, the entry
// has no reading and only identifies the file.
func (f *File) Import() *format.Import {
	return &format.Import{SHA256: f.blob.sha256, Member: f.member, Reading: f.stored}
}

// Use applies the stored reading of an import, so that f yields the same records as it did then.
func (f *File) Use(reading jsontext.Value) error {
	r, err := parseReading(reading)
	if err != nil {
		return f.named(err)
	}
	f.Reading, f.stored, f.Detected, f.Notices, f.Doubts = r, reading, r.describe(), nil, nil
	if r.Compression == "" && r.Form != Avro {
		f.size.Store(f.blob.size)
	}
	return nil
}

// Progress returns how many bytes the latest reader has read. total is 0 if it is unknown.
func (f *File) Progress() (done, total int64) { return f.done.Load(), f.size.Load() }

// Touched reports whether the file was modified after it was hashed. Readers never yield modified
// or added data.
func (f *File) Touched() bool { return f.blob.touched() }

func (f *File) named(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%s: %w", text.Safe(f.Name), err)
}

// Begin implements source.Source.
func (f *File) Begin(context.Context) (source.Position, error) { return source.Position{}, nil }

// Open implements source.Source. The same file always gives the same chunks.
func (f *File) Open(_ context.Context, from source.Position) (source.Reader, error) {
	r, err := f.newReader(&f.Reading)
	if err != nil {
		return nil, f.named(err)
	}
	r.from, r.content.observe = from.Offset, f.done.Store
	return r, nil
}

// openText returns the content as UTF-8, and the underlying reader, which the caller must close.
func (f *File) openText(reading *Reading) (io.Reader, *unpacked, error) {
	content, err := f.unpack()
	if err != nil {
		return nil, nil, err
	}
	if reading.Form == Avro { // A container is one more layer of packing, under the same limit.
		text := &avroText{packed: content}
		content = &unpacked{stored: content.stored, content: text, closers: append(content.closers, text)}
	}
	utf8Text, err := decoded(content, reading.Encoding)
	if err != nil {
		return nil, nil, errors.Join(err, content.Close())
	}
	return utf8Text, content, nil
}
