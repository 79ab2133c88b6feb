package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/messages"
)

// The limits of the streams and buckets that a Bus creates. Existing ones keep their own limits.
const (
	StreamBytes  = 1 << 30
	streamAge    = 7 * 24 * time.Hour
	messageBytes = 1 << 20
	bucketBytes  = 32 << 20
)

const (
	// MaxBatch bounds the messages that one call of Publish has in flight. It is also the
	// largest atomic batch that a server takes by default.
	MaxBatch       = 1000
	requestTimeout = 5 * time.Second
	ackTimeout     = 30 * time.Second
)

// Bus is one pipeline's part of a NATS system. It is safe for concurrent use. While NATS is
// unreachable, its methods fail at once.
type Bus struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	pipeline string
	servers  string
	replicas int

	stream  lazy[jetstream.Stream]
	cursors lazy[jetstream.KeyValue]
	leases  lazy[jetstream.KeyValue]
}

// Connect returns a Bus even if NATS is unreachable. The stream and buckets are created on first use.
func Connect(o Options, pipeline string, logger *slog.Logger) (*Bus, error) {
	servers, err := o.servers()
	if err != nil {
		return nil, err
	}
	if o.Replicas < 0 || o.Replicas > 5 {
		return nil, fault.Usagef("%s is from 1 to 5", fault.Flag("nats-replicas"))
	}
	conn, err := o.dial(servers, logger)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(ackTimeout), jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		conn.Close()
		return nil, err
	}
	b := &Bus{conn: conn, js: js, pipeline: pipeline, servers: servers, replicas: max(o.Replicas, 1)}
	b.stream.open, b.cursors.open, b.leases.open = b.openStream, b.bucketOpener("cursors", 0), b.bucketOpener("leases", leaseTTL)
	return b, nil
}

// Ready returns an error while there is no connection.
func (b *Bus) Ready() error {
	if !b.conn.IsConnected() {
		return errors.New("not connected to NATS")
	}
	return nil
}

// Close ends the connection.
func (b *Bus) Close() { b.conn.Close() }

func (b *Bus) openStream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := b.js.Stream(ctx, messages.Stream(b.pipeline))
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	return b.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: messages.Stream(b.pipeline), Subjects: []string{messages.Subjects(b.pipeline, "*")}, Replicas: b.replicas,
		MaxBytes: StreamBytes, MaxAge: streamAge, MaxMsgSize: messageBytes, Discard: jetstream.DiscardOld, AllowAtomicPublish: true,
	})
}

func (b *Bus) bucketName(kind string) string { return messages.Stream(b.pipeline) + "_" + kind }

func (b *Bus) bucketOpener(kind string, ttl time.Duration) func(context.Context) (jetstream.KeyValue, error) {
	return func(ctx context.Context) (jetstream.KeyValue, error) {
		bucket, err := b.js.KeyValue(ctx, b.bucketName(kind))
		if errors.Is(err, jetstream.ErrBucketNotFound) {
			return b.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: b.bucketName(kind), TTL: ttl, MaxBytes: bucketBytes, Replicas: b.replicas})
		}
		if err != nil || ttl == 0 {
			return bucket, err
		}
		return bucket, requireTTL(ctx, bucket, ttl)
	}
}

// requireTTL checks a bucket that someone else made. With a shorter TTL two nodes could hold a
// lease, and with none the lease of a node that died would never end.
func requireTTL(ctx context.Context, bucket jetstream.KeyValue, ttl time.Duration) error {
	const longest = time.Minute
	status, err := bucket.Status(ctx)
	if err == nil && (status.TTL() < ttl || status.TTL() > longest) {
		return fault.Usagef("the bucket %s needs a TTL of %s, and has %s; change that, or delete the bucket, which is then made anew", bucket.Bucket(), ttl, status.TTL())
	}
	return err
}

// requireVersion refuses a server that lacks the features of JetStream that a Bus uses.
func requireVersion(version string) error {
	if semver.IsValid("v"+version) && semver.Compare(semver.MajorMinor("v"+version), "v2.10") < 0 {
		return fault.Usagef("the server is of version %s, and epochseal needs 2.10 or later; upgrade it", version)
	}
	return nil
}

// lazy is a stream, bucket or consumer that is opened on first use. It is opened again after any
// failure, since the server may have restarted and lost it.
type lazy[T any] struct {
	open func(context.Context) (T, error)
	held atomic.Pointer[T]
}

func (d *lazy[T]) use(ctx context.Context, b *Bus, call func(T) error) (err error) {
	if !b.conn.IsConnected() {
		return b.explain(errors.Join(errDisconnected, b.conn.LastError()))
	}
	held := d.held.Load()
	if held == nil {
		if err := requireVersion(b.conn.ConnectedServerVersion()); err != nil {
			return b.explain(err)
		}
		held = new(T)
		if *held, err = d.open(ctx); err != nil {
			return b.explain(err)
		}
		d.held.Store(held)
	}
	if err = call(*held); err != nil {
		d.held.Store(nil)
	}
	return b.explain(err)
}

var errDisconnected = errors.New("not connected")

// explain adds the servers' addresses to err, and a hint if JetStream seems to be off.
func (b *Bus) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return fmt.Errorf("NATS at %s: %w; is JetStream on for this account?", b.servers, err)
	}
	return fmt.Errorf("NATS at %s: %w", b.servers, err)
}
