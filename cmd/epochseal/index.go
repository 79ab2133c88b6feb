package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) indexCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "index --fields FIELD,...",
		Short: "Turn on the index, from which statements are made",
		Long: `Index the values of some fields, for all stations and all history. From then on seal and run keep
the index current with each summary, and verify and cosigning auditors recompute it.

Run it again to add a field, also one that the profile does not aggregate. It needs the signing key,
and works beside running nodes. Without flags it brings the index up to date.`,
		Example: `  epochseal index --fields temperature,humidity
  epochseal index --zk kWh
  epochseal index --rebuild`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	added := flags.StringSlice("fields", nil, "`fields` to index, as dotted paths")
	zk := flags.StringSlice("zk", nil, "`fields` to index for zero-knowledge statements as well as plain ones")
	rebuild := flags.Bool("rebuild", false, "compute the index anew, after its files or its secret were lost")
	stop := flags.Bool("stop", false, "keep no index from now on; earlier statements still hold")
	command.MarkFlagsMutuallyExclusive("stop", "fields")
	command.MarkFlagsMutuallyExclusive("stop", "zk")
	command.MarkFlagsMutuallyExclusive("stop", "rebuild")
	onlyTyped(command, "fields", "zk", "rebuild", "stop")
	nodeOptions := a.addDecidingFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		options, err := nodeOptions()
		if err != nil {
			return err
		}
		w, err := workspace.OpenExisting(ctx, a.workspace)
		if err != nil {
			return err
		}
		if !*stop {
			if err := query.CheckFieldsToIndex(ctx, w.Catalog, slices.Concat(*added, *zk)); err != nil {
				return err
			}
		}
		return a.decide(ctx, w, options, func(n *node.Node) error {
			chosen, err := n.Index(ctx, func(indexed register.Index) register.Index {
				if *stop {
					return register.Index{}
				}
				return indexed.With(*added, *zk)
			}, *rebuild)
			if err == nil {
				err = n.Summarize(ctx)
			}
			if err == nil {
				a.showIndexed(w.Catalog.Pipeline, chosen)
			}
			return err
		})
	}
	return command
}

func (a *app) showIndexed(pipeline string, chosen register.Index) {
	if len(chosen.Fields) == 0 {
		a.out.Linef("Pipeline %s has no index.", pipeline)
	} else {
		a.out.Linef("Pipeline %s has an index of %s, which is up to date.", pipeline, text.Safe(strings.Join(chosen.Fields, ", ")))
	}
	if len(chosen.ZK) > 0 {
		a.out.Linef("Statements of %s can be made in zero knowledge.", text.Safe(strings.Join(chosen.ZK, ", ")))
	}
	a.out.Object(map[string]any{"kind": "index", "fields": chosen.Fields, "zk": chosen.ZK})
}
