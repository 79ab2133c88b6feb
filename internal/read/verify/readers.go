package verify

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/persistence"
)

// opener gives the bytes at a payload's place, unchecked.
type opener interface {
	Open(ctx context.Context, payload format.Payload) (io.ReadCloser, error)
}

// exact reads no byte beside a payload, unlike catalog.Payloads.
type exact struct{ archive persistence.Archive }

func (e exact) Open(ctx context.Context, p format.Payload) (io.ReadCloser, error) {
	return e.archive.Open(ctx, p.Path, p.Offset, p.Bytes)
}

// within serves payloads from one file.
type within struct{ file io.ReaderAt }

func (w within) Open(_ context.Context, p format.Payload) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(w.file, p.Offset, p.Bytes)), nil
}

// loaded serves the payloads in one stretch of a pack from memory, and others from opener.
type loaded struct {
	opener
	pack  string
	start int64
	data  []byte
}

func (l *loaded) bytes(p format.Payload) ([]byte, bool) {
	at := p.Offset - l.start
	if p.Path != l.pack || at < 0 || at+p.Bytes > int64(len(l.data)) {
		return nil, false
	}
	return l.data[at : at+p.Bytes], true
}

func (l *loaded) Open(ctx context.Context, p format.Payload) (io.ReadCloser, error) {
	if data, ok := l.bytes(p); ok {
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	return l.opener.Open(ctx, p)
}

// scanLines yields lines of up to limit bytes, with their "\n".
func scanLines(r io.Reader, limit int) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, limit+1)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end+1], nil
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return lines
}

// hashed hashes a payload as it is read, and remembers a failure to read it.
type hashed struct {
	io.ReadCloser
	sha   hash.Hash
	bytes int64
	err   error
}

func openHashed(ctx context.Context, from opener, payload format.Payload) (*hashed, error) {
	r, err := from.Open(ctx, payload)
	if err != nil {
		return nil, err
	}
	return &hashed{ReadCloser: interruptible{ctx, r}, sha: sha256.New()}, nil
}

func (h *hashed) Read(p []byte) (int, error) {
	n, err := h.ReadCloser.Read(p)
	h.sha.Write(p[:n])
	h.bytes += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		h.err = err
	}
	return n, err
}

// finish reads the rest, and returns the hash of all.
func (h *hashed) finish() (sum format.Hash, err error) {
	if h.err == nil {
		_, h.err = io.Copy(io.Discard, h)
	}
	h.sha.Sum(sum[:0])
	return sum, h.err
}

// interruptible lets a canceled run stop within a huge payload.
type interruptible struct {
	ctx context.Context
	io.ReadCloser
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.ReadCloser.Read(p)
}
