package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/messages"
)

type verifyFlags struct {
	trustFlags
	selection
	offline          bool
	bundle           string
	source           bool
	saveHead, output string
	zkKey            string
	cosignFlags
	sourceFlags
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	command := &cobra.Command{
		Use:   "verify [STATEMENT | BUNDLE | --source [FILE...]]",
		Short: "Check a statement, a bundle or the archive",
		Long: `Check that no sealed record was changed, dropped or added, and that every aggregate is right.
verify starts from the heads on the ledger, checks each signature, entry and payload, and names
the windows that fail. It also recomputes the index, if there is one. It needs only read access, and works while a pipeline runs.

With --station, --at, --from or --to it reads only those windows' payloads. Given a statement,
or a bundle from export, it checks that file instead: by itself, unless --ledger or --archive is given.
With --archive, a statement's figures are computed anew from the sealed records.

With --source it also reads the Kafka topics, and the original files given as arguments, and
shows that nothing was left out or invented before sealing.

--policy, --tsa-ca, --auditor and --head say who must vouch beside the operator. With --cosign, an
auditor signs what has passed, and the operator files the result with attest.

Exit status: 0 it holds, 1 it does not, 2 nothing to verify, 3 something could not be checked.`,
		Example: `  epochseal verify march.json --key signer.pub --auditor auditor.pub
  epochseal verify --key signer.pub
  epochseal verify --key signer.pub --archive s3://evidence --ledger http://127.0.0.1:8570 --require-anchored
  epochseal verify --key signer.pub --policy witnesses.txt --auditor auditor.pub --require-anchored
  epochseal verify --key signer.pub --head last.head --save-head last.head
  epochseal verify --key signer.pub --cosign auditor.key -o cosignature.json
  epochseal verify --station 433 --at 2024-01-01T06:00Z
  epochseal verify --source --brokers kafka:9092
  epochseal verify --source readings/*.csv
  epochseal verify january.bundle --key signer.pub`,
		RunE: func(command *cobra.Command, args []string) error {
			if f.offline {
				a.noteUnused("with --offline", ledgerFlags...)
			}
			if !f.source {
				a.noteUnused("without --source", f.names...)
			}
			switch {
			case f.source || len(args) == 0 && f.bundle == "":
				a.noteUnused(withoutZK, "zk-key")
				return a.verifyAndVouch(command.Context(), &f, args)
			case len(args) > 1:
				return fault.Usagef("give one statement or bundle, or --source to compare with these files")
			case cmp.Or(f.saveHead, f.cosignKey, f.output) != "":
				return fault.Usagef("--save-head, --cosign and --output are for a check of the archive, not of a file")
			case len(args) > 0 && f.bundle != "":
				return fault.Usagef("give the bundle once: as the argument or with --bundle")
			case len(args) > 0:
				f.bundle = args[0]
			}
			return a.verifyFile(command.Context(), &f)
		},
	}
	f.addTrustFlags(command)
	f.addRequireAnchoredFlag(command)
	f.addCosignFlags(command)
	command.Flags().StringVarP(&f.output, "output", "o", "", "`file` for the cosignature")
	command.Flags().StringVar(&f.saveHead, "save-head", "", "once all has passed, keep the register's head in this `file`, for --head")
	command.Flags().StringVar(&f.zkKey, "zk-key", "", "for a zero-knowledge statement, the `file` NAME.verifying from a zk-setup that you trust")
	f.addRangeFlags(command)
	command.Flags().BoolVar(&f.offline, "offline", false, "do not read the ledger or ask witnesses; a log that was cut short then goes unnoticed")
	command.Flags().StringVar(&f.bundle, "bundle", "", "bundle `file` to check instead of the archive")
	command.Flags().BoolVar(&f.source, "source", false, "also compare with the Kafka topics, and with the files given as arguments")
	a.addSourceFlags(command, &f.sourceFlags)
	for _, narrowing := range []string{"bundle", "station", "at", "from", "to"} {
		command.MarkFlagsMutuallyExclusive("source", narrowing)
	}
	return command
}

func (a *app) verifyArchive(ctx context.Context, f *verifyFlags) (*finding.Report, error) {
	w, err := workspace.OpenToRead(ctx, a.workspace)
	if err != nil {
		return nil, err
	}
	options, err := f.archiveOptions(ctx, w, f.offline)
	if err != nil {
		return nil, err
	}
	if options.Filter, err = f.filter(); err != nil {
		return nil, err
	}
	a.noteAbsentLedger(w, options)
	defer a.showProgress(&options).Close()
	return verify.Run(ctx, options)
}

