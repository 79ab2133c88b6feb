package pipeline

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/write/control"
)

// Source yields a batch of records, each a JSON object. It may reuse a record's bytes once it
// has yielded them. If it yields an error, nothing of the batch is sealed.
type Source iter.Seq2[[]byte, error]

// Records returns a Source of the given records.
func Records(records ...[]byte) Source {
	return func(yield func([]byte, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

// Totals says what became of the records. Accepted, Duplicates and Rejected add up to Read.
type Totals struct {
	Read, Accepted, Duplicates int64
	// Rejected counts records that fit no window, such as those without a time. The archive keeps them.
	Rejected int64
	// Windows counts the revisions that were sealed.
	Windows int64
	// AlreadySealed reports that the very same batch was in the log already, or was the one that an
	// earlier Seal had left unfinished. It was not sealed a second time.
	AlreadySealed bool
}

// Seal seals all of a batch's windows, and returns once they are in the archive, anchored and attested.
// A record for a window that is already sealed makes its next revision, so hand over whole
// windows where you can.
//
// The log has each batch as the import of an NDJSON file: the records in order, each followed by
// a line feed, with any line breaks inside them replaced by spaces. `epochseal verify` can compare
// the log with such files. A record that is blank, or has a line break and is not JSON, cannot be
// a line, and Seal refuses its batch.
//
// Once the Source has ended, the batch is safe in Config.Dir. If Seal then fails or the process
// dies, the next Seal finishes that batch first, and counts it in its Totals. Handing over a batch
// again is harmless.
func (p *Pipeline) Seal(ctx context.Context, from Source) (totals Totals, err error) {
	defer func() { err = fault.Public(err) }()
	if p.node == nil || from == nil {
		return totals, fault.Usagef("Seal needs a pipeline from Open, and a Source")
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return totals, ctx.Err()
	}
	if p.closed {
		return totals, fault.Usagef("Seal needs an open pipeline")
	}
	path := p.node.Options.Path(p.node.Catalog.Pipeline + ".batch.ndjson")
	if _, err := p.sealFile(ctx, path, &totals); err != nil {
		return totals, err
	}
	if err := writeBatch(ctx, path, from); err != nil {
		return totals, err
	}
	if totals.AlreadySealed, err = p.sealFile(ctx, path, &totals); err != nil {
		return totals, err
	}
	return totals, p.node.Finish(ctx, nil)
}

// sealFile imports the batch at path, if there is one, and then removes it.
func (p *Pipeline) sealFile(ctx context.Context, path string, totals *Totals) (alreadySealed bool, err error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	set, err := file.Gather(ctx, file.Arguments{Paths: []string{path}})
	if err != nil {
		return false, err
	}
	defer set.Close()
	batch, fields := set.Files[0], &p.node.Profile
	reading := file.Reading{Version: 1, Encoding: "utf-8", Form: file.NDJSON, StationField: fields.StationField, TimeField: fields.TimeField}
	if err := batch.Use(format.Canonical(reading)); err != nil {
		return false, err
	}
	status, err := p.node.Seal(ctx, control.Job{Log: p.node.FilesLog(), Source: batch, Import: batch.Import()})
	totals.Read += status.Totals.Read
	totals.Accepted += status.Totals.Accepted
	totals.Duplicates += status.Totals.Duplicates
	totals.Rejected += status.Totals.Rejected
	totals.Windows += status.Totals.Windows
	if err != nil {
		return false, err
	}
	return status.AlreadySealed, os.Remove(path)
}

// writeBatch stores the records durably at path, whole or not at all. It stores no empty batch.
func writeBatch(ctx context.Context, path string, from Source) error {
	f, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	lines, count := bufio.NewWriter(f), 0
	for record, err := range from {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return fmt.Errorf("read record %d of the batch: %w", count, err)
		}
		line, ok := asLine(record)
		if !ok {
			return fault.Usagef("record %d of the batch is blank, or has a line break and is not JSON; nothing of the batch was sealed", count)
		}
		// A file's first bytes tell whether it is compressed. A blank line keeps junk away from them.
		if count == 0 && line[0] != '{' {
			_ = lines.WriteByte('\n')
		}
		_, _ = lines.Write(line) // Flush reports a failure.
		_ = lines.WriteByte('\n')
		count++
	}
	if err := errors.Join(lines.Flush(), f.Sync()); err != nil || count == 0 {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(path))
}

// asLine returns record as a line that an NDJSON file reads as exactly one record.
func asLine(record []byte) (line []byte, ok bool) {
	if !bytes.ContainsAny(record, "\r\n") {
		return record, len(bytes.Trim(record, " \t\x1a\ufeff")) > 0
	}
	// In valid JSON, a line break can only be white space.
	line = bytes.ReplaceAll(bytes.ReplaceAll(record, []byte("\r"), []byte(" ")), []byte("\n"), []byte(" "))
	return line, jsontext.Value(record).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
