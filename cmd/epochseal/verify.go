package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/text"
	"github.com/epochseal/epochseal/internal/verify"
	"github.com/epochseal/epochseal/internal/workspace"
)

// trustFlags say what an auditor believes, and what is enough.
type trustFlags struct {
	keyFiles        []string
	requireAnchored bool
}

func (t *trustFlags) add(command *cobra.Command) {
	command.Flags().StringArrayVar(&t.keyFiles, "key", nil, "public key `file` to trust; repeat it for a replaced key (default: the operator's)")
	command.Flags().BoolVar(&t.requireAnchored, "require-anchored", false, "fail on what no confirmed head on the ledger covers")
}

const operatorKeyNotice = "the key came from the operator, so this proves nothing against the operator; pin one with --key"

type verifyFlags struct {
	trustFlags
	selection
	offline bool
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	command := &cobra.Command{
		Use:   "verify",
		Short: "Check the archive against the ledger and a public key",
		Long: `Check that no sealed record was changed, dropped or added, and that every aggregate is right.
verify starts from the heads on the ledger, checks each signature, entry and payload, and names
the windows that fail. It needs only read access, and works while a pipeline runs.

With --station, --at, --from or --to it reads only those windows' payloads.

Exit status: 0 it holds, 1 it does not, 2 nothing to verify, 3 something could not be checked.`,
		Example: `  epochseal verify --key signer.pub
  epochseal verify --key signer.pub --archive s3://evidence --ledger http://127.0.0.1:8570 --require-anchored
  epochseal verify --station 433 --at 2024-01-01T06:00Z`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.showReport(a.verifyArchive(command.Context(), &f))
		},
	}
	f.trustFlags.add(command)
	f.addRangeFlags(command)
	command.Flags().BoolVar(&f.offline, "offline", false, "do not read the ledger; a log that was cut short then goes unnoticed")
	command.MarkFlagsMutuallyExclusive("offline", "require-anchored")
	return command
}

func (a *app) verifyArchive(ctx context.Context, f *verifyFlags) (*verify.Report, error) {
	w, err := workspace.OpenToRead(ctx, a.workspace)
	if err != nil {
		return nil, err
	}
	options, err := verify.OptionsFor(ctx, w, f.keyFiles, f.offline)
	if err != nil {
		return nil, err
	}
	if options.Filter, err = f.filter(); err != nil {
		return nil, err
	}
	options.RequireAnchored = f.requireAnchored
	if bar := a.out.Progress("Verifying"); bar != nil {
		defer bar.Close()
		options.Progress = bar.Set
	}
	return verify.Run(ctx, options)
}

// showReport prints what a run found, even if err ended it early, and returns its outcome.
func (a *app) showReport(report *verify.Report, err error) error {
	if report == nil {
		return err
	}
	for _, finding := range report.Findings() {
		a.out.Linef("%s", finding)
		a.out.Object(finding)
	}
	summary := report.Summary()
	if summary.Omitted > 0 {
		a.out.Linef("… and %s", text.Count(summary.Omitted, "more finding"))
	}
	if err != nil && summary.Verdict != verify.Failed {
		return err
	}
	a.out.Linef("%s", summary)
	a.out.Object(summary)
	a.noteTrust(report.KeyPinned, summary.Ledger)
	if err != nil {
		a.out.Noticef("The run ended early: %v", err)
	}
	return report.Err()
}

// noteTrust says what a result does not prove, given the kind of ledger that was read.
func (a *app) noteTrust(keyPinned bool, ledgerKind string) {
	if !keyPinned {
		a.out.Noticef("Note: %s.", operatorKeyNotice)
	}
	switch ledgerKind {
	case ledger.Local:
		a.out.Noticef("Note: %s.", ledger.LocalNotice)
	case verify.NoLedger:
		a.out.Noticef("Note: no ledger was read, so anchoring was not checked, and a log that was cut short or signed twice goes unnoticed.")
	}
}
