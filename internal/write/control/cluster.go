package control

import (
	"crypto/tls"
	"log/slog"

	"github.com/epochseal/epochseal/internal/format"
)

// Handoff tells of a durable segment. It is only a hint: its receiver reads the archive.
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
	// TLS serves both ends of a connection. It is nil for plain text.
	TLS *tls.Config
	// Receive takes the handoffs of other nodes. It must not block.
	Receive func(Handoff)
	Logger  *slog.Logger
}

// Relay is a running relay actor. Only Stop blocks.
type Relay interface {
	// Address is where other nodes reach this one.
	Address() string
	// Aim names the address to which handoffs go. While it is empty they wait.
	Aim(address string)
	// Send passes on a handoff, unless a later one of its log overtakes it.
	Send(Handoff)
	Stop()
}
