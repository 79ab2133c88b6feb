package control

import (
	"crypto/tls"
	"log/slog"

	"github.com/epochseal/epochseal/internal/format"
)

// Handoff reports a durable segment. It is only a hint, because its receiver reads the archive.
type Handoff struct {
	Head    format.SignedHead
	Segment int64
}

// RelayConfig configures the actor that carries handoffs to the node that anchors.
type RelayConfig struct {
	Host string
	Port int
	// Advertise is the address by which other nodes reach this one, if not Host and Port.
	Advertise string
	// TLS configures both the server and the client. It is nil for plain text.
	TLS *tls.Config
	// Receive is called with each handoff from another node. It must not block.
	Receive func(Handoff)
	Logger  *slog.Logger
}

// Relay is a running relay actor. Only Stop blocks.
type Relay interface {
	// Address is where other nodes reach this one.
	Address() string
	// Aim sets the address to which handoffs are sent. Handoffs wait while the address is empty.
	Aim(address string)
	// Send queues a handoff. It replaces a handoff of the same log that is still waiting.
	Send(Handoff)
	Stop()
}
