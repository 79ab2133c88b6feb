package file

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
)

const maxFiles = 100_000

var dataExtensions = []string{"", ".csv", ".tsv", ".tab", ".txt", ".dat", ".log", ".json", ".ndjson", ".jsonl", ".gz", ".zst", ".zstd", ".zip"}

// Gather expands folders and ZIP archives, and hashes every file. It copies standard input and
// pipes to temporary files, and writes nothing else. The caller must close the result.
func Gather(ctx context.Context, arguments Arguments) (*Set, error) {
	g := gatherer{Set: new(Set), stdin: arguments.Stdin, sheet: arguments.Sheet, lastSheet: new(lastSheet)}
	g.except, _ = os.Stat(arguments.Except) // On an error, except is nil and matches no folder.
	for _, name := range arguments.Paths {
		before := len(g.Files)
		g.workbooks = nil
		err := g.addArgument(ctx, name)
		// A workbook or an Avro file beside other data files is mostly their source, or made from them.
		takesWorkbooks := len(g.Files) == before || g.sheet != ""
		for _, path := range g.workbooks {
			if !takesWorkbooks {
				g.skip(path, "beside other data files, a workbook or an Avro file is read only if it is named")
			} else if err == nil {
				err = g.addFile(ctx, path, &blob{path: path}, true)
			}
		}
		if err == nil && len(g.Files) == before {
			err = fault.Usagef("%s holds no data files; they end in one of%s", text.Safe(name), strings.Join(dataExtensions, " "))
		}
		if err != nil {
			return nil, errors.Join(err, g.Close())
		}
	}
	if g.sheet != "" && !slices.ContainsFunc(g.Files, func(f *File) bool { return f.sheet() != "" }) {
		return nil, errors.Join(fault.Usagef("--sheet %q: none of the files is an .xlsx workbook", g.sheet), g.Close())
	}
	for _, f := range g.Files {
		f.several = len(g.Files) > 1
	}
	return g.Set, nil
}

type gatherer struct {
	*Set
	stdin  io.Reader
	except fs.FileInfo

	sheet     string
	lastSheet *lastSheet
	workbooks []string // those in the folders of one argument, and the Avro files
}

func (s *Set) skip(name, why string) {
	s.Skipped = append(s.Skipped, fmt.Sprintf("Skipped %s: %s.", text.Safe(name), why))
}

func (g *gatherer) addArgument(ctx context.Context, name string) error {
	if name == "-" {
		if g.stdin == nil {
			return fault.Usagef("standard input can be read only once; give - once")
		}
		stdin := g.stdin
		g.stdin = nil
		return g.addStream(ctx, "standard input", stdin)
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return unreadable(name, err)
	case info.IsDir():
		return g.addFolder(ctx, name)
	case info.Mode().IsRegular():
		return g.addFile(ctx, name, &blob{path: name}, false)
	}
	pipe, err := os.Open(name)
	if err != nil {
		return unreadable(name, err)
	}
	defer pipe.Close()
	return g.addStream(ctx, name, pipe)
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.Usagef("cannot read %s: %w", text.Safe(name), err)
}

func (g *gatherer) addStream(ctx context.Context, name string, stream io.Reader) error {
	spool, err := disk.Scratch("")
	if err != nil {
		return fmt.Errorf("spooling %s: %w", text.Safe(name), err)
	}
	g.spools = append(g.spools, spool)
	copied := make(chan error, 1)
	go func() { // Copy in the background, because a read from a terminal cannot be interrupted.
		_, err := io.Copy(spool, stream)
		copied <- err
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-copied:
		if err != nil {
			return fmt.Errorf("spooling %s (TMPDIR says where): %w", text.Safe(name), err)
		}
	}
	return g.addFile(ctx, name, &blob{spool: spool}, false)
}

