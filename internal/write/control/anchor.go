package control

import (
	"context"
	"log/slog"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/write/anchoring"
	"github.com/epochseal/epochseal/persistence"
)

// DefaultAnchorTimeout is how long a command waits for anchoring that makes no progress.
const DefaultAnchorTimeout = time.Minute

// AnchorConfig configures the actor that anchors all logs of a pipeline.
type AnchorConfig struct {
	Catalog archive.Catalog
	Ledger  ledger.Ledger
	// PublicKeys are trusted beside those in the archive, to tell our heads from strangers'.
	PublicKeys []string
	// State keeps the cursors. It may be stale, empty or nil, which costs only time.
	State  persistence.State
	Policy anchoring.Policy
	// OnAnchored, if set, hears of each head that this actor sees confirmed. It must not block.
	OnAnchored func(ledger.Anchor)
	// Clock and Logger may be nil.
	Clock  clockwork.Clock
	Logger *slog.Logger
}

// AnchorStatus is a view of the anchor actor.
type AnchorStatus = anchoring.Status

// Anchor is a running anchor actor. No trouble stops it: it reports the trouble in its
// status and keeps trying.
type Anchor interface {
	// Notify says that a head is durable. It never blocks. It is only a hint: the actor
	// reads heads from the archive, where it also finds those that it was not told of.
	Notify(format.Head)
	// Status returns a recent view of the actor.
	Status() AnchorStatus
	// Wait returns nil once all that is in the archive now is anchored. It gives up on a
	// problem that needs an operator, or after patience without progress, with an error that
	// advises the user. It calls progress, if set, with each new status.
	Wait(ctx context.Context, patience time.Duration, progress func(AnchorStatus)) error
	// Stop abandons the calls under way and stores the cursors. Once it has returned nil,
	// the actor sends nothing more. It may be called again.
	Stop(ctx context.Context) error
}

// AnchorOptions are the user's settings for anchoring. The zero value has the defaults.
type AnchorOptions struct {
	anchoring.Policy
	// Timeout is how long a command that waits for anchoring goes without progress.
	Timeout time.Duration
}
