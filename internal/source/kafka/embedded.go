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

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
)

// Addresses for Connection.Listen.
const (
	DefaultListen = "127.0.0.1:9092"
	AnyPort       = "127.0.0.1:0"
)

const (
	embeddedPartitions = 3
	embeddedWait       = 10 * time.Minute
)

// embedded is the broker whose data is in a pipeline's folder, in this process or another.
//
// Whoever holds the file "lock" runs the broker. If others may use it, that process also
// holds the file "address", so an address that a killed process left behind is never dialed.
type embedded struct {
	address     string
	cluster     *kfake.Cluster // nil if another process runs it
	lock, offer *flock.Flock
}

// HasEmbedded reports whether the embedded broker has ever run in a pipeline's folder.
func HasEmbedded(dir string) bool {
	_, err := os.Stat(filepath.Join(embeddedFolder(dir), "data"))
	return err == nil
}

func embeddedFolder(dir string) string { return filepath.Join(dir, "kafka") }

func openEmbedded(ctx context.Context, dir, listen string, log *slog.Logger) (*embedded, error) {
	if err := checkLoopback(cmp.Or(listen, AnyPort)); err != nil {
		return nil, err
	}
	folder := embeddedFolder(dir)
	if err := disk.MkdirAll(folder, 0o755); err != nil {
		return nil, fmt.Errorf("embedded broker: %w", err)
	}
	e := &embedded{lock: flock.New(filepath.Join(folder, "lock")), offer: flock.New(filepath.Join(folder, "address"))}
	for began, told := time.Now(), false; time.Since(began) < embeddedWait; told = true {
		if locked, err := e.lock.TryLock(); err != nil {
			return nil, fmt.Errorf("embedded broker: %w", err)
		} else if locked {
			if err := e.start(filepath.Join(folder, "data"), listen, log); err != nil {
				e.close()
				return nil, err
			}
			return e, nil
		}
		if listen == "" && e.findOffer() {
			return e, nil
		}
		if !told {
			log.Info("waiting for another epochseal command to finish with the embedded broker", "dir", dir)
		}
		if err := pause(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return nil, fault.Haltf("another epochseal command has used the embedded broker in %s for %s; try again when it has ended", dir, embeddedWait)
}

func checkLoopback(listen string) error {
	host, _, err := net.SplitHostPort(listen)
	if err != nil || (host != "localhost" && !net.ParseIP(host).IsLoopback()) {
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
	e.cluster, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(data), kfake.SyncWrites(),
		kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(embeddedPartitions), kfake.WithLogger(brokerLog{log}),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }))
	if err != nil {
		return errors.Join(fmt.Errorf("embedded broker in %s: %w", data, err), listener.Close())
	}
	if listen == "" {
		return nil
	}
	if err := os.WriteFile(e.offer.Path(), []byte(e.address), 0o644); err != nil {
		return fmt.Errorf("embedded broker: %w", err)
	}
	return e.offer.Lock()
}

// findOffer takes the address of a broker that a live process offers.
func (e *embedded) findOffer() bool {
	if free, err := e.offer.TryRLock(); free || err != nil {
		_ = e.offer.Unlock() // closing the file ends the lock in any case
		return false
	}
	address, err := os.ReadFile(e.offer.Path())
	e.address = string(address)
	return err == nil && checkLoopback(e.address) == nil
}

func (e *embedded) close() {
	e.offer.Close()
	if e.cluster != nil {
		e.cluster.Close()
	}
	e.lock.Close()
}

// brokerLog passes on the embedded broker's errors, such as a full disk.
type brokerLog struct{ log *slog.Logger }

func (b brokerLog) Logf(level kfake.LogLevel, format string, args ...any) {
	if level == kfake.LogLevelError {
		b.log.Error("the embedded broker failed", "error", fmt.Sprintf(format, args...))
	}
}
