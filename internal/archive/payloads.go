package archive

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

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/persistence"
)

const (
	blockBytes   = 512 << 10
	cachedBlocks = 32
)

// Payloads reads payloads out of packs. Small ones come from a cache of blocks, so that
// neighbors share a request. It is safe for concurrent use.
type Payloads struct {
	archive persistence.Archive
	blocks  *lru.Cache[blockID, []byte]
	loading singleflight.Group
}

type blockID struct {
	pack   string
	number int64
}

// NewPayloads returns a reader with an empty cache.
func NewPayloads(archive persistence.Archive) *Payloads {
	blocks, _ := lru.New[blockID, []byte](cachedBlocks) // Fails only for a size below 1.
	return &Payloads{archive: archive, blocks: blocks}
}

// Open returns the bytes at the payload's place, unchecked: fewer if the pack ends early.
// If the pack is missing, the error is of class fault.Evidence and wraps fs.ErrNotExist.
func (p *Payloads) Open(ctx context.Context, payload format.Payload) (io.ReadCloser, error) {
	r, err := p.open(ctx, payload)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Evidencef("pack %s: %w; restore it from a backup or with `epochseal replay --rebuild`", payload.Path, fs.ErrNotExist)
	}
	return r, err
}

func (p *Payloads) open(ctx context.Context, payload format.Payload) (io.ReadCloser, error) {
	if payload.Bytes > blockBytes {
		return p.archive.Open(ctx, payload.Path, payload.Offset, payload.Bytes)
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

func (p *Payloads) block(ctx context.Context, id blockID) ([]byte, error) {
	if block, ok := p.blocks.Get(id); ok {
		return block, nil
	}
	loaded, err, _ := p.loading.Do(fmt.Sprint(id), func() (any, error) {
		block, err := ReadRange(ctx, p.archive, id.pack, id.number*blockBytes, make([]byte, blockBytes))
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
func (p *Payloads) OpenChecked(ctx context.Context, payload format.Payload) (io.ReadCloser, error) {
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
		err = fault.Evidencef("the payload at byte %d of %s is altered; restore that pack, or remove it and run `epochseal replay --rebuild`", r.payload.Offset, r.payload.Path)
	}
	return n, err
}
