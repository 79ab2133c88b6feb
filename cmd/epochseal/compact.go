package main

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/lifecycle"
)

func (a *app) compactCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compact",
		Short: "Compress the packs and segments that the archive has",
		Long: `Replace each pack and segment by its seekable zstd form, under the same name. Nothing is lost,
and offsets stay as they are. It needs no key, works beside running nodes, and can be
interrupted. Upgrade all nodes and auditors first; give writers --compress for what they add.`,
		Example: `  epochseal compact --dry-run
  epochseal compact`,
		Args: cobra.NoArgs,
	}
	dryRun := command.Flags().Bool("dry-run", false, "count what would be compressed, and write nothing")
	command.RunE = func(command *cobra.Command, _ []string) error {
		w, err := workspace.OpenExisting(command.Context(), a.workspace)
		if err != nil {
			return err
		}
		done, err := lifecycle.Compact(command.Context(), w.Catalog, *dryRun)
		objects, before := text.Count(done.Objects, "object"), humanize.Bytes(uint64(done.BytesBefore))
		switch {
		case err != nil:
			return err
		case done.Objects == 0:
			a.out.Linef("Every pack and segment is compressed already.")
		case *dryRun:
			a.out.Linef("Would compress %s of %s. Nothing was written.", objects, before)
		default:
			a.out.Linef("Compressed %s from %s to %s.", objects, before, humanize.Bytes(uint64(done.BytesAfter)))
		}
		a.out.Object(struct {
			Kind   string `json:"kind"`
			DryRun bool   `json:"dryRun"`
			lifecycle.Compacted
		}{"compaction", *dryRun, done})
		return nil
	}
	return command
}
