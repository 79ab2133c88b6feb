package bundle

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/receipt"
)

// Writer writes the parts of a bundle, which the caller gives in the order of the format.
// Write takes the bytes of payloads. After a failure to write, Write and Close return the error.
type Writer struct {
	*bufio.Writer
	lines hash.Hash
}

// NewWriter returns a Writer that has written nothing yet.
func NewWriter(out io.Writer) *Writer { return &Writer{bufio.NewWriterSize(out, 64<<10), sha256.New()} }

// Header writes the first line. Excerpt is nil unless the bundle is attested.
func (w *Writer) Header(pipeline string, keys []string, excerpt *attestation.Excerpt) {
	version := format.Version
	if excerpt != nil {
		version = receipt.AttestedVersion
	}
	writeLine(w, kindHeader, Header{version, pipeline, keys, excerpt})
}

// Log starts a log.
func (w *Writer) Log(log Log) { writeLine(w, kindLog, log) }

// Window starts a window. Its payload must be written next.
func (w *Writer) Window(checkpoint receipt.Leaf) { writeLine(w, kindWindow, windowLine{checkpoint}) }

// Mapping writes a mapping entry, which later windows of the log need.
func (w *Writer) Mapping(entry receipt.Leaf) { writeLine(w, kindMapping, mappingLine{entry}) }

// Close writes the last line.
func (w *Writer) Close() error {
	writeLine(w, kindEnd, endLine{hex.EncodeToString(w.lines.Sum(nil))})
	return w.Flush()
}

func writeLine[Body any](w *Writer, kind string, body Body) {
	data := append(format.Canonical(line[Body]{kind, body}), '\n')
	w.lines.Write(data)
	_, _ = w.Write(data) // bufio keeps the error.
}
