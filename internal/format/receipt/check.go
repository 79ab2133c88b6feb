package receipt

import (
	"errors"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/messages"
)

// Proven is what a receipt that holds has shown.
type Proven struct {
	Head       format.SignedHead
	Profile    profile.Profile
	Checkpoint format.Entry
	Time       time.Time // of the record
	// Register is nil unless the receipt is attested.
	Register *attestation.Shown
}

// RotationAdvice is for a receipt or bundle that is not attested, and whose head no trusted key signed.
var RotationAdvice = fault.Wording{
	Command: "if the key was rotated, ask for a proof that was made with --attested, or name the archive with --archive",
	Library: "if the key was rotated, ask for an attested proof",
}

// Check checks r offline. A receipt that does not hold gives an error of class fault.Evidence.
func Check(r *Receipt, keys trust.Keys) (Proven, error) {
	head, err := format.ParseHead(r.Head)
	var shown *attestation.Shown
	if err == nil && r.Register != nil {
		if shown, err = checkRegister(r, head.Head, keys); err != nil {
			f, _ := finding.FromError(head.Log, err)
			return Proven{}, f.Classified()
		}
		keys = shown.Keys
	}
	if err == nil {
		_, err = keys.Signers(head)
	}
	if errors.Is(err, trust.ErrUnknownKey) && shown == nil {
		return Proven{}, fault.Evidencef("wrong key: %w; %s", err, RotationAdvice)
	}
	if errors.Is(err, trust.ErrUnknownKey) || errors.Is(err, trust.ErrRetiredKey) {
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
	first, err := readEntry(r.Profile, format.KindProfile, head.Log, nil)
	if err != nil {
		return Proven{}, err
	}
	entry, err := readEntry(r.Checkpoint, format.KindWindow, head.Log, &first.Profile.Profile)
	if err != nil {
		return Proven{}, err
	}
	at, err := checkRecord(r.Record, entry.Window, first.Profile.Profile)
	if err != nil {
		return Proven{}, err
	}
	if err := CheckAnchor(r.Anchor, head.Head); err != nil {
		return Proven{}, fault.Evidencef("altered: %w", err)
	}
	return Proven{head, first.Profile.Profile, entry, at, shown}, nil
}

// checkRegister checks r's excerpt of the register, and that its summary covers the checkpoint.
func checkRegister(r *Receipt, head format.Head, pinned trust.Keys) (*attestation.Shown, error) {
	shown, err := r.Register.Check(head.Log.Pipeline, pinned)
	if err != nil {
		return nil, err
	}
	covered, err := shown.Covered(head, r.Links)
	if err == nil && r.Checkpoint.Index >= covered {
		err = finding.Newf(finding.Altered, head.Log, "the checkpoint is newer than the register's summary")
	}
	return shown, err
}

// CheckAnchor checks what needs no ledger: that anchor, which may be nil, could be that of head.
func CheckAnchor(anchor *messages.Anchor, head format.Head) error {
	switch {
	case anchor == nil:
	case anchor.Ledger != format.LocalLedger && anchor.Ledger != format.MultiChainLedger, anchor.Block < 0, anchor.Block > format.MaxNumber:
		return errors.New("the anchor is malformed")
	case anchor.HeadSize != head.Size:
		return errors.New("the anchor is that of another head")
	}
	return nil
}

// readEntry parses a leaf of the log, which must be an entry of the given kind that keeps the rules.
func readEntry(leaf Leaf, kind format.Kind, log format.LogID, p *profile.Profile) (format.Entry, error) {
	entry, err := format.ParseEntry([]byte(leaf.Text))
	if err != nil || entry.Kind != kind {
		noun := map[format.Kind]string{format.KindProfile: "profile", format.KindWindow: "checkpoint"}[kind]
		return entry, fault.Evidencef("invalid: entry %d of the signed log is not a %s", leaf.Index, noun)
	}
	entry.Index = leaf.Index
	if f, broken := errors.AsType[finding.Finding](rules.Entry(log, p, &entry)); broken {
		return entry, f.Classified()
	}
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
