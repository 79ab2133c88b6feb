package file

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	pageBytes    = 64 << 10
	pagesPerRead = 16
)

var (
	castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })
	errChanged = fault.Haltf("the file changed while it was being read; wait until it is complete, or give a copy")
)

// blob represents the bytes of a file at the time it was hashed. Every later read is checked
// against the checksum of each page, so records of a modified file are never sealed under the old
// hash.
type blob struct {
	path  string
	spool *os.File // a temporary copy of a stream, read instead of path

	sha256        string
	size          int64
	pages         []uint32      // CRC-32C
	magic         []byte        // the first bytes
	encodingStats encodingStats // of the stored bytes; saves an uncompressed file a second pass
	info          fs.FileInfo
	workbook      *workbook // nil for any other file
}

func (b *blob) isZIP() bool {
	return bytes.HasPrefix(b.magic, []byte("PK\x03\x04")) || bytes.HasPrefix(b.magic, []byte("PK\x05\x06"))
}

func (b *blob) fingerprint(ctx context.Context) error {
	stored, err := b.open()
	if err != nil {
		return err
	}
	defer stored.Close()
	if b.info, err = stored.file.Stat(); err != nil {
		return err
	}
	hash := sha256.New()
	var buffers [2][]byte
	err = readAhead(func(turn int) ([]byte, error) {
		if b.size == b.info.Size() {
			return nil, io.EOF
		}
		if buffers[turn] == nil {
			buffers[turn] = make([]byte, min(pagesPerRead*pageBytes, b.info.Size()))
		}
		pages := buffers[turn][:min(pagesPerRead*pageBytes, b.info.Size()-b.size)]
		return pages, b.addPages(stored.file, pages)
	}, func(pages []byte) error {
		hash.Write(pages)
		return context.Cause(ctx)
	})
	b.sha256 = hex.EncodeToString(hash.Sum(nil))
	return err
}

// addPages fills pages with the file's next bytes, and notes all about them but their hash.
func (b *blob) addPages(file *os.File, pages []byte) error {
	for page := range slices.Chunk(pages, pageBytes) {
		if _, err := file.ReadAt(page, b.size); err != nil {
			return changedIfShort(err)
		}
		if b.size == 0 {
			b.magic = bytes.Clone(page[:min(len(page), 4)])
		}
		b.encodingStats.add(page)
		b.pages = append(b.pages, crc32.Checksum(page, castagnoli()))
		b.size += int64(len(page))
	}
	return nil
}

func changedIfShort(err error) error {
	if errors.Is(err, io.EOF) {
		return errChanged
	}
	return err
}

// touched reports whether the file has been written to since it was hashed.
func (b *blob) touched() bool {
	if b.spool != nil {
		return false
	}
	now, err := os.Stat(b.path)
	return err != nil || now.Size() != b.size || !now.ModTime().Equal(b.info.ModTime())
}

func (b *blob) open() (*storedReader, error) {
	r := &storedReader{blob: b, file: b.spool, cachedAt: -1}
	if b.spool != nil {
		return r, nil
	}
	var err error
	r.file, err = os.Open(b.path)
	return r, err
}

// storedReader is an io.ReaderAt over a blob. It is not safe for concurrent use.
type storedReader struct {
	*blob
	file     *os.File
	cached   []byte // the page at cachedAt
	cachedAt int64
	read     int64 // the sum of all reads
	furthest int64 // the end of the last read
	// failure is the last error of ReadAt, kept to tell it from a decompressor's own errors.
	failure error
}

func (r *storedReader) ReadAt(p []byte, offset int64) (n int, err error) {
	defer func() { r.read += int64(n) }()
	for n < len(p) {
		at := offset + int64(n)
		if at < 0 || at >= r.size {
			return n, io.EOF
		}
		start := at - at%pageBytes
		if whole := min(int64(len(p)-n), r.size-at) / pageBytes * pageBytes; at == start && whole > 0 {
			if r.failure = r.readPages(p[n:][:whole], at); r.failure != nil {
				return n, r.failure
			}
			n += int(whole)
		} else {
			if r.failure = r.cache(start); r.failure != nil {
				return n, r.failure
			}
			n += copy(p[n:], r.cached[at-start:])
		}
		r.furthest = offset + int64(n)
	}
	return n, nil
}

func (r *storedReader) cache(start int64) error {
	if r.cachedAt == start {
		return nil
	}
	if r.cached == nil {
		r.cached = make([]byte, min(pageBytes, r.size))
	}
	r.cached, r.cachedAt = r.cached[:min(pageBytes, r.size-start)], -1
	if err := r.readPages(r.cached, start); err != nil {
		return err
	}
	r.cachedAt = start
	return nil
}

func (r *storedReader) readPages(p []byte, start int64) error {
	if _, err := r.file.ReadAt(p, start); err != nil {
		return changedIfShort(err)
	}
	for page := start / pageBytes; len(p) > 0; page++ {
		n := min(len(p), pageBytes)
		if crc32.Checksum(p[:n], castagnoli()) != r.pages[page] {
			return errChanged
		}
		p = p[n:]
	}
	return nil
}

func (r *storedReader) Close() error {
	if r.spool != nil {
		return nil
	}
	return r.file.Close()
}
