package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/localserver"
)

// Addresses for Connection.Listen.
const (
	DefaultListen = "127.0.0.1:9092"
	AnyPort       = "127.0.0.1:0"
)

const (
	embeddedPartitions = 3
	// lockTimeout is how long a command waits for another to finish with the embedded broker.
	lockTimeout = 10 * time.Minute
)

// embedded is the broker that keeps its data in a pipeline's folder. It runs in this process or
// in another.
type embedded struct {
	address string
	lock    *localserver.Lock
	stop    func() // nil if another process runs the broker
}

// HasEmbedded reports whether the embedded broker has ever run in a pipeline's folder.
func HasEmbedded(dir string) bool {
	_, err := os.Stat(filepath.Join(embeddedFolder(dir), "data"))
	return err == nil
}

func embeddedFolder(dir string) string { return filepath.Join(dir, "kafka") }

// openEmbedded starts the broker in dir. If listen is empty, it uses a broker that another
// process offers if there is one, and does not offer its own.
func openEmbedded(ctx context.Context, dir, listen string, log *slog.Logger) (*embedded, error) {
	if err := checkLoopback(cmp.Or(listen, AnyPort)); err != nil {
		return nil, err
	}
	folder := embeddedFolder(dir)
	if err := disk.MkdirAll(folder, 0o755); err != nil {
		return nil, fmt.Errorf("embedded broker: %w", err)
	}
	e := &embedded{lock: localserver.NewLock(folder, "address")}
	wait, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	offered, err := e.lock.Await(wait, localserver.Claim{Run: true, Join: listen == "", OnWait: func() {
		log.Info("waiting for another epochseal command to finish with the embedded broker", "dir", dir)
	}})
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fault.Haltf("another epochseal command has used the embedded broker in %s for %s; try again when it has ended", dir, lockTimeout)
	case err != nil:
		return nil, fmt.Errorf("embedded broker: %w", err)
	case offered != "":
		e.address = offered
		return e, checkLoopback(offered)
	}
	if err := e.start(filepath.Join(folder, "data"), listen, log); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func checkLoopback(listen string) error {
	host, _, err := net.SplitHostPort(listen)
	if err != nil || !localserver.Loopback(host) {
		return fault.Usagef("--kafka-listen %q: the embedded broker has no authentication, so use a loopback address such as %s, or real brokers with --brokers",
			listen, DefaultListen)
	}
	return nil
}

func (e *embedded) start(data, listen string, log *slog.Logger) error {
	listener, err := net.Listen("tcp", cmp.Or(listen, AnyPort))
	if err != nil {
		return fault.Usagef("embedded broker: %w; choose another port with --kafka-listen, or use the Kafka that is there with --brokers", err)
	}
	e.address = listener.Addr().String()
	// Synced writes keep a power cut from leaving the topic shorter than the archive.
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(data), kfake.SyncWrites(),
		kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(embeddedPartitions), kfake.WithLogger(brokerLog{log}),
		// Otherwise one compacted topic would give all others a retention of a week.
		kfake.BrokerConfigs(map[string]string{"log.retention.ms": "-1"}),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }))
	if err != nil {
		return errors.Join(fmt.Errorf("embedded broker in %s: %w", data, err), listener.Close())
	}
	e.stop = cluster.Close
	if listen == "" {
		return nil
	}
	if err := e.lock.Offer(e.address); err != nil {
		return fmt.Errorf("embedded broker: %w", err)
	}
	return nil
}

func (e *embedded) close() { e.lock.Release(e.stop) }

// brokerLog logs the embedded broker's errors, such as a full disk.
type brokerLog struct{ log *slog.Logger }

func (b brokerLog) Logf(level kfake.LogLevel, format string, args ...any) {
	if level == kfake.LogLevelError {
		b.log.Error("the embedded broker failed", "error", fmt.Sprintf(format, args...))
	}
}
