package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/localserver"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/bus/embedded"
	"github.com/epochseal/epochseal/internal/workspace"
)

// The embedded NATS server keeps its data in natsFolder, and offers its URL there in urlFile.
const (
	natsFolder = "nats"
	urlFile    = "url"
)

// lockTimeout is how long a node waits for an audit to finish with the embedded server.
const lockTimeout = time.Minute

// lockEmbedded waits for the embedded server of a data folder, as localserver.Lock.Await does.
func lockEmbedded(ctx context.Context, w workspace.Options, claim localserver.Claim) (lock *localserver.Lock, url string, err error) {
	if claim.Run {
		if err := os.Mkdir(w.Path(natsFolder), 0o750); err != nil && !os.IsExist(err) {
			return nil, "", fault.Usagef("cannot embed a NATS server: %w; check --dir, or name a server with --nats", err)
		}
	}
	lock = localserver.NewLock(w.Path(natsFolder), urlFile)
	url, err = lock.Await(ctx, claim)
	return lock, strings.TrimSpace(url), err
}

// embed starts the node's own NATS server, and offers it to commands on the same folder. If
// listen is empty, it tries bus.DefaultAddress and then any free port.
func embed(w workspace.Options, listen string, logger *slog.Logger) (_ bus.Options, release func(), _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock, _, err := lockEmbedded(ctx, w, localserver.Claim{Run: true})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.Haltf("an audit is using the NATS server embedded in %s; try again when it has ended", w.Path())
	}
	if err != nil {
		return bus.Options{}, nil, err
	}
	server, err := embedded.Serve(w.Path(natsFolder), cmp.Or(listen, bus.DefaultAddress), logger)
	if err != nil && listen == "" {
		server, err = embedded.Serve(w.Path(natsFolder), bus.AnyPort, logger)
	}
	if err != nil {
		lock.Release(nil)
		return bus.Options{}, nil, err
	}
	if err := lock.Offer(server.URL() + "\n"); err != nil {
		lock.Release(server.Close)
		return bus.Options{}, nil, err
	}
	logger.Info("embedded NATS is listening", "url", server.URL())
	return server.Options(), func() { lock.Release(server.Close) }, nil
}

// ReachEmbedded returns the options for connecting to the server that `run` embeds in a data
// folder, and waits until there is one. If mayStart is set and the folder is free, it starts the
// server for this process alone. The caller must call release when it is done.
func ReachEmbedded(ctx context.Context, w workspace.Options, mayStart bool, logger *slog.Logger) (_ bus.Options, release func(), _ error) {
	lock, url, err := lockEmbedded(ctx, w, localserver.Claim{Run: mayStart, Join: true, OnWait: func() {
		logger.Info("waiting for the NATS server that `epochseal run` embeds; name another with --nats", "dir", w.Path())
	}})
	if err != nil || url != "" {
		return bus.Options{URL: url}, func() {}, err
	}
	server, err := embedded.Serve(w.Path(natsFolder), bus.AnyPort, logger)
	if err != nil {
		lock.Release(nil)
		return bus.Options{}, nil, err
	}
	return server.Options(), func() { lock.Release(server.Close) }, nil
}

// EmbeddedURL returns the address on which the server embedded in a data folder last listened,
// or bus.DefaultAddress if it has never run.
func EmbeddedURL(w workspace.Options) string {
	url, _ := os.ReadFile(w.Path(natsFolder, urlFile)) // Without the file, the default applies.
	return cmp.Or(strings.TrimSpace(string(url)), bus.DefaultAddress)
}
