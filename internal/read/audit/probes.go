package audit

import (
	"bytes"
	"context"
	"io"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
)

const cachedProbes = 1024

// probeCache caches object sizes and segment headers, which every proof and every search for a log's
// end reads again. Each scan empties it, so a removed object is noticed by the next scan.
type probeCache struct {
	archive.Store
	sizes  *lru.Cache[string, int64]
	starts *lru.Cache[objectStart, []byte]
}

type objectStart struct {
	name   string
	length int64
}

func newProbeCache(store archive.Store) *probeCache {
	// These fail only for a size below 1.
	sizes, _ := lru.New[string, int64](cachedProbes)
	starts, _ := lru.New[objectStart, []byte](cachedProbes)
	return &probeCache{store, sizes, starts}
}

func (c *probeCache) forget() {
	c.sizes.Purge()
	c.starts.Purge()
}

func (c *probeCache) Size(ctx context.Context, name string) (size int64, err error) {
	size, known := c.sizes.Get(name)
	if !known {
		if size, err = c.Store.Size(ctx, name); err == nil {
			c.sizes.Add(name, size)
		}
	}
	return size, err
}

func (c *probeCache) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	if offset > 0 || length < 0 || length > format.UsualHeaderBytes {
		return c.Store.Open(ctx, name, offset, length)
	}
	start, known := c.starts.Get(objectStart{name, length})
	if !known {
		r, err := c.Store.Open(ctx, name, 0, length)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		if start, err = io.ReadAll(r); err != nil {
			return nil, err
		}
		c.starts.Add(objectStart{name, length}, start)
	}
	return io.NopCloser(bytes.NewReader(start)), nil
}
