package ledger

import "github.com/epochseal/epochseal/internal/format"

// HeadsOf returns the Heads of confirmed anchors that the caller has read, in the ledger's order. They cannot be refreshed.
func HeadsOf(ledger Identity, anchors []Anchor) *Heads {
	h := &Heads{Ledger: ledger, logs: map[format.LogID][]Anchor{}}
	for _, anchor := range anchors {
		h.add(anchor)
	}
	return h
}
