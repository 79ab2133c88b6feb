package anchoring

import (
	"errors"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Task is I/O that a Plan asks for. Whoever does it fills in the fields after the blank
// line, and passes it to Finish. It makes at most one call to the ledger at a time.
type Task interface{ kind() kind }

type kind int

// In the order in which their problems are worth reporting.
const (
	connecting kind = iota
	publishing
	looking
	polling
	scanning
	loading
	saving
	kinds
)

// ErrChanged ends a Plan: the ledger is another one, or has lost what it had confirmed.
var ErrChanged = errors.New("the ledger no longer holds what it had confirmed")

// Witness is what shows that the ledger is still the same. A task that finds otherwise
// fails with ErrChanged.
type Witness struct {
	Ledger ledger.Identity
	TxID   string // the transaction confirmed last, if any
}

// Connect prepares the ledger. The first time, when Witness is nil, it also finds out how
// far each log is anchored, and fails if the archive is behind the ledger.
type Connect struct {
	Witness *Witness

	Ledger  ledger.Identity
	Limits  ledger.Limits
	Cursors []Cursor
	// Pending holds heads that are on the ledger but not yet confirmed.
	Pending []ledger.Anchor
}

// Cursor is how far a log is confirmed on one ledger.
type Cursor struct {
	Log  format.LogID
	Head *ledger.Anchor // nil if none is
	// Filed is the index below which every checkpoint item is confirmed, the last in FiledTx.
	Filed   int64
	FiledTx string
}

// Tip is the newest head of a log in the archive.
type Tip struct {
	Head     format.SignedHead
	Segments int64
}

// Scan reads the tips of logs, given how many segments each is known to have.
// With All it also looks for other logs.
type Scan struct {
	Known  map[format.LogID]int64
	All    bool
	ticket int64

	Tips []Tip
}

// Load turns the entries from From to at most To into batches. With Locate it first moves
// From up to where the ledger shows that items may be missing. Items below Doubt may be on
// the ledger already, and are looked up.
type Load struct {
	Tip
	Limits   ledger.Limits
	Locate   bool
	From, To int64
	Doubt    int64

	Batches []Batch
}

// Batch is the checkpoint items of the entries from the end of the batch before up to End.
// One without items needs no transaction.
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

// Look searches for a transaction whose Publish had an unknown outcome.
type Look struct {
	Items []ledger.Item
	tx    *transaction

	TxID string // empty if it is not there
}

// Poll reads the state of transactions, oldest first. Unless Sweep is set it stops after
// the first that is still waiting. If any has Depth, it checks the Witness.
type Poll struct {
	TxIDs   []string
	Sweep   bool
	Depth   int64
	Witness Witness
	txs     []*transaction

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
func (*Look) kind() kind    { return looking }
func (*Poll) kind() kind    { return polling }
func (*Save) kind() kind    { return saving }
