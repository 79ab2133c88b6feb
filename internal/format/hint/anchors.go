package hint

import (
	"crypto/sha256"
	"fmt"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/format/trust"
)

const anchorsTitle = "epochseal ledger hint 1"

// StretchItems is the least number of a ledger's items that one hint adds to those before it.
const StretchItems = 256

// AnchorsName names the nth hint, from 0, for the ledger with the given id.
func AnchorsName(pipeline, ledger string, n int64) string {
	return fmt.Sprintf("%s/ledgers/%x/%012d.hint", Folder(pipeline), sha256.Sum256([]byte(ledger)), n)
}

// Anchors is the hint for a stretch of the confirmed items under a pipeline's key for heads.
type Anchors struct {
	Pipeline string `json:"pipeline"`
	Number   int64  `json:"number"`
	// Series is the number of the hint whose stretch starts with the ledger's first item.
	Series int64 `json:"series"`
	// Items counts the items up to the stretch's end, which is the end of transaction LastTx in block LastBlock.
	Items     int64  `json:"items"`
	LastTx    string `json:"lastTx"`
	LastBlock int64  `json:"lastBlock"`
	// Rising has the stretch's heads that have more entries than all of their log before them, in the ledger's order.
	Rising []Place `json:"rising"`
	// Greatest has each log's greatest head up to the stretch's end.
	Greatest []Place `json:"greatest"`
}

// Place says which transaction holds a head.
type Place struct {
	Origin  string `json:"origin"`
	Size    int64  `json:"size"`
	Settled int64  `json:"settled"`
	TxID    string `json:"txId"`
}

// Sign returns the bytes to store.
func (a *Anchors) Sign(signer note.Signer) ([]byte, error) { return sign(anchorsTitle, a, signer) }

// OpenAnchors reads a hint that one of keys must have signed.
func OpenAnchors(data []byte, keys trust.Keys) (*Anchors, error) {
	a := new(Anchors)
	_, err := open(data, anchorsTitle, keys, a)
	return a, err
}
