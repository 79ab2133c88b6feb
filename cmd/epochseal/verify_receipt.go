package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/messages"
)

func (a *app) verifyReceiptCommand() *cobra.Command {
	var believed trustFlags
	command := &cobra.Command{
		Use:   "verify-receipt FILE",
		Short: "Check a receipt",
		Long: `Check a receipt that prove printed, from FILE or from standard input (-). It needs only the
public key. With --ledger it also checks that a block holds the receipt's head, as its anchor
says. With --archive it checks that this head and all on the ledger are of one history, and
says if a correction excludes the record, or its window has been amended or removed since.

--policy, --tsa-ca, --auditor and --head take a receipt from prove --attested, or --archive.`,
		Example: `  epochseal verify-receipt receipt.json --key signer.pub
  epochseal verify-receipt receipt.json --key signer.pub --policy witnesses.txt --tsa-ca tsa.pem
  epochseal verify-receipt receipt.json --key signer.pub --ledger http://127.0.0.1:8570`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			verdict, err := a.verifyReceipt(command.Context(), args[0], believed)
			if err != nil {
				return a.showRefusal(err, verdict)
			}
			a.showReceipt(verdict)
			return nil
		},
	}
	believed.addTrustFlags(command)
	believed.addRequireAnchoredFlag(command)
	return command
}

type receiptVerdict struct {
	Verdict     finding.Verdict   `json:"verdict"`
	Record      string            `json:"record"`
	Origin      string            `json:"origin"`
	Index       int64             `json:"index"`
	Station     string            `json:"station"`
	WindowStart string            `json:"windowStart"`
	Revision    int64             `json:"revision"`
	KeyPinned   bool              `json:"keyPinned"`
	Ledger      string            `json:"ledger"`
	Anchor      *messages.Anchor  `json:"anchor"` // as the ledger has it
	Tip         *messages.Tip     `json:"tip,omitzero"`
	Notices     []finding.Finding `json:"notices,omitempty"`
	messages.Trust

	summary finding.Summary
}

// verifyReceipt returns a verdict that has at least the ledger's tip, even with an error.
func (a *app) verifyReceipt(ctx context.Context, path string, believed trustFlags) (v receiptVerdict, _ error) {
	r, err := a.readReceipt(path)
	if err != nil {
		return v, err
	}
	options, err := a.proofOptions(ctx, believed, false)
	if err == nil && !options.Pinned {
		options.Keys, err = a.operatorKeys(ctx)
	}
	if err != nil {
		return v, err
	}
	checked, err := verify.Receipt(ctx, r, options)
	summary := checked.Report.Summary()
	v.Tip, v.summary = summary.Tip, summary
	if err != nil {
		return v, err
	}
	if options.Catalog.Archive != nil && !options.ArchiveIsHint {
		a.noteCorrections(ctx, archive.Catalog{Archive: options.Catalog.Archive, Pipeline: checked.Head.Log.Pipeline}, r.Record.Text, nil)
	}
	w := checked.Checkpoint.Window
	return receiptVerdict{
		Verdict: finding.Passed, Record: r.Record.Text, Origin: checked.Head.Log.Origin(), Index: checked.Checkpoint.Index,
		Station: w.Station, WindowStart: w.Start.String(), Revision: w.Revision, KeyPinned: options.Pinned,
		Ledger: summary.Ledger, Anchor: checked.Anchor, Tip: summary.Tip, Notices: checked.Report.Findings(),
		Trust: summary.Trust, summary: summary,
	}, nil
}

func (a *app) readReceipt(path string) (*receipt.Receipt, error) {
	if path == "-" {
		return receipt.Read(a.stdin)
	}
	file, info, err := openEvidence(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Mode().IsRegular() && statement.Is(file, info.Size()) {
		return nil, fault.Usagef("%s is a statement; check it with `epochseal verify`", text.Safe(path))
	}
	return receipt.Read(file)
}

// openEvidence opens a file that the user named.
func openEvidence(path string) (*os.File, os.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return nil, nil, fault.Usagef("%s is a folder; name a file, or give a data folder with --dir and an archive with --archive", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, fault.Usagef("%w", err)
	}
	return file, info, nil
}

func (a *app) operatorKeys(ctx context.Context) ([]string, error) {
	w, err := workspace.OpenToRead(ctx, a.workspace)
	if err != nil {
		return nil, err
	}
	public, err := w.OperatorKeys(ctx)
	if err == nil && len(public) == 0 {
		err = fault.Usagef("there is no public key to check the receipt with; give the operator's signer.pub with --key")
	}
	return public, err
}

// showRefusal prints the verdict on a receipt that did not pass, and returns its error.
func (a *app) showRefusal(err error, v receiptVerdict) error {
	verdict := map[fault.Class]finding.Verdict{fault.Evidence: finding.Failed, fault.Unfinished: finding.Incomplete}[fault.ClassOf(err)]
	if verdict == "" {
		return err
	}
	a.out.Object(struct {
		Detail  string          `json:"detail"`
		Verdict finding.Verdict `json:"verdict"`
		Tip     *messages.Tip   `json:"tip,omitzero"`
	}{err.Error(), verdict, v.Tip})
	a.showTip(v.Tip)
	if v.summary.Kind != "" {
		a.out.Linef("%s", finding.Summary{Verdict: verdict, KeyPinned: v.summary.KeyPinned}.TrustSentence())
	}
	return err
}

func (a *app) showReceipt(v receiptVerdict) {
	a.out.Object(v)
	for _, notice := range v.Notices {
		a.out.Linef("%s", notice)
	}
	a.showTip(v.Tip)
	a.out.Linef("PASSED: this record is sealed in station %s, window %s, revision %d (%s, entry %d):", text.Safe(v.Station), v.WindowStart, v.Revision, v.Origin, v.Index)
	a.out.Linef("%s", v.Record)
	if v.Anchor != nil {
		a.out.Linef("Anchored in transaction %s, block %d.", text.Safe(v.Anchor.TxID), v.Anchor.Block)
	} else if v.Ledger != finding.NoLedger {
		a.out.Linef("Not yet anchored: no block holds the receipt's head. A newer receipt may lead to one that is.")
	}
	a.showTrust(v.summary)
}
