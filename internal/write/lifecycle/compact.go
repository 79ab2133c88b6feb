package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/persistence"
)

// Compacted counts the objects that a compaction has compressed, and the bytes that they took before and take now.
type Compacted struct {
	Objects     int64 `json:"objects"`
	BytesBefore int64 `json:"bytesBefore"`
	BytesAfter  int64 `json:"bytesAfter,omitzero"`
}

// newWorkers returns a group with more workers than processors, since some wait for the archive.
func newWorkers(ctx context.Context) (*errgroup.Group, context.Context) {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(min(2*runtime.GOMAXPROCS(0), 8))
	return workers, ctx
}

// Compact compresses the pipeline's packs and segments that are not compressed yet. A dry run only counts them.
func Compact(parent context.Context, c archive.Catalog, dryRun bool) (total Compacted, _ error) {
	store, err := CheckRewritable(c)
	if err != nil {
		return total, err
	}
	var mu sync.Mutex
	workers, ctx := newWorkers(parent)
	visit := func(name string) error {
		workers.Go(func() error {
			one, err := compact(ctx, store, name, dryRun)
			mu.Lock()
			defer mu.Unlock()
			total = Compacted{total.Objects + one.Objects, total.BytesBefore + one.BytesBefore, total.BytesAfter + one.BytesAfter}
			return err
		})
		return ctx.Err()
	}
	logs, err := c.Logs(ctx)
	for i := 0; i < len(logs) && err == nil; i++ {
		var numbers []int64
		numbers, err = c.Log(logs[i]).Numbers(ctx, 0)
		for n := 0; n < len(numbers) && err == nil; n++ {
			err = visit(logs[i].SegmentName(numbers[n]))
		}
	}
	if err == nil {
		err = walkPacks(ctx, c, visit)
	}
	err = cmp.Or(workers.Wait(), err)
	return total, err
}

// walkPacks calls visit with the name of each pack in the archive, whether or not a segment names it.
func walkPacks(ctx context.Context, c archive.Catalog, visit func(name string) error) error {
	return c.Walk(ctx, format.PacksFolder(c.Pipeline), 1, func(name string) error {
		if format.PackName(c.Pipeline, format.ParsePackName(name)) != name {
			return nil
		}
		return visit(name)
	})
}

func compact(ctx context.Context, store persistence.Rewriter, name string, dryRun bool) (Compacted, error) {
	before, err := store.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (before.Compressed || before.Size == 0) {
		return Compacted{}, nil
	}
	var after persistence.Object
	if err == nil && !dryRun {
		_, err = rewrite(ctx, store, name, func(old io.Reader, as *persistence.Object) (io.Reader, error) {
			as.Compressed = true
			return old, nil
		})
		if err == nil {
			after, err = store.Stat(ctx, name)
		}
	}
	if err != nil {
		return Compacted{}, err
	}
	return Compacted{1, before.Stored, after.Stored}, nil
}
