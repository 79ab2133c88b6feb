// Package anchoring decides what the anchor actor does next. It has no I/O and no clock:
// a Plan hands out tasks, and is told the time and how each task ended.
package anchoring

import (
	"cmp"
	"time"

	"github.com/epochseal/epochseal/internal/ledger"
)

// Policy is how hard a chain may be pressed. A field that is 0 takes its default.
// A ledger without blocks has no rate limit, and confirms at once.
type Policy struct {
	// HeadsOnly turns checkpoint items off.
	HeadsOnly bool
	// Rate bounds the transactions a second, and InFlight the calls under way.
	Rate     float64
	InFlight int
	// Confirmations is the depth in blocks at which a transaction counts as anchored.
	Confirmations int64
}

// The defaults of Policy. The first two are where the paper's chain saturated.
const (
	DefaultRate          = 2
	DefaultInFlight      = 8
	DefaultConfirmations = 1
)

const (
	// Publishing pauses with this many transactions outside a block, or this many not yet deep enough.
	maxUnmined = 128
	maxOpen    = 1024

	pollEvery  = 500 * time.Millisecond // the oldest open transactions
	sweepEvery = 10 * time.Second       // all of them
	// scanEvery bounds what a lost notification costs.
	scanEvery    = 5 * time.Second
	connectEvery = 30 * time.Second
	saveEvery    = 5 * time.Second
)

func (p Policy) withDefaults() Policy {
	return Policy{p.HeadsOnly, cmp.Or(p.Rate, DefaultRate), cmp.Or(p.InFlight, DefaultInFlight), cmp.Or(p.Confirmations, DefaultConfirmations)}
}

// Depth returns the confirmations that a transaction needs on a ledger.
func (p Policy) Depth(limits ledger.Limits) int64 {
	if limits.BlockTime == 0 {
		return 1
	}
	return p.withDefaults().Confirmations
}

// stallAfter is how long a transaction may wait for a block before the chain counts as stalled.
func stallAfter(limits ledger.Limits) time.Duration {
	return max(2*sweepEvery, 3*limits.BlockTime)
}

// loadEntries is how many entries are read from the archive at a time.
func loadEntries(limits ledger.Limits) int64 { return int64(max(1024, limits.Items)) }

// Lead bounds how far past a log's cursor its checkpoint items are sent. So all items more
// than Lead before one that is on the ledger are confirmed, which lets an actor without a
// cursor find its place. Lowering it would break that for ledgers already written.
func Lead(limits ledger.Limits) int64 { return 4 * loadEntries(limits) }
