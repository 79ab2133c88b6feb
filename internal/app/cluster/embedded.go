package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/workspace"
)

const (
	embeddedPoll = 50 * time.Millisecond
	embeddedWait = time.Minute
)

// embedded is the NATS server whose data is in a data folder.
//
// Whoever runs it holds the file "lock". If others may use it, that process also holds the
// file "url", so an address that an ended process left behind is never dialed.
type embedded struct {
	*bus.Server // nil until it runs
	lock, offer *flock.Flock
}

func newEmbedded(w workspace.Options) (*embedded, error) {
	err := os.Mkdir(w.Path("nats"), 0o750)
	if err != nil && !os.IsExist(err) {
		return nil, fault.Usagef("cannot embed a NATS server: %w; check --dir, or name a server with --nats", err)
	}
	return &embedded{lock: flock.New(w.Path("nats", "lock")), offer: flock.New(w.Path("nats", "url"), flock.SetPermissions(0o644))}, nil
}

// embed starts the node's own NATS server, and offers it to commands on the same folder.
// Unless an address was asked for, one that is taken is no reason to fail.
func embed(w workspace.Options, listen string, logger *slog.Logger) (*embedded, error) {
	e, err := newEmbedded(w)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), embeddedWait)
	defer cancel()
	if _, err := e.lock.TryLockContext(ctx, embeddedPoll); errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.Haltf("an audit is using the NATS server embedded in %s; try again when it has ended", w.Path())
	} else if err != nil {
		return nil, err
	}
	e.Server, err = bus.Serve(w.Path("nats"), cmp.Or(listen, bus.DefaultAddress), logger)
	if err != nil && listen == "" {
		e.Server, err = bus.Serve(w.Path("nats"), bus.AnyPort, logger)
	}
	if err == nil {
		err = os.WriteFile(e.offer.Path(), []byte(e.URL()+"\n"), 0o644)
	}
	if err == nil {
		err = e.offer.Lock()
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	logger.Info("embedded NATS is listening", "url", e.URL())
	return e, nil
}

// Close stops the server and lets go of its folder.
func (e *embedded) Close() {
	e.offer.Close()
	if e.Server != nil {
		e.Server.Close()
	}
	e.lock.Close()
}

// ReachEmbedded returns the way to the server that a live `run` embeds in a data folder. With
// none there it waits for one, or if brief, runs that server itself until release is called.
func ReachEmbedded(ctx context.Context, w workspace.Options, brief bool, logger *slog.Logger) (_ bus.Options, release func(), _ error) {
	for told := false; !offered(w); told = true {
		if brief {
			if e, err := borrow(w, logger); err != nil {
				return bus.Options{}, nil, err
			} else if e != nil {
				return e.Options(), e.Close, nil
			}
		}
		if !told {
			logger.Info("waiting for the NATS server that `epochseal run` embeds; name another with --nats", "dir", w.Path())
		}
		select {
		case <-time.After(embeddedPoll):
		case <-ctx.Done():
			return bus.Options{}, nil, ctx.Err()
		}
	}
	return bus.Options{URL: EmbeddedURL(w)}, func() {}, nil
}

func offered(w workspace.Options) bool {
	offer := flock.New(w.Path("nats", "url"), flock.SetFlag(os.O_RDONLY))
	defer offer.Close()
	free, err := offer.TryRLock()
	return !free && err == nil
}

// borrow runs the folder's server for this process alone. It returns nil while another does.
func borrow(w workspace.Options, logger *slog.Logger) (*embedded, error) {
	e, err := newEmbedded(w)
	if err != nil {
		return nil, err
	}
	if locked, err := e.lock.TryLock(); !locked {
		return nil, err
	}
	if e.Server, err = bus.Serve(w.Path("nats"), bus.AnyPort, logger); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// EmbeddedURL returns where the server embedded in a data folder last listened, or will first try to.
func EmbeddedURL(w workspace.Options) string {
	url, _ := os.ReadFile(w.Path("nats", "url")) // Without the file, the default applies.
	return cmp.Or(strings.TrimSpace(string(url)), bus.DefaultAddress)
}
