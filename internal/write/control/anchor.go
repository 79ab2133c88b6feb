package control

import (
	"context"
	"log/slog"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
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
	// Keys are trusted in addition to the archive's keys, to recognize our heads on the ledger.
	Keys trust.Keys
	// CheckHead, if set, returns an error for a head in the archive that must not be published.
	CheckHead func(format.SignedHead) error
	// Register, if set, returns the register as far as it may be published.
	Register func(context.Context) (register.History, error)
	// Recent, if set, has segments that need not be read from the archive.
	Recent *archive.Recent
	// State stores the cursors. It may be stale, empty or nil, which only makes the start slower.
	State  persistence.State
	Policy anchoring.Policy
	// OnAnchored, if set, is called for each head that this actor sees confirmed. It must not block.
	OnAnchored func(ledger.Anchor)
	// Clock and Logger may be nil.
	Clock  clockwork.Clock
	Logger *slog.Logger
}

// AnchorStatus is a view of the anchor actor.
type AnchorStatus = anchoring.Status

// Anchor is a running anchor actor. It reports failures in its status and keeps retrying.
type Anchor interface {
	// Notify reports a durable head, and never blocks. It is only a hint: the actor reads heads from
	// the archive, and also scans the archive for heads that it was not told about.
	Notify(format.Head)
	// Status returns a recent view of the actor.
	Status() AnchorStatus
	// Wait returns nil once everything now in the archive is anchored. It fails on a problem that needs
	// an operator, or after timeout without progress. Its error tells the user what to do. It calls
	// progress, if set, with each new status.
	Wait(ctx context.Context, timeout time.Duration, progress func(AnchorStatus)) error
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
