package cluster

import (
	"cmp"
	"log/slog"
	"os"
	"strings"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/workspace"
)

// embed starts the node's own NATS server, and notes its address for commands on the same folder.
// Unless an address was asked for, one that is taken is no reason to fail.
func embed(w workspace.Options, listen string, logger *slog.Logger) (*bus.Server, error) {
	server, err := bus.Serve(w.Path("nats"), cmp.Or(listen, bus.DefaultAddress), logger)
	if err != nil && listen == "" {
		server, err = bus.Serve(w.Path("nats"), bus.AnyPort, logger)
	}
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(w.Path("nats", "url"), []byte(server.URL()+"\n"), 0o644); err != nil {
		server.Close()
		return nil, err
	}
	logger.Info("embedded NATS is listening", "url", server.URL())
	return server, nil
}

// EmbeddedURL returns where the server embedded in a data folder last listened, or will first try to.
func EmbeddedURL(w workspace.Options) string {
	url, _ := os.ReadFile(w.Path("nats", "url")) // Without the file, the default applies.
	return cmp.Or(strings.TrimSpace(string(url)), bus.DefaultAddress)
}
