package testkit

import (
	"log/slog"
	"testing"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/bus/embedded"
)

// NATS is a real NATS server with JetStream, in the test's own process and on loopback.
type NATS struct{ server *embedded.Server }

// NewNATS starts a server that runs until the test ends.
func NewNATS(t testing.TB) *NATS {
	t.Helper()
	server, err := embedded.Serve(t.TempDir(), bus.AnyPort, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatalf("start NATS: %v", err)
	}
	t.Cleanup(server.Close)
	return &NATS{server}
}

// URL returns the address to give to a client, or to --nats.
func (n *NATS) URL() string { return n.server.URL() }
