package ledger

import (
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/messages"
)

// Sighting is a head with the item that carries it.
type Sighting struct {
	format.SignedHead
	Item Filed
	// Signers are the trusted keys that signed it. Scan sets them for the heads that count.
	Signers []trust.Key
}

// Confirmed reports whether a block holds the head.
func (s Sighting) Confirmed() bool { return s.Item.Confirmations > 0 }

// Anchor is a head in a transaction. Its JSON form is that of messages.Anchor.
type Anchor struct {
	Head format.SignedHead `json:"-"`
	messages.Anchor
}

// Anchor says where the head is on the given ledger.
func (s Sighting) Anchor(on Identity) Anchor {
	return Anchor{s.SignedHead, messages.Anchor{
		Ledger: on.Kind, TxID: s.Item.TxID, Block: s.Item.Block, BlockTime: time.Unix(s.Item.BlockTime, 0).UTC(), HeadSize: s.Size,
	}}
}

// Scan is a search of a ledger for one pipeline's heads. It holds the rule for which items
// count: heads of that pipeline that a trusted key signed. Any other item is a stranger.
type Scan struct {
	Reader      Reader
	Pipeline    string
	Keys        trust.Keys
	NewestFirst bool
	// Until, if set, sees every item first, and ends the scan by returning true.
	Until func(Filed) bool
	// Skip, if set, drops a head before its signature is checked, which is the costly step.
	Skip func(Sighting) bool
	// Stranger, if set, is called for each stranger. Its head is what the item claims, or zero.
	Stranger func(Sighting)
	// Register, if set, is called for each head of the register that a trusted key signed.
	Register func(RegisterSighting)
}

// Heads calls visit for each head that counts, confirmed or not.
func (s Scan) Heads(ctx context.Context, visit func(Sighting)) error {
	items := s.Reader.Items
	if s.NewestFirst {
		items = s.Reader.Newest
	}
	for item, err := range items(ctx, HeadKey(s.Pipeline)) {
		if err != nil || s.Until != nil && s.Until(item) {
			return err
		}
		note, rider := SplitRider(item.Text)
		head, _ := format.ParseHead(note) // What is not a head is of no pipeline.
		s.judge(Sighting{SignedHead: head, Item: item}, visit)
		if rider == "" || s.Register == nil {
			continue
		}
		if seen, ours := s.openRider(rider, item); ours {
			s.Register(seen)
		}
	}
	return nil
}

func (s Scan) judge(seen Sighting, visit func(Sighting)) {
	ours := seen.Log.Pipeline == s.Pipeline
	if ours && s.Skip != nil && s.Skip(seen) {
		return
	}
	if ours {
		seen.Signers, _ = s.Keys.Signers(seen.SignedHead) // With an error there are none.
		ours = len(seen.Signers) > 0
	}
	if ours {
		visit(seen)
	} else if s.Stranger != nil {
		s.Stranger(seen)
	}
}
