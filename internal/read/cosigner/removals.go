package cosigner

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/verify"
)

// Once an entry is erased, only the erasure says which station and window it was of. An operator could name another,
// and so take an excursion out of the index with no slot marked as removed. The auditor therefore keeps, for each log, one
// hash over what it has seen of the entries that can be erased, and holds each erasure to that.

// checkRemovals checks the removals since the last cosignature, and returns the hashes to keep with the next.
func (c *Cosigner) checkRemovals(ctx context.Context, v view) (map[string]format.HexHash, error) {
	removals, hashes, unread := c.checker.Removals(), map[string]format.HexHash{}, map[int64]bool{}
	for _, target := range v.logs() {
		id := target.ID()
		cosigned, hash := v.cosigned.Of(id), c.memory.Entries[id.Origin()]
		if removals.LastErasure(id) >= c.memory.lastHead().Size && cosigned.Size > 0 {
			now, err := c.hashEntries(ctx, removals, format.HexHash{}, register.EmptyLog(id), cosigned, map[int64]bool{})
			if err != nil {
				return nil, err
			}
			if now != hash {
				return nil, finding.Newf(finding.Invalid, id, "an erasure names entries as something else than this auditor has seen them to be").Classified()
			}
		}
		var err error
		if hashes[id.Origin()], err = c.hashEntries(ctx, removals, hash, cosigned, target, unread); err != nil {
			return nil, err
		}
	}
	for _, removal := range slices.Sorted(maps.Keys(unread)) {
		if !slices.Contains(c.AcceptRemovals, removal) {
			return nil, fault.Haltf("%w: entry %[2]d of the register removes data that this auditor has not cosigned, and can no longer check; to take the operator's word for it, give %[3]s %[2]d",
				ErrNotYet, removal, fault.Flag("accept-removal"))
		}
	}
	return hashes, nil
}

// hashEntries extends hash by a log's entries from one state to a later one. It adds the removals that take any of them to met.
func (c *Cosigner) hashEntries(ctx context.Context, removals *register.Removals, hash format.HexHash, state, target register.LogState, met map[int64]bool) (format.HexHash, error) {
	log := c.Catalog.Log(target.ID())
	for state.Size < target.Size {
		s, err := log.Segment(ctx, state.Segments)
		if err != nil {
			return hash, log.ExplainLoss(err)
		}
		if !state.Continues(s) {
			break
		}
		if err := removals.MarkAll(s); err != nil {
			return hash, err
		}
		state = state.After(s)
		for i := range s.Entries {
			e := &s.Entries[i]
			known, erasable := register.ErasedOf(e)
			if e.Erased() {
				known, erasable = removals.Erased(log.ID, e.Index)
			}
			if erasable {
				hash = sha256.Sum256(append(hash[:], known.Facts()...))
			}
			if e.Payload.Removal != 0 {
				met[e.Payload.Removal] = true
			}
		}
	}
	if state.Size != target.Size || state.Root != target.Root {
		return hash, fault.Evidencef("the segments of log %s do not lead to its head of size %d", log.ID, target.Size)
	}
	return hash, nil
}

// removedMeanwhile reports whether the register has gained a removal since it had the given ones.
func (c *Cosigner) removedMeanwhile(ctx context.Context, known *register.Removals) bool {
	return c.checker.WithRegister(func(r *verify.Register) error { return r.Read(ctx) }) == nil && c.checker.Removals() != known
}
