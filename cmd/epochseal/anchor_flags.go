package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/write/anchoring"
	"github.com/epochseal/epochseal/internal/write/control"
)

// addAnchorFlags adds the flags of the commands that anchor. The result checks them once
// they are parsed.
func addAnchorFlags(command *cobra.Command) func() (control.AnchorOptions, error) {
	var o control.AnchorOptions
	flags := command.Flags()
	items := flags.String("anchor", "all", "`items` to put on the ledger: all (heads and a checkpoint per window) or heads")
	flags.Float64Var(&o.Rate, "anchor-rate", anchoring.DefaultRate, "most `transactions` a second sent to MultiChain")
	flags.IntVar(&o.InFlight, "anchor-in-flight", anchoring.DefaultInFlight, "most `calls` to MultiChain under way at once")
	flags.Int64Var(&o.Confirmations, "anchor-confirmations", anchoring.DefaultConfirmations, "`blocks` that must confirm a transaction before it counts as anchored")
	flags.DurationVar(&o.Timeout, "anchor-timeout", control.DefaultAnchorTimeout, "how long to wait for anchoring or attesting that makes no progress")
	completeWith(command, "anchor", "all", "heads")
	return func() (control.AnchorOptions, error) {
		switch o.HeadsOnly = *items == "heads"; {
		case !o.HeadsOnly && *items != "all":
			return o, fault.Usagef("--anchor %q: use all or heads", *items)
		case !(o.Rate >= 0.0001 && o.Rate <= 10000):
			return o, fault.Usagef("--anchor-rate %v: give 0.0001 to 10000 transactions a second", o.Rate)
		case o.InFlight < 1 || o.InFlight > 64:
			return o, fault.Usagef("--anchor-in-flight %d: give 1 to 64 calls", o.InFlight)
		case o.Confirmations < 1 || o.Confirmations > 100:
			return o, fault.Usagef("--anchor-confirmations %d: give 1 to 100 blocks", o.Confirmations)
		case o.Timeout <= 0:
			return o, fault.Usagef("--anchor-timeout %s: give a positive duration, such as 5m", o.Timeout)
		}
		return o, nil
	}
}
