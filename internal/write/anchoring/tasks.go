package anchoring

import (
	"errors"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Task is I/O that a Plan asks for. In each task's struct, the fields after the blank line are
// results: the worker fills them in before the task is passed to Finish. A task makes at most one
// call to the ledger at a time.
type Task interface{ kind() kind }

type kind int

// The kinds of task. Status reports the problem of the first kind that has one.
const (
	connecting kind = iota
	publishing
	lookingUp
	polling
	scanning
	loading
	saving
	kinds
)

// ErrChanged means that the ledger was replaced, or lost a confirmed transaction. The caller must
// start a new Plan.
var ErrChanged = errors.New("the ledger no longer holds what it had confirmed")

// LastConfirmed identifies a ledger and the last transaction confirmed on it. A task that finds
// another ledger, or misses that transaction, fails with ErrChanged.
type LastConfirmed struct {
	Ledger ledger.Identity
	TxID   string // empty if none is confirmed yet
}

// Connect prepares the ledger, and checks it against LastConfirmed. The first time, LastConfirmed
// is zero. Connect then finds how far each log is anchored, and fails if the archive is behind.
type Connect struct {
	LastConfirmed LastConfirmed

	Ledger  ledger.Identity
	Limits  ledger.Limits
	Cursors []Cursor
	// Pending holds heads that are on the ledger but not yet confirmed.
	Pending []ledger.Anchor
}

// Cursor is how far a log is confirmed on one ledger.
type Cursor struct {
	Log  format.LogID
	Head *ledger.Anchor // the newest confirmed head, or nil
	// All checkpoint items below the index Filed are confirmed. The transaction FiledTx holds the last.
	Filed   int64
	FiledTx string
}

// Tip is the newest head of a log in the archive. The register counts as a log without checkpoints.
type Tip struct {
	Head     format.SignedHead
	Segments int64
	// Riders are set only for the register. The last anchors Head, and the others anchor handovers before it.
	Riders []Rider
}

// Rider is the item that anchors the register's head of the given size.
type Rider struct {
	Size int64
	Item ledger.Item
}

// Scan reads the tips of the logs in Known, which maps each to its known number of segments. With
// All, it also looks for other logs.
type Scan struct {
	Known  map[format.LogID]int64
	All    bool
	ticket int64

	Tips []Tip
	// Refused says why the tip of some log is left out. The other logs are anchored all the same.
	Refused error
}

// Load turns the entries in [From, To), or the first part of them, into batches. Items below the
// index MaybePublishedBelow are looked up on the ledger, so that they are not sent twice. With
// Locate, Load first searches the ledger to set that index, and skips what must be confirmed.
type Load struct {
	Tip
	Limits              ledger.Limits
	Locate              bool
	From, To            int64
	MaybePublishedBelow int64

	Batches []Batch
}

// Batch holds the checkpoint items of the entries from the previous batch's End up to its own. A
// batch without items needs no transaction.
type Batch struct {
	End   int64
	Items []ledger.Item
	// TxID is set if a transaction holds the items already.
	TxID string
}

// Publish sends one transaction.
type Publish struct {
	Items []ledger.Item
	tx    *transaction

	TxID string
}

// Lookup searches for a transaction whose Publish had an unknown outcome.
type Lookup struct {
	Items []ledger.Item
	tx    *transaction

	TxID string // empty if the ledger does not have the transaction
}

// Poll reads the confirmations of transactions, oldest first. Unless All is set, it stops at the
// first with fewer than Depth. If any has reached Depth or vanished, it checks LastConfirmed.
type Poll struct {
	TxIDs         []string
	All           bool
	Depth         int64
	LastConfirmed LastConfirmed
	txs           []*transaction

	// Found has one item of each transaction that was read, or nil if it has vanished.
	Found []*ledger.Filed
}

// Save stores cursors.
type Save struct {
	Ledger  ledger.Identity
	Cursors []Cursor
}

func (*Connect) kind() kind { return connecting }
func (*Scan) kind() kind    { return scanning }
func (*Load) kind() kind    { return loading }
func (*Publish) kind() kind { return publishing }
func (*Lookup) kind() kind  { return lookingUp }
func (*Poll) kind() kind    { return polling }
func (*Save) kind() kind    { return saving }
