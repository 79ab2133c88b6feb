package bus

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/internal/base/retry"
)

// The server deletes a lease leaseTTL after it stored the last renewal. The holder relies on the
// lease for only leaseValidity after it sent that renewal, measured on its own monotonic clock.
// The holder therefore stops before another can start, and no two clocks are ever compared.
const (
	leaseTTL      = 6 * time.Second
	leaseValidity = 4 * time.Second
	renewEvery    = time.Second
)

var (
	// ErrHeld means that another process holds the lease. Try again later.
	ErrHeld = errors.New("another holds the lease")
	// ErrLeaseLost is the cause with which a lease's context ends when it was not renewed in time.
	ErrLeaseLost = errors.New("the lease could not be renewed")
)

// Lease is the exclusive right to do some work, for as long as it is renewed.
type Lease struct {
	bus      *Bus
	key      string
	holder   []byte
	revision uint64
	until    atomic.Pointer[time.Time]

	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// Acquire takes the lease named key and keeps renewing it, or returns ErrHeld.
// The value holder identifies the caller to Holder. Concurrent callers must use different values.
func (b *Bus) Acquire(ctx context.Context, key string, holder []byte) (lease *Lease, err error) {
	err = b.leases.use(ctx, b, func(bucket jetstream.KeyValue) error {
		sent := time.Now()
		revision, err := bucket.Create(ctx, key, holder)
		if errors.Is(err, jetstream.ErrKeyExists) {
			return nil
		}
		if err == nil {
			lease = &Lease{bus: b, key: key, holder: holder, revision: revision, done: make(chan struct{})}
			lease.ctx, lease.cancel = context.WithCancelCause(ctx)
			lease.until.Store(new(sent.Add(leaseValidity)))
			go lease.keepRenewing()
		}
		return err
	})
	if lease == nil && err == nil {
		err = ErrHeld
	}
	return lease, err
}

// Holder returns the value with which a lease was acquired, or nil if the lease is free. It does
// not create the bucket.
func (b *Bus) Holder(ctx context.Context, key string) ([]byte, error) {
	if !b.conn.IsConnected() {
		return nil, b.explain(errDisconnected)
	}
	bucket, err := b.js.KeyValue(ctx, b.bucketName("leases"))
	if err == nil {
		var entry jetstream.KeyValueEntry
		if entry, err = bucket.Get(ctx, key); err == nil {
			return entry.Value(), nil
		}
	}
	if errors.Is(err, jetstream.ErrBucketNotFound) || errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, nil
	}
	return nil, b.explain(err)
}

// Context ends when the lease is lost or released, or when the context given to Acquire ends.
func (l *Lease) Context() context.Context { return l.ctx }

// Held reports whether the lease is still valid. Call it just before each side effect: a
// process that wakes from a pause may run before the timer that ends Context.
func (l *Lease) Held() bool { return l.ctx.Err() == nil && time.Now().Before(*l.until.Load()) }

func (l *Lease) keepRenewing() {
	defer close(l.done)
	for {
		until := *l.until.Load()
		if retry.Sleep(l.ctx, min(renewEvery, time.Until(until))) != nil {
			return
		}
		ctx, cancel := context.WithDeadline(l.ctx, until)
		sent := time.Now()
		err := l.bus.leases.use(ctx, l.bus, func(bucket jetstream.KeyValue) error { return l.renew(ctx, bucket) })
		cancel()
		if errors.Is(err, ErrLeaseLost) || !l.Held() {
			l.cancel(ErrLeaseLost)
		} else if err == nil {
			l.until.Store(new(sent.Add(leaseValidity)))
		}
	}
}

func (l *Lease) renew(ctx context.Context, bucket jetstream.KeyValue) error {
	revision, err := bucket.Update(ctx, l.key, l.holder, l.revision)
	if errors.Is(err, jetstream.ErrKeyExists) {
		// The newer revision may be our own renewal, if the server's reply to it was lost.
		entry, getErr := bucket.Get(ctx, l.key)
		if getErr != nil || !bytes.Equal(entry.Value(), l.holder) {
			return ErrLeaseLost
		}
		revision, err = bucket.Update(ctx, l.key, l.holder, entry.Revision())
	}
	if err == nil {
		l.revision = revision
	}
	return err
}

// Release lets another process take the lease at once. Call it after the work has stopped.
func (l *Lease) Release() {
	l.cancel(nil)
	<-l.done
	ctx, cancel := context.WithTimeout(context.Background(), renewEvery)
	defer cancel()
	// If this fails, the lease expires after leaseTTL.
	_ = l.bus.leases.use(ctx, l.bus, func(bucket jetstream.KeyValue) error {
		entry, err := bucket.Get(ctx, l.key)
		if err != nil || !bytes.Equal(entry.Value(), l.holder) {
			return err
		}
		return bucket.Delete(ctx, l.key, jetstream.LastRevision(entry.Revision()))
	})
}
