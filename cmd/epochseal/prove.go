package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) proveCommand() *cobra.Command {
	var s selection
	var nth int64
	var offline bool
	var attested attestedFlags
	command := &cobra.Command{
		Use:   "prove --station NAME --at TIME",
		Short: "Print a receipt for one record",
		Long: `Print a receipt: a JSON file that proves to anyone with the public key that one record was
sealed. The record is the one nearest to --at in the latest revision of its window.

A receipt shows no other record, but its holder can test guesses at the neighboring ones, unless
the pipeline was created with --salt. Either way it shows its window's aggregates.
It knows nothing of corrections; those of the record and its window are shown on standard error.`,
		Example: `  epochseal prove --station 433 --at 2024-01-01T06:00Z > receipt.json
  epochseal verify-receipt receipt.json --key signer.pub
  epochseal prove --station 433 --at 2024-01-01T06:00Z --attested > receipt.json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.prove(command.Context(), s.station, *s.at.time, nth, offline, attested)
		},
	}
	s.addWindowFlags(command)
	requireFlags(command, "station", "at")
	attested.addAttestedFlags(command)
	command.Flags().Int64Var(&nth, "nth", 1, "which `number` of several records that have the same time, in the order that cat prints")
	command.Flags().BoolVar(&offline, "offline", false, "do not read the ledger; the receipt then names no anchor")
	return command
}

func (a *app) prove(ctx context.Context, station string, at time.Time, nth int64, offline bool, flags attestedFlags) error {
	if station == "" {
		return fault.Usagef("--station is empty; name the record's station")
	}
	w, err := workspace.OpenExisting(ctx, a.workspace)
	if err != nil {
		return err
	}
	w.Catalog.RememberRegisterSize()
	parts, err := w.Catalog.Find(ctx, archive.At(station, at), false)
	if err != nil {
		return err
	}
	if len(parts) == 0 {
		return fault.Usagef("station %s has no sealed window at %s; `epochseal windows` lists them", text.Safe(station), at.Format(time.RFC3339Nano))
	}
	choices, err := prove.Nearest(ctx, w.Catalog, archive.Readable(parts), at)
	if err != nil {
		return err
	}
	choice, err := choices.Nth(nth)
	if err != nil {
		return err
	}
	anchor, err := a.anchorForProof(ctx, w, choice.Window, offline)
	if err != nil {
		return err
	}
	r, err := prove.Receipt(ctx, w.Catalog, choice.Window, choice.Index, anchor)
	if err != nil {
		return err
	}
	if err := a.attestReceipt(ctx, w, r, choice.Window, flags); err != nil {
		return err
	}
	if !choices.Time.Equal(at) {
		a.out.Noticef("No record has that time; this is the nearest in its window, at %s.", choices.Time.Format(time.RFC3339Nano))
	}
	if choices.Count() > 1 {
		a.out.Noticef("%d records have this time; this is number %d, and --nth chooses another.", choices.Count(), nth)
	}
	if anchor == nil && !offline {
		a.out.Noticef("The window is not yet anchored; a receipt made after `epochseal anchor` also names its transaction.")
	}
	a.noteCorrections(ctx, w.Catalog, r.Record.Text, parts)
	a.out.Object(r)
	if !a.out.json {
		_, err = a.out.Write(r.Encode())
	}
	return err
}

// anchorForProof returns the anchored head to which a window's receipt leads. It is nil if there is none, or if offline.
func (a *app) anchorForProof(ctx context.Context, w *workspace.Workspace, window archive.Window, offline bool) (anchor *ledger.Anchor, _ error) {
	if offline {
		return nil, nil
	}
	anchors, err := w.FindAnchors(ctx)
	if err == nil {
		anchor, err = anchors.Covering(ctx, window.Log, window.Index)
	}
	if fault.ClassOf(err) == fault.Unfinished {
		return nil, fault.Haltf("cannot read the ledger: %w; --offline does without an anchor", err)
	}
	if err == nil && w.OnlyLocalLedger(ctx) {
		a.out.Noticef("Note: %s.", ledger.LocalNotice)
	}
	return anchor, err
}

// attestReceipt adds an excerpt of the register to r if the flags ask for one. Otherwise it says if r could do with one.
func (a *app) attestReceipt(ctx context.Context, w *workspace.Workspace, r *receipt.Receipt, window archive.Window, flags attestedFlags) error {
	kept, err := a.keptHeads(flags)
	if err != nil {
		return err
	}
	if !flags.attested {
		keys, _ := w.StatedKeys(ctx) // Keys that cannot be read cost only the notice.
		head, _ := format.ParseHead(r.Head)
		if signers, _ := keys.Unretired().Signers(head); len(signers) > 0 && keys.Retired(signers[0]) {
			a.out.Noticef("An earlier key signed this receipt; with --attested it also holds for those who pin a later one.")
		}
		return nil
	}
	attested, err := prove.Attest(ctx, w.Catalog.Register(), map[format.LogID]int64{window.Log: window.Index + 1}, kept)
	if err == nil {
		err = attested.AddTo(ctx, w.Catalog, r, window)
	}
	if err == nil {
		a.noteUnattested(attested)
	}
	return err
}
