// Package ledger defines the append-only stream of items on which logs are anchored, the items that
// epochseal writes to it, and how heads are found there. Each kind of ledger is a sub-package.
package ledger

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/messages"
)

// Item is a text filed under keys. Anyone who may write to the ledger can file anything
// under any key, so an item is authentic only if a signed log holds it.
type Item struct {
	Keys []string
	Text string
}

// Filed is an item as a ledger holds it.
type Filed struct {
	Item
	TxID      string
	Publisher string
	// Confirmations is 0 until a block holds the transaction. Block and BlockTime, in Unix
	// seconds, describe that block.
	Confirmations int64
	Block         int64
	BlockTime     int64
}

// Identity tells ledgers apart.
type Identity struct {
	Kind string `json:"kind"` // Local or MultiChain
	ID   string `json:"id"`   // a chain's genesis hash; empty for a local ledger not yet created
	Name string `json:"name"`
}

// Same reports whether both name one ledger.
func (i Identity) Same(other Identity) bool { return i.Kind == other.Kind && i.ID == other.ID }

// String names the ledger in a message.
func (i Identity) String() string {
	if i.Kind == Local {
		return "the local ledger"
	}
	return "MultiChain chain " + text.Safe(i.Name) + " (genesis " + text.Safe(i.ID[:min(len(i.ID), 16)]) + ")"
}

// Tip is the newest block that a reader can see.
type Tip struct {
	messages.Tip
	// Lag says why the ledger may have later blocks, or is empty if nothing suggests that.
	Lag string
	// Items counts, on MultiChain, the stream's items in blocks up to this one, and perhaps some in later blocks.
	Items int64
}

// Limits is what a writer must know to suit its transactions to a ledger.
type Limits struct {
	// Items and Bytes bound one transaction, in items and in the bytes of their keys and texts.
	Items, Bytes int
	// BlockTime is the usual wait for a block. It is 0 for a ledger without blocks, where
	// a transaction is final once Publish returns.
	BlockTime time.Duration
}

// ErrBusy means that the ledger refused a call without acting on it. Try again later.
var ErrBusy = errors.New("the ledger is overloaded")

// The kinds of ledger.
const (
	Local      = format.LocalLedger
	MultiChain = format.MultiChainLedger
)

// LocalNotice is what every command that relies on the local ledger tells its user.
const LocalNotice = "the local ledger is a file that the operator can rewrite, so it gives no independent trust; for that, use witnesses (--policy), timestamps (--tsa), an auditor who cosigns, or MultiChain (--ledger)"

// Reader is the part of a ledger that auditors need. It is safe for concurrent use.
type Reader interface {
	// Identity reaches the ledger and checks that its items can be read. If it was reached
	// but they cannot be, the identity comes with the error.
	Identity(ctx context.Context) (Identity, error)
	// Tip returns the newest block. Items that are read afterwards reach at least that far.
	Tip(ctx context.Context) (Tip, error)
	// Items yields the items filed under key, or all items if key is empty, oldest first
	// and a page at a time. An error ends the sequence.
	Items(ctx context.Context, key string) iter.Seq2[Filed, error]
	// Newest is like Items, but starts with the newest item.
	Newest(ctx context.Context, key string) iter.Seq2[Filed, error]
	// Spaced returns runs of items under key that start 512, 1,024, 2,048 and so on before the end, down to the oldest.
	// A ledger that cannot count its items returns none.
	Spaced(ctx context.Context, key string) ([][]Filed, error)

	// Transaction returns the items of one transaction, or none if it is unknown.
	Transaction(ctx context.Context, txID string) ([]Filed, error)
}

// Ledger is a Reader that can be written to.
type Ledger interface {
	Reader
	// Prepare makes the ledger ready for Publish, or says which permission is missing.
	Prepare(ctx context.Context) error
	// Limits is valid once Prepare has succeeded.
	Limits() Limits
	// Publish files items in one transaction. After an error other than ErrBusy they may
	// have been filed or not.
	Publish(ctx context.Context, items []Item) (txID string, err error)
}