// addFolder walks in lexical order. It follows links to files, but not to other folders.
func (g *gatherer) addFolder(ctx context.Context, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return unreadable(folder, err)
	}
	for _, entry := range entries {
		if isClutter(entry.Name()) {
			continue
		}
		name := filepath.Join(folder, entry.Name())
		info, err := os.Stat(name)
		switch {
		case err != nil:
			err = unreadable(name, err)
		case os.SameFile(info, g.except):
		case entry.IsDir():
			err = g.addFolder(ctx, name)
		case !info.Mode().IsRegular():
			g.skip(name, "it is not a regular file")
		case slices.Contains([]string{".xlsx", ".avro"}, strings.ToLower(filepath.Ext(name))):
			g.workbooks = append(g.workbooks, name)
		case g.wanted(name, entry.Name()):
			err = g.addFile(ctx, name, &blob{path: name}, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isClutter recognizes what operating systems and editors leave behind.
func isClutter(base string) bool {
	return len(base) > 1 && base != ".." && base[0] == '.' || base == "__MACOSX" || strings.HasPrefix(base, "~$")
}

// wanted decides by name whether to read a file that was found in a folder or archive.
func (g *gatherer) wanted(name, base string) bool {
	base = strings.ToLower(base)
	stem := strings.TrimSuffix(base, path.Ext(base))
	switch {
	case strings.HasPrefix(base, "metadaten_") || strings.Contains(base, "beschreibung"):
		g.skip(name, "it is metadata")
	case slices.Contains([]string{"readme", "license", "licence", "notice", "sha256sums", "md5sums"}, stem),
		!slices.Contains(dataExtensions, path.Ext(base)):
		g.skip(name, "its name is not that of a data file")
	default:
		return true
	}
	return false
}

func (g *gatherer) addFile(ctx context.Context, name string, b *blob, found bool) error {
	if err := b.fingerprint(ctx); err != nil {
		if ctx.Err() != nil {
			return err
		}
		return unreadable(name, err)
	}
	if b.isZIP() {
		return g.addMembers(name, b)
	}
	return g.add(&File{Name: name, blob: b, found: found})
}

func (g *gatherer) add(f *File) error {
	if len(g.Files) == maxFiles {
		return fault.Usagef("the arguments name over %s; give them in several commands", text.Count(maxFiles, "file"))
	}
	g.Files = append(g.Files, f)
	return nil
}

func (g *gatherer) addSheets(name string, b *blob, sheets []string) error {
	b.workbook = &workbook{sheets: sheets, last: g.lastSheet}
	if g.sheet != "" && !slices.Contains(sheets, g.sheet) {
		return fault.Usagef("--sheet %q names none of its sheets, %.80q", g.sheet, sheets)
	}
	for i, sheet := range sheets {
		if g.sheet == "" || g.sheet == sheet {
			if err := g.add(&File{Name: name + ":" + sheet, blob: b, member: i, found: g.sheet == "" && len(sheets) > 1}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *gatherer) addMembers(name string, b *blob) error {
	stored, err := b.open()
	if err != nil {
		return unreadable(name, err)
	}
	defer stored.Close()
	archive, err := openZIP(stored)
	if err != nil {
		return fmt.Errorf("%s: %w", text.Safe(name), err)
	}
	if slices.ContainsFunc(archive.File, func(m *zip.File) bool { return m.Name == "xl/workbook.xml" }) {
		if err := openWorkbook(stored, func(book *excelize.File) error { return g.addSheets(name, b, book.GetSheetList()) }); err != nil {
			return fmt.Errorf("%s: %w", text.Safe(name), err)
		}
		return nil
	}
	if slices.ContainsFunc(archive.File, func(m *zip.File) bool { return m.Name == "[Content_Types].xml" || m.Name == "META-INF/manifest.xml" }) {
		return fault.Usagef("%s is a spreadsheet or another office document, but no .xlsx workbook; save it as CSV", text.Safe(name))
	}
	room := expansionLimit(b.size)
	for i, member := range archive.File {
		memberName := name + ":" + member.Name
		if !member.Mode().IsRegular() || slices.ContainsFunc(strings.Split(member.Name, "/"), isClutter) || !g.wanted(memberName, path.Base(member.Name)) {
			continue
		}
		if member.UncompressedSize64 > uint64(room) {
			return fmt.Errorf("%s: %w", text.Safe(name), errExpansion)
		}
		room -= int64(member.UncompressedSize64)
		if err := g.add(&File{Name: memberName, blob: b, member: i, found: true}); err != nil {
			return err
		}
	}
	return nil
}
