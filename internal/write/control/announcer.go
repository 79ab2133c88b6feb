package control

import (
	"context"
	"log/slog"
	"time"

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
	// CheckHead and Recent are as in AnchorConfig.
	CheckHead func(format.SignedHead) error
	Recent    *archive.Recent
	// Rest is Pace.Announce.
	Rest   time.Duration
	Clock  clockwork.Clock
	Logger *slog.Logger
}

// Announcer is a running announcer actor. Only Flush and Stop block.
type Announcer interface {
	// Committed reports a durable segment, so that the announcer need not wait for its next scan.
	Committed(log format.LogID, segment int64)
	// Anchored reports a confirmed head.
	Anchored(ledger.Anchor)
	// Flush returns nil once the whole archive is announced. If announcing keeps failing for a few
	// seconds, it returns the last error.
	Flush(context.Context) error
	Stop()
}
