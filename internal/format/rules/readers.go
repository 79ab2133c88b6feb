package rules

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"

	"github.com/epochseal/epochseal/internal/format"
)

// Opener gives the bytes at a payload's place, unchecked.
type Opener interface {
	Open(ctx context.Context, payload format.Payload) (io.ReadCloser, error)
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

// Hashed hashes a payload as it is read, and remembers a failure to read it.
type Hashed struct {
	io.ReadCloser
	sha   hash.Hash
	bytes int64
	err   error
}

// OpenHashed opens a payload for reading through a Hashed.
func OpenHashed(ctx context.Context, from Opener, payload format.Payload) (*Hashed, error) {
	r, err := from.Open(ctx, payload)
	if err != nil {
		return nil, err
	}
	return &Hashed{ReadCloser: interruptible{ctx, r}, sha: sha256.New()}, nil
}

func (h *Hashed) Read(p []byte) (int, error) {
	n, err := h.ReadCloser.Read(p)
	h.sha.Write(p[:n])
	h.bytes += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		h.err = err
	}
	return n, err
}

// Finish reads the rest of the payload, and returns the hash of all of it.
func (h *Hashed) Finish() (sum format.Hash, err error) {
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
