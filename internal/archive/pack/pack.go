// Package pack reads payloads out of the packs of an archive.
package pack

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
)

const (
	blockBytes   = 512 << 10
	cachedBlocks = 32
)

// ErrRemoved means that a payload was asked for which the register has removed.
var ErrRemoved = errors.New("the records were removed")

func errRemoved(payload format.Payload) error {
	return fault.Usagef("%w by entry %d of the register%s", ErrRemoved, payload.Removal, fault.CommandOnly("; `epochseal verify` says when and why"))
}

// Blank returns what stands in a pack in place of a removed payload: as many line ends.
func Blank(length int64) io.Reader { return io.LimitReader(lineEnds{}, length) }

type lineEnds struct{}

func (lineEnds) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = '\n'
	}
	return len(p), nil
}

// Exact reads a payload with one request for exactly its bytes.
type Exact struct{ Store archive.Store }

// Open returns the bytes at the payload's place, unchecked: fewer if the pack ends early.
func (e Exact) Open(ctx context.Context, payload format.Payload) (io.ReadCloser, error) {
	if payload.Removal != 0 {
		return nil, errRemoved(payload)
	}
	return e.Store.Open(ctx, payload.Path, payload.Offset, payload.Bytes)
}

// Reader reads many payloads. Small ones come from a cache of blocks, so that
// neighbors share a request. It is safe for concurrent use.
type Reader struct {
	store   archive.Store
	blocks  *lru.Cache[blockID, []byte]
	loading singleflight.Group
}

type blockID struct {
	pack   string
	number int64
}

// NewReader returns a reader with an empty cache.
func NewReader(store archive.Store) *Reader {
	blocks, _ := lru.New[blockID, []byte](cachedBlocks) // Fails only for a size below 1.
	return &Reader{store: store, blocks: blocks}
}

// Open returns the bytes at the payload's place, unchecked: fewer if the pack ends early.
// If the pack is missing, the error is of class fault.Evidence and wraps fs.ErrNotExist.
func (p *Reader) Open(ctx context.Context, payload format.Payload) (io.ReadCloser, error) {
	r, err := p.open(ctx, payload)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Evidencef("pack %s: %w; restore it from a backup%s", payload.Path, fs.ErrNotExist, fault.CommandOnly(" or with `epochseal replay --rebuild`"))
	}
	return r, err
}

func (p *Reader) open(ctx context.Context, payload format.Payload) (io.ReadCloser, error) {
	if payload.Bytes > blockBytes || payload.Removal != 0 {
		return Exact{p.store}.Open(ctx, payload)
	}
	var parts []io.Reader
	for at, end := payload.Offset, payload.Offset+payload.Bytes; at < end; at += blockBytes - at%blockBytes {
		block, err := p.block(ctx, blockID{payload.Path, at / blockBytes})
		if err != nil {
			return nil, err
		}
		parts = append(parts, io.NewSectionReader(bytes.NewReader(block), at%blockBytes, end-at))
	}
	return io.NopCloser(io.MultiReader(parts...)), nil
}

func (p *Reader) block(ctx context.Context, id blockID) ([]byte, error) {
	if block, ok := p.blocks.Get(id); ok {
		return block, nil
	}
	loaded, err, _ := p.loading.Do(fmt.Sprint(id), func() (any, error) {
		block, err := archive.ReadRange(ctx, p.store, id.pack, id.number*blockBytes, make([]byte, blockBytes))
		if err == nil {
			p.blocks.Add(id, block)
		}
		return block, err
	})
	block, _ := loaded.([]byte)
	return block, err
}

// OpenChecked is Open, except that in place of the end of a payload that is not the
// committed one, the reader gives an error of class fault.Evidence.
func (p *Reader) OpenChecked(ctx context.Context, payload format.Payload) (io.ReadCloser, error) {
	r, err := p.Open(ctx, payload)
	if err != nil {
		return nil, err
	}
	return &checkedReader{r, payload, sha256.New()}, nil
}

type checkedReader struct {
	io.ReadCloser
	payload format.Payload
	hash    hash.Hash
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && format.Hash(r.hash.Sum(nil)) != r.payload.SHA256 {
		err = fault.Evidencef("the payload at byte %d of %s is altered; restore that pack%s",
			r.payload.Offset, r.payload.Path, fault.CommandOnly(", or remove it and run `epochseal replay --rebuild`"))
	}
	return n, err
}
