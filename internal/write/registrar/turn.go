package registrar

import (
	"context"
	"sync"
)

// turn is a lock for work that may wait long, as for a signer or the archive. Unlike with a mutex, waiting for it ends with
// the caller's context. The zero value is free.
type turn struct {
	once  sync.Once
	taken chan struct{}
}

func (t *turn) take(ctx context.Context) error {
	t.once.Do(func() { t.taken = make(chan struct{}, 1) })
	select {
	case t.taken <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *turn) release() { <-t.taken }
