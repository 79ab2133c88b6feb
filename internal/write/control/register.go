package control

import (
	"context"
	"log/slog"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/write/attesting"
)

// DefaultSummaryEvery is the least time between the summaries of a running service.
const DefaultSummaryEvery = 10 * time.Minute

// RegisterConfig configures the actors that follow a pipeline's register.
type RegisterConfig struct {
	Pipeline  string
	Attesters *attesting.Set
	// Summarize, if set, is called every SummarizeEvery, and again after it has failed.
	Summarize      func(context.Context) error
	SummarizeEvery time.Duration
	// Hint, if set, is called in the same way, to write the hints that are due.
	Hint      func(context.Context) error
	HintEvery time.Duration
	Clock     clockwork.Clock
	Logger    *slog.Logger
}

// Register is the running actors of a register: one for each attester, and one that writes summaries.
// They report failures in the attesters' statuses and keep retrying.
type Register interface {
	// Notify reports a new entry, and never blocks. It is only a hint.
	Notify()
	// Wait returns nil once the attesters that are needed have attested the head of the given size, or a later
	// one. It fails on a problem that needs an operator, or after timeout. Its error tells the user what to do.
	Wait(ctx context.Context, size int64, timeout time.Duration) error
	// Stop abandons the calls under way.
	Stop()
}
