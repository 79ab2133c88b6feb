package ledger

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// A verifier that knows nothing of registers calls any item a stranger unless it is a head or a
// checkpoint. So a register's head rides on a copy of a partition's head, as a last line that such a
// verifier takes for the signature of an unknown key.
const riderPrefix = "— epochseal-register "

// RegisterItem returns the item that anchors tip. Carrier is any head of the same pipeline.
func RegisterItem(carrier format.SignedHead, tip *register.Tip) Item {
	item := HeadItem(carrier)
	item.Text += riderPrefix + base64.StdEncoding.EncodeToString(format.Canonical(tip.StoredTip())) + "\n"
	return item
}

// SplitRider returns the note in the text of a head's item, and the line that rides on it, if any.
func SplitRider(item string) (note, rider string) {
	if i := strings.LastIndex(item, "\n"+riderPrefix); i >= 0 {
		return item[:i+1], item[i+1+len(riderPrefix):]
	}
	return item, ""
}

// RegisterSighting is a register's head with the item that carries it.
type RegisterSighting struct {
	register.Tip
	// Signers are the trusted keys that signed it, retired or not.
	Signers []trust.Key
	Item    Filed
}

// Sighting returns the head as that of a log with the register's id.
func (s RegisterSighting) Sighting() Sighting {
	return Sighting{RegisterHead(&s.Tip), s.Item, s.Signers}
}

// signedByCurrent reports whether a key that is not retired signed the head.
func (s RegisterSighting) signedByCurrent(keys trust.Keys) bool {
	return slices.ContainsFunc(s.Signers, func(key trust.Key) bool { return !keys.Retired(key) })
}

// Outgoing returns the trusted keys that the head retires, if it ends in a handover that they signed.
func (s RegisterSighting) Outgoing() []trust.Key {
	if handover := s.Entry.Handover; handover != nil {
		next, _ := trust.ParseKey(handover.Key) // The entry was checked when it was read.
		return slices.DeleteFunc(slices.Clone(s.Signers), func(key trust.Key) bool { return key == next })
	}
	return nil
}

// RegisterHead returns a register's head as that of a log with the register's id.
func RegisterHead(tip *register.Tip) format.SignedHead {
	return format.SignedHead{Head: format.Head{Log: register.ID(tip.Entry.Pipeline), Size: tip.Head.Size, Root: tip.Head.Root}, Note: tip.Head.Note}
}

// openRider returns the register's head in a rider, if it is of the scan's pipeline and a trusted key signed it.
// The entry, and not the carrier, says whose it is: one key may sign for several pipelines.
func (s Scan) openRider(rider string, item Filed) (seen RegisterSighting, ours bool) {
	var stored register.StoredTip
	data, err := base64.StdEncoding.DecodeString(rider)
	if err != nil || json.Unmarshal(data, &stored) != nil {
		return seen, false
	}
	if seen.Tip, err = stored.Open(); err != nil || seen.Entry.Pipeline != s.Pipeline {
		return seen, false
	}
	seen.Item = item
	seen.Signers, err = s.Keys.NoteSigners(seen.Head.Note, seen.Head.Text())
	return seen, err == nil
}

// checkRegisterHead is CheckHead for a head of the register.
func checkRegisterHead(ctx context.Context, r archive.Register, head format.Head) error {
	size, err := r.Size(ctx, 0)
	if err != nil {
		return err
	}
	if size < head.Size {
		return fault.Evidencef("the archive is behind the ledger: its register has %s, but %d are anchored; writing on would fork it for good; restore the newest copy of the archive, or %s",
			text.Count(size, "entry"), head.Size, archive.StartAnew)
	}
	s, err := r.Segment(ctx, head.Size-1)
	if err == nil && s.Head.Root != head.Root {
		return fault.Evidencef("the archive has forked from the ledger: the first %s of its register are not those that are anchored; restore the archive that was anchored, or %s",
			text.Count(head.Size, "entry"), archive.StartAnew)
	}
	return err
}
