package registrar

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/archive/forest"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
)

// decide calls try with the newest history and its decisions, until no other writer overtakes it. The
// signer must hold the register's key.
func (r *Registrar) decide(ctx context.Context, signer register.Signer, try func(register.History, *register.Decisions) error) error {
	if err := r.deciding.take(ctx); err != nil {
		return err
	}
	defer r.deciding.release()
	return r.race(ctx, func(h register.History) error {
		if h.Newest == nil || h.Key() != signer.Key {
			return fault.Usagef("%w: it is not signed with this process's key", ErrNeedsKey)
		}
		if err := r.Catalog.Register().ReadDecisions(ctx, h.Newest, &r.decisions); err != nil {
			r.decisions = register.Decisions{}
			return err
		}
		return try(h, &r.decisions)
	})
}

// Index has the next summary, and all after it, index the fields that choose makes of those that are indexed
// now. If they are the same, it does nothing unless anew is set. It returns the choice.
func (r *Registrar) Index(ctx context.Context, signer register.Signer, choose func(register.Index) register.Index, anew bool) (chosen register.Index, _ error) {
	var secret format.HexHash
	err := r.decide(ctx, signer, func(h register.History, d *register.Decisions) (err error) {
		chosen = choose(d.Index)
		if slices.Equal(chosen.Fields, d.Index.Fields) && slices.Equal(chosen.ZK, d.Index.ZK) && (!anew || len(chosen.Fields) == 0) {
			return nil
		}
		if _, err := index.NewReader(h.Start().Profile, chosen.Fields, nil); err != nil {
			return err
		}
		if len(chosen.Fields) > 0 && secret == (format.HexHash{}) {
			if secret, err = forest.NewSecret(ctx, r.Catalog); err != nil {
				return err
			}
		}
		chosen.SecretHash = secret
		return r.append(ctx, h, register.Entry{Index: new(chosen)}, h.Logs(), register.Lists{}, signer)
	})
	return chosen, err
}

// Correct appends c for those of the records on which it has an effect, in as many entries as that takes. It
// returns the new entries, which are none if it is called again.
func (r *Registrar) Correct(ctx context.Context, signer register.Signer, c register.Correction, records register.Records) (entries []int64, _ error) {
	if err := register.CheckWords(c.Reason, c.By); err != nil {
		return nil, err
	}
	records = slices.CompactFunc(slices.SortedFunc(slices.Values(records), index.RecordID.Compare), func(a, b index.RecordID) bool { return a.Compare(b) == 0 })
	for share := range slices.Chunk(records, register.MaxCorrected) {
		err := r.decide(ctx, signer, func(h register.History, d *register.Decisions) error {
			affected := d.Affected(c, share)
			if len(affected) == 0 {
				return nil
			}
			err := r.append(ctx, h, register.Entry{Correction: &c}, h.Logs(), register.Lists{Records: affected}, signer)
			if err == nil {
				entries = append(entries, h.Size())
			}
			return err
		})
		if err != nil {
			return entries, err
		}
	}
	return entries, nil
}

// Remove appends the removal that choose makes of the newest entry's logs and the removals so far, unless choose
// returns nil. It reports the new entry's place, or 0. The caller deletes the removal's marker once the data is gone.
func (r *Registrar) Remove(ctx context.Context, signer register.Signer, choose func(register.Logs, *register.Removals) (*register.Removal, *register.Removed, error)) (entry int64, _ error) {
	err := r.decide(ctx, signer, func(h register.History, d *register.Decisions) error {
		removal, removed, err := choose(h.Logs(), d.Removals())
		if err != nil || removal == nil {
			return err
		}
		if err := r.Catalog.Register().CreateMarker(ctx, h.Size()); err != nil {
			return err
		}
		if err = r.append(ctx, h, register.Entry{Removal: removal}, h.Logs(), register.Lists{Removed: removed}, signer); err == nil {
			entry = h.Size()
		}
		return err
	})
	return entry, err
}

// index returns the index for a summary of logs that follows h, or nil if no field is indexed.
func (r *Registrar) index(ctx context.Context, h register.History, d *register.Decisions, logs register.Logs) (*register.IndexRoot, error) {
	if len(d.Index.Fields) == 0 {
		return nil, nil
	}
	last := h.Newest
	for last.Entry.Summary == nil && last.Index() > d.IndexedAnew() {
		var err error
		if last, err = r.Catalog.Register().Under(ctx, last.Head.Head, last.Index()-1); err != nil {
			return nil, err
		}
	}
	root, err := forest.Compute(ctx, r.Catalog, r.Catalog.Archive, h.Start().Profile, d, forest.StateOf(last), logs)
	if fault.Permanent(err) {
		err = fault.Errorf("no summary can be written, since the index cannot be brought up to date: %w%s", err, fault.CommandOnly("; `epochseal index --stop` goes on without an index"))
	}
	return &root, err
}
