package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) rotateKeyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rotate-key --new-key KEY",
		Short: "Hand the pipeline over to a new signing key",
		Long: `Retire the key that --signing-key names, and let another sign from now on. Both sign the handover, so
auditors who have pinned either key need do nothing. The old key then counts for nothing that comes later.

It works beside running nodes, which stop with exit status 2 and lose nothing; start them again with the
new key. It prints the line that each witness then needs. After an interruption, run the same command again.`,
		Example: `  epochseal keygen --signing-key next.key
  epochseal rotate-key --new-key next.key
  epochseal run --signing-key next.key`,
		Args: cobra.NoArgs,
	}
	path := command.Flags().String("new-key", "", "the private `key` that takes over, in any form that --signing-key takes")
	requireFlags(command, "new-key")
	nodeOptions := a.addDecidingFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		options, err := nodeOptions()
		if err != nil {
			return err
		}
		next, err := keyfile.LoadSigner(*path)
		if err != nil {
			return err
		}
		w, err := workspace.OpenExisting(command.Context(), a.workspace)
		if err != nil {
			return err
		}
		if err := node.RotateKey(command.Context(), w, options, next, func(h register.History) { a.showHandover(h, next.Public, *path) }); err != nil {
			return err
		}
		a.out.Linef("Anchored.")
		a.showVouched(options)
		return nil
	}
	return command
}

func (a *app) showHandover(h register.History, public, path string) {
	index, origin := h.Chain[len(h.Chain)-1].Index(), h.Start().Origin
	a.out.Linef("Entry %d of the register hands pipeline %s over to %s.", index, h.Pipeline, public)
	a.out.Linef("From now on, give every writer --signing-key %s. Witnesses need this key:\n  log %s", path, h.Key().Public(origin))
	a.out.Object(struct {
		Kind        string `json:"kind"`
		Index       int64  `json:"index"`
		PublicKey   string `json:"publicKey"`
		Origin      string `json:"origin"`
		RegisterKey string `json:"registerKey"`
	}{"handover", index, public, origin, h.Key().Public(origin)})
}
