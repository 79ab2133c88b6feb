package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

func (a *app) anchorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "anchor",
		Short: "Finish anchoring and attesting what is sealed",
		Long: `Put on the ledger what is sealed but not yet there, and wait until blocks confirm it.
seal and run do this themselves. Use anchor after the ledger was away, or to move a pipeline
from the local ledger to MultiChain. It needs no signing key, and is safe to repeat. With the key it
also starts the register or sums it up, and with --policy or --tsa it has that attested.

The first chain on which a pipeline is anchored is its chain for good.`,
		Example: `  epochseal anchor
  epochseal anchor --ledger http://127.0.0.1:8570 --ledger-conf ~/.multichain/anchors/multichain.conf
  epochseal anchor --policy witnesses.txt --tsa https://tsa.example.org
  epochseal anchor --anchor heads --anchor-timeout 10m`,
		Args: cobra.NoArgs,
	}
	nodeOptions := a.addWriterFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		options, err := nodeOptions()
		if err != nil {
			return err
		}
		w, err := workspace.OpenExisting(command.Context(), a.workspace)
		if err != nil {
			return err
		}
		bar := a.out.Progress("Anchoring")
		status, err := node.FinishAnchoring(command.Context(), w, options, bar.Set)
		bar.Close()
		if err != nil {
			return err
		}
		a.printAnchored(status, options)
		return nil
	}
	return command
}

func (a *app) printAnchored(status control.AnchorStatus, o node.Options) {
	if len(status.Logs) == 0 {
		a.out.Noticef("Nothing is sealed yet.")
		return
	}
	for _, log := range status.Logs {
		a.out.Linef("%s: %s anchored in transaction %s", log.Head.Log, text.Count(log.Anchored.HeadSize, "entry"), text.Safe(log.Anchored.TxID))
		a.out.Object(struct {
			Origin string         `json:"origin"`
			Anchor *ledger.Anchor `json:"anchor"`
		}{log.Head.Log.Origin(), log.Anchored})
	}
	a.out.Linef("All is anchored on %s; that took %s.", status.Ledger, text.Count(status.Transactions, "new transaction"))
	a.showVouched(o)
}
