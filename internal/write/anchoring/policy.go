// Package anchoring decides what the anchor actor does next. It does no I/O and reads no clock: a
// Plan returns tasks, and its caller passes in the time and each task's outcome.
package anchoring

import (
	"cmp"
	"time"

	"github.com/epochseal/epochseal/internal/ledger"
)

// Policy limits the load that anchoring puts on a chain. A zero field takes its default. A ledger
// without blocks has no rate limit, and confirms at once.
type Policy struct {
	// HeadsOnly turns checkpoint items off.
	HeadsOnly bool
	// Rate limits the transactions per second, and InFlight the concurrent calls to the ledger.
	Rate     float64
	InFlight int
	// Confirmations is the depth in blocks at which a transaction counts as anchored.
	Confirmations int64
}

// The defaults of Policy. The chain in the paper saturated at this rate and this many calls.
const (
	DefaultRate          = 2
	DefaultInFlight      = 8
	DefaultConfirmations = 1
)

const (
	// Publishing pauses when maxUnmined transactions wait for a block, or maxOpen are unconfirmed.
	maxUnmined = 128
	maxOpen    = 1024

	pollEvery    = 500 * time.Millisecond // for the oldest unconfirmed transactions
	pollAllEvery = 10 * time.Second       // for all unconfirmed transactions
	// scanEvery is the longest delay that a lost notification causes.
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
	return max(2*pollAllEvery, 3*limits.BlockTime)
}

// loadEntries is how many entries are read from the archive at a time.
func loadEntries(limits ledger.Limits) int64 { return int64(max(1024, limits.Items)) }

// MaxUnconfirmed limits how many entries past a log's cursor have their checkpoint items sent. So
// if an item is on the ledger, all items more than MaxUnconfirmed entries before it are confirmed.
// An actor without a cursor relies on this to find its place. Never lower the value: existing
// ledgers were written with it.
func MaxUnconfirmed(limits ledger.Limits) int64 { return 4 * loadEntries(limits) }
