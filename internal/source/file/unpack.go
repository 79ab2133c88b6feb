package file

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// These limits stop decompression bombs. Real sensor data compresses by a factor of 50 at most.
const (
	freeExpansion = 256 << 20
	maxExpansion  = 500
	maxZstdWindow = 128 << 20

	// A file is dense if a stretch of its content takes less room than a denseRatio-th of it.
	stretchBytes = 256 << 10
	denseRatio   = 100
)

var errExpansion = fault.Usagef("it unpacks to over %d MiB plus %d times its size; if it really is data, unpack it first", freeExpansion>>20, maxExpansion)

func expansionLimit(stored int64) int64 { return freeExpansion + maxExpansion*stored }

func openZIP(stored *storedReader) (*zip.Reader, error) {
	archive, err := zip.NewReader(stored, stored.size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Member names are never used as paths.
		return nil, stored.explain(err)
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(maxZstdWindow)))
	return archive, nil
}

// explain converts an error from a decompressor. If reading the file failed, it returns that error.
func (r *storedReader) explain(err error) error {
	if r.failure != nil {
		return r.failure
	}
	if fault.ClassOf(err) == fault.Usage { // An inner layer has explained it.
		return err
	}
	return fault.Usagef("it cannot be unpacked (%w); if it is damaged or incomplete, download it again", err)
}

// unpacked is a file's content without its compression.
type unpacked struct {
	stored      *storedReader
	content     io.Reader
	compression string // as in Reading
	closers     []io.Closer
	count       int64
	observe     func(count int64)
}

func (f *File) unpack() (*unpacked, error) {
	stored, err := f.blob.open()
	if err != nil {
		return nil, err
	}
	u := &unpacked{stored: stored, content: io.NewSectionReader(stored, 0, stored.size), closers: []io.Closer{stored}}
	if err := u.openLayers(f.member); err != nil {
		return nil, errors.Join(err, u.Close())
	}
	return u, nil
}

func (u *unpacked) openLayers(member int) error {
	magic := u.stored.magic
	if book := u.stored.workbook; book != nil {
		content, err := book.content(u.stored, member)
		u.push(workbookLayer, content, io.NopCloser(nil))
		return err
	}
	if u.stored.isZIP() {
		archive, err := openZIP(u.stored)
		if err != nil {
			return err
		}
		const encrypted = 1
		if archive.File[member].Flags&encrypted != 0 {
			return fault.Usagef("it is encrypted; unpack it first")
		}
		content, err := archive.File[member].Open()
		if err != nil {
			return u.stored.explain(err)
		}
		buffered := bufio.NewReader(content)
		magic, _ = buffered.Peek(4) // The first Read reports any error again.
		u.push("zip", buffered, content)
	}
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		content, err := gzip.NewReader(u.content)
		if err != nil {
			return u.stored.explain(err)
		}
		u.push("gzip", content, content)
	case string(magic) == "\x28\xb5\x2f\xfd" || string(magic) == "\x50\x2a\x4d\x18": // pzstd begins with a skippable frame
		content, err := zstd.NewReader(u.content, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return u.stored.explain(err)
		}
		u.push("zstd", content, content.IOReadCloser())
	}
	return nil
}

func (u *unpacked) push(layer string, content io.Reader, closer io.Closer) {
	u.compression = strings.TrimPrefix(u.compression+"+"+layer, "+")
	u.content, u.closers = content, append(u.closers, closer)
}

func (u *unpacked) Read(p []byte) (int, error) {
	n, err := u.content.Read(p)
	u.count += int64(n)
	if u.observe != nil {
		u.observe(u.count)
	}
	switch {
	case u.count > expansionLimit(u.stored.furthest):
		return 0, errExpansion
	case err != nil && err != io.EOF: // A wrapped EOF means that the input is truncated.
		return n, u.stored.explain(err)
	}
	return n, err
}

func (u *unpacked) Close() error {
	for _, layer := range u.closers[1:] {
		_ = layer.Close() // Close would only repeat an error from Read.
	}
	return u.stored.Close()
}

// readThrough unpacks the whole file. That shows whether it is complete, how large and dense it is, and its encoding.
func (s *sniffer) readThrough(ctx context.Context) (all encodingStats, _ error) {
	_, content, err := s.file.openText(&Reading{Form: s.reading.Form, Encoding: utf8Name})
	if err != nil {
		return all, err
	}
	defer content.Close()
	for packed := int64(0); err == nil; packed = content.stored.read {
		var n int64
		n, err = io.CopyN(&all, content, stretchBytes)
		if (n == stretchBytes || n == content.count) && n > denseRatio*(content.stored.read-packed) {
			s.file.Dense = true
		}
		err = cmp.Or(err, context.Cause(ctx))
	}
	if err != io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		return all, err
	}
	s.file.size.Store(content.count)
	return all, nil
}