func (a *app) noteAbsentLedger(w *workspace.Workspace, options verify.Options) {
	dir := cmp.Or(w.Options.Ledger, w.Options.Path("ledger"))
	if !options.Offline && w.Options.LocalLedger() && !options.Require.NeedsAttesters() {
		if _, err := os.Stat(filepath.Join(dir, local.FileName)); err != nil {
			a.out.Noticef("Note: there is no ledger in %s, so nothing counts as anchored and a log that was cut short goes unnoticed; name the ledger with --ledger.", dir)
		}
	}
}

// verifyFile checks a statement or a bundle.
func (a *app) verifyFile(ctx context.Context, f *verifyFlags) error {
	if f.selection != (selection{}) {
		return fault.Usagef("a statement or bundle is checked as a whole; leave out --station, --at, --from and --to")
	}
	file, info, err := openEvidence(f.bundle)
	if err != nil {
		return err
	}
	defer file.Close()
	if !info.Mode().IsRegular() {
		return fault.Usagef("%s is not a regular file; save it first", f.bundle)
	}
	a.noteUnused("without --cosign", "max-lag")
	options, err := a.proofOptions(ctx, f.trustFlags, f.offline)
	if err != nil {
		return err
	}
	if statement.Is(file, info.Size()) {
		return a.verifyStatement(ctx, file, f.zkKey, options)
	}
	a.noteUnused(withoutZK, "zk-key")
	bar := a.showProgress(&options)
	report, err := verify.Bundle(ctx, file, info.Size(), options)
	bar.Close()
	if err == nil {
		a.out.Noticef("Note: a bundle cannot show that it has every window, or each window's latest revision; a statement can.")
	}
	return a.showReport(report, err)
}

// proofOptions returns what a receipt or bundle is checked against. The chain on which the data
// folder is anchored does not matter, and its archive is evidence only if --archive was typed.
func (a *app) proofOptions(ctx context.Context, believed trustFlags, offline bool) (o verify.Options, err error) {
	if o, err = believed.options(offline); err != nil {
		return o, err
	}
	o.ArchiveIsHint, o.Catalog.Pipeline = !a.typed["archive"], a.workspace.Pipeline
	switch {
	case a.workspace.Ledger == "" && believed.requireAnchored && !o.Require.NeedsAttesters():
		return o, fault.Usagef("--require-anchored needs the ledger; name it with --ledger")
	case a.workspace.Ledger == "":
		a.noteUnused("without --ledger", "ledger-user", "ledger-password", "ledger-conf")
	case !offline:
		if o.Ledger, err = a.workspace.NamedLedger(); err != nil {
			return o, err
		}
	}
	if o.ArchiveIsHint && o.Ledger == nil {
		return o, nil
	}
	w, err := workspace.Open(ctx, a.workspace)
	if err == nil {
		o.Catalog.Archive = w.Catalog.Archive
	}
	if o.ArchiveIsHint {
		return o, nil
	}
	if err == nil {
		err = w.RequireArchive(ctx)
	}
	return o, err
}

func (a *app) showProgress(options *verify.Options) *progress {
	bar := a.out.Progress("Verifying")
	if bar != nil {
		var mu sync.Mutex
		options.Progress = func(done, total int64) {
			mu.Lock()
			defer mu.Unlock()
			bar.Set(done, total)
		}
	}
	return bar
}

// showReport prints what a run found, even if err ended it early, and returns its outcome.
func (a *app) showReport(report *finding.Report, err error) error {
	if report == nil {
		return err
	}
	summary := a.showFindings(report)
	if err != nil && summary.Verdict != finding.Failed {
		return err
	}
	a.showTip(summary.Tip)
	if index := summary.Index; index != nil {
		a.out.Linef("Index: that of %s, in entry %d of the register, follows from the sealed records.", text.Safe(strings.Join(index.Fields, ", ")), index.Entry)
	}
	a.out.Linef("%s", summary)
	a.out.Object(summary)
	a.showTrust(summary)
	if err != nil {
		a.out.Noticef("The run ended early: %v", err)
	}
	return report.Err()
}

func (a *app) showFindings(report *finding.Report) finding.Summary {
	for _, f := range report.Findings() {
		a.out.Linef("%s", f)
		a.out.Object(f)
	}
	summary := report.Summary()
	if summary.Omitted > 0 {
		a.out.Linef("… and %s", text.Count(summary.Omitted, "more finding"))
	}
	return summary
}

// showTip says how far the ledger went, if one was read.
func (a *app) showTip(tip *messages.Tip) {
	switch {
	case tip == nil:
	case tip.Height == 0 && tip.Peers == nil:
		a.out.Linef("Ledger: it is empty.")
	default:
		a.out.Linef("Ledger: its tip is block %d, of %s.", tip.Height, tip.Time.Format(time.RFC3339))
	}
}
