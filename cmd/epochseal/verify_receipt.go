package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/messages"
)

func (a *app) verifyReceiptCommand() *cobra.Command {
	var believed trustFlags
	command := &cobra.Command{
		Use:   "verify-receipt FILE",
		Short: "Check a receipt",
		Long: `Check a receipt that prove printed, from FILE or from standard input (-). It needs only the
public key. With --ledger it also checks that a block holds the receipt's head.`,
		Example: `  epochseal verify-receipt receipt.json --key signer.pub
  epochseal verify-receipt receipt.json --key signer.pub --ledger http://127.0.0.1:8570`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			verdict, err := a.verifyReceipt(command.Context(), args[0], believed)
			if err != nil {
				if fault.ClassOf(err) == fault.Evidence {
					a.out.Object(map[string]any{"verdict": finding.Failed, "detail": err.Error()})
				}
				return err
			}
			a.showReceipt(verdict)
			return nil
		},
	}
	believed.addTrustFlags(command)
	return command
}

type receiptVerdict struct {
	Verdict     finding.Verdict  `json:"verdict"`
	Record      string           `json:"record"`
	Origin      string           `json:"origin"`
	Index       int64            `json:"index"`
	Station     string           `json:"station"`
	WindowStart string           `json:"windowStart"`
	Revision    int64            `json:"revision"`
	KeyPinned   bool             `json:"keyPinned"`
	Ledger      string           `json:"ledger"`
	Anchor      *messages.Anchor `json:"anchor"` // as the ledger has it
}

func (a *app) verifyReceipt(ctx context.Context, path string, believed trustFlags) (*receiptVerdict, error) {
	r, err := a.readReceipt(path)
	if err != nil {
		return nil, err
	}
	public, err := a.receiptKeys(ctx, believed)
	if err != nil {
		return nil, err
	}
	trusted, err := trust.New(public...)
	if err != nil {
		return nil, err
	}
	reader, err := a.namedLedger(believed)
	if err != nil {
		return nil, err
	}
	proven, err := receipt.Check(r, trusted)
	if err != nil {
		return nil, err
	}
	w := proven.Checkpoint.Window
	v := &receiptVerdict{
		Verdict: finding.Passed, Record: r.Record.Text, Origin: proven.Head.Log.Origin(), Index: proven.Checkpoint.Index,
		Station: w.Station, WindowStart: w.Start.String(), Revision: w.Revision, KeyPinned: len(believed.keyFiles) > 0, Ledger: finding.NoLedger,
	}
	if reader == nil {
		return v, nil
	}
	v.Ledger = ledger.MultiChain
	if a.workspace.LocalLedger() {
		v.Ledger = ledger.Local
	}
	v.Anchor, err = ledger.FindAnchor(ctx, reader, proven.Head, r.Anchor, trusted)
	if err == nil && v.Anchor == nil && believed.requireAnchored {
		err = fault.Evidencef("not yet anchored: no block holds the receipt's head; ask for a new receipt")
	}
	return v, err
}

func (a *app) readReceipt(path string) (*receipt.Receipt, error) {
	if path == "-" {
		return receipt.Read(a.stdin)
	}
	file, _, err := openEvidence(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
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

func (a *app) receiptKeys(ctx context.Context, believed trustFlags) ([]string, error) {
	if len(believed.keyFiles) > 0 {
		return keyfile.LoadPublic(believed.keyFiles...)
	}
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

// namedLedger returns the ledger that --ledger names, or nil. A receipt or bundle is checked by
// itself, so the chain that the data folder is anchored on does not matter.
func (a *app) namedLedger(believed trustFlags) (ledger.Reader, error) {
	if a.workspace.Ledger == "" && believed.requireAnchored {
		return nil, fault.Usagef("--require-anchored needs the ledger; name it with --ledger")
	}
	if a.workspace.Ledger == "" {
		return nil, nil
	}
	return a.workspace.NamedLedger()
}

func (a *app) showReceipt(v *receiptVerdict) {
	a.out.Object(v)
	a.out.Linef("PASSED: this record is sealed in station %s, window %s, revision %d (%s, entry %d):", text.Safe(v.Station), v.WindowStart, v.Revision, v.Origin, v.Index)
	a.out.Linef("%s", v.Record)
	if v.Anchor != nil {
		a.out.Linef("Anchored in transaction %s, block %d.", text.Safe(v.Anchor.TxID), v.Anchor.Block)
	} else if v.Ledger != finding.NoLedger {
		a.out.Linef("Not yet anchored: no block holds the receipt's head. A newer receipt may lead to one that is.")
	}
	a.noteTrust(v.KeyPinned, v.Ledger)
}
