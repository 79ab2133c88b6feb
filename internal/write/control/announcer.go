package control

import (
	"context"
	"log/slog"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
)

// AnnouncerConfig is what the announcer of a pipeline needs.
type AnnouncerConfig struct {
	Catalog archive.Catalog
	Bus     *bus.Bus
	Clock   clockwork.Clock
	Logger  *slog.Logger
}

// Announcer is a running announcer actor. Only Flush and Stop block.
type Announcer interface {
	// Committed tells of a durable segment, which the announcer would otherwise find later.
	Committed(log format.LogID, segment int64)
	// Anchored tells of a confirmed head.
	Anchored(ledger.Anchor)
	// Flush returns once all that the archive holds is announced, or with the error that has
	// kept it from that for some seconds.
	Flush(context.Context) error
	Stop()
}
