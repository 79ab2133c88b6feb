package receipt

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Proven is what a receipt that holds has shown.
type Proven struct {
	Head       format.SignedHead
	Checkpoint format.Entry
	Time       time.Time // of the record
}

// Check checks r offline. A receipt that does not hold gives an error of class fault.Evidence.
func Check(r *Receipt, keys note.Verifiers) (Proven, error) {
	head, err := format.OpenHead(r.Head, keys)
	if errors.Is(err, format.ErrUnknownKey) {
		return Proven{}, fault.Evidencef("wrong key: %w", err)
	}
	if err != nil {
		return Proven{}, fault.Evidencef("altered: %w", err)
	}
	if r.Profile.Index != 0 || !r.Profile.In(head.Size, head.Root) {
		return Proven{}, fault.Evidencef("altered: the profile is not entry 0 of the signed log")
	}
	if !r.Checkpoint.In(head.Size, head.Root) {
		return Proven{}, fault.Evidencef("altered: the checkpoint is not entry %d of the signed log", r.Checkpoint.Index)
	}
	p, err := readProfile(r.Profile.Text, head.Log)
	if err != nil {
		return Proven{}, err
	}
	entry, err := readCheckpoint(r.Checkpoint, head.Log, &p)
	if err != nil {
		return Proven{}, err
	}
	at, err := checkRecord(r.Record, entry.Window, p)
	if err != nil {
		return Proven{}, err
	}
	return Proven{head, entry, at}, nil
}

func readProfile(text string, log format.LogID) (profile.Profile, error) {
	entry, err := format.ParseEntry([]byte(text))
	p := entry.Profile
	switch {
	case err != nil || p == nil:
		return profile.Profile{}, fault.Evidencef("invalid: entry 0 of the signed log is not a profile")
	case p.Version != format.Version:
		return profile.Profile{}, fault.Haltf("not checked: the log is of version %d: %w", p.Version, format.ErrVersion)
	case format.LogID{Pipeline: p.Pipeline, Topic: p.Topic, Partition: p.Partition} != log:
		return profile.Profile{}, fault.Evidencef("invalid: entry 0 names another log than the head does")
	}
	return p.Profile, nil
}

func readCheckpoint(leaf Leaf, log format.LogID, p *profile.Profile) (format.Entry, error) {
	entry, err := format.ParseEntry([]byte(leaf.Text))
	w := entry.Window
	switch {
	case err != nil || w == nil:
		return entry, fault.Evidencef("invalid: entry %d of the signed log is not a checkpoint", leaf.Index)
	case w.Topic != log.Topic || w.Partition != log.Partition:
		return entry, fault.Evidencef("invalid: the checkpoint names another log than the head does")
	case p.WindowStart(w.Start) != w.Start || p.WindowEnd(w.Start) != w.End:
		return entry, fault.Evidencef("invalid: the checkpoint's bounds are not those of a window of the profile")
	}
	entry.Index = leaf.Index
	return entry, nil
}

func checkRecord(leaf Leaf, w *format.Window, p profile.Profile) (time.Time, error) {
	if !leaf.In(w.Records, w.Root) {
		return time.Time{}, fault.Evidencef("altered: the record is not under the checkpoint's root")
	}
	checker, err := canon.NewChecker(p)
	if err != nil {
		return time.Time{}, err
	}
	fields, err := checker.Check([]byte(leaf.Text))
	if err != nil {
		return time.Time{}, fault.Evidencef("invalid: %w", err)
	}
	if string(fields.Station) != w.Station || p.WindowStart(fields.Time.Millis()) != w.Start {
		return time.Time{}, fault.Evidencef("invalid: the record does not belong to the checkpoint's window")
	}
	return fields.Time.Time(), nil
}

// The ways in which a ledger can contradict a head.
var (
	ErrNoTransaction = errors.New("the ledger has no such transaction that holds the head")
	ErrForked        = errors.New("the log is forked")
)

// FindAnchor returns where a block of the ledger holds head, or nil if none does yet.
// It is an error of class fault.Evidence if claimed, which may be nil, names a transaction
// that does not hold head, or if keys signed another root for a log of that size.
func FindAnchor(ctx context.Context, reader ledger.Reader, head format.SignedHead, claimed *ledger.Anchor, keys note.Verifiers) (*ledger.Anchor, error) {
	identity, err := reader.Identity(ctx)
	if err != nil {
		return nil, err
	}
	if claimed != nil {
		items, err := reader.Transaction(ctx, claimed.TxID)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(items, func(item ledger.Filed) bool { return item.Equal(ledger.HeadItem(head)) }) {
			return nil, fault.Evidencef("transaction %.80q is missing: %w", claimed.TxID, ErrNoTransaction)
		}
	}
	var found *ledger.Anchor
	for item, err := range reader.Items(ctx, ledger.HeadKey(head.Log.Pipeline)) {
		if err != nil {
			return nil, err
		}
		if other, err := format.ParseHead(item.Text); err != nil || other.Log != head.Log || other.Size != head.Size {
			continue
		}
		other, err := format.OpenHead(item.Text, keys)
		switch {
		case err != nil:
		case other.Root != head.Root:
			return nil, fault.Evidencef("%w: transaction %s holds a signed head of the same size with another root", ErrForked, item.TxID)
		case found == nil && item.Confirmations > 0:
			found = &ledger.Anchor{Head: other, Ledger: identity.Kind, TxID: item.TxID, Block: item.Block, BlockTime: time.Unix(item.BlockTime, 0).UTC(), HeadSize: other.Size}
		}
	}
	return found, nil
}
