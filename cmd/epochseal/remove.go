package main

import (
	"bufio"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/lifecycle"
)

const removalHelp = `

The register first gets a signed entry with the reason, so verify still passes, and says what is
gone. No claim can be made over removed records. This cannot be undone. It needs the signing key,
works beside running nodes, and if it is interrupted, running it again finishes it.`

func (a *app) expireCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "expire --before DATE --reason TEXT",
		Short: "Remove the records of old windows, and keep their checkpoints",
		Long: `Remove the payloads of all windows that ended by a date, and the rejects that are as old.
Their checkpoints stay, with their aggregates.` + removalHelp,
		Example: `  epochseal expire --before 2020-01-01 --reason 'kept for seven years' --dry-run`,
		Args:    cobra.NoArgs,
	}
	var before timeFlag
	command.Flags().Var(&before, "before", "remove the windows that ended by this time or date; UTC if it has no offset")
	requireFlags(command, "before")
	onlyTyped(command, "before")
	return a.removing(command, func() (lifecycle.Request, error) {
		if before.time.After(time.Now()) || before.time.Year() < 2 {
			return lifecycle.Request{}, fault.Usagef("--before %s: give a date that has passed", &before)
		}
		return lifecycle.Request{Before: before.time.Truncate(time.Millisecond)}, nil
	})
}

func (a *app) eraseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "erase --station NAME --reason TEXT",
		Short: "Remove a station's records and checkpoints",
		Long: `Remove the payloads and the checkpoints of one station, and the rejects that name it. With
--from or --to it takes the whole windows that overlap the period. It lists the copies that it
cannot reach.` + removalHelp,
		Example: `  epochseal erase --station flat-12 --reason 'request 2026-114 under article 17' --dry-run`,
		Args:    cobra.NoArgs,
	}
	var chosen selection
	chosen.addRangeFlags(command)
	var stations repeatedFlag
	stations.watch(command.Flags().Lookup("station"))
	requireFlags(command, "station")
	onlyTyped(command, "station", "at", "from", "to")
	return a.removing(command, func() (lifecycle.Request, error) {
		filter, err := chosen.filter()
		if err == nil && filter.Station == "" {
			err = fault.Usagef("--station is empty; name the station to erase")
		} else if len(stations.values) > 1 {
			err = fault.Usagef("--station is given more than once; erase one station at a time")
		}
		return lifecycle.Request{Erase: filter}, err
	})
}

// removing adds what expire and erase share. Once flags are parsed, choose says what to remove.
func (a *app) removing(command *cobra.Command, choose func() (lifecycle.Request, error)) *cobra.Command {
	flags := command.Flags()
	reason := flags.String("reason", "", "`text` that tells auditors why")
	dryRun := flags.Bool("dry-run", false, "show what would be removed, and write nothing")
	yes := flags.Bool("yes", false, "do not ask on a terminal")
	acceptDamage := flags.Bool("accept-damage", false, "remove payloads even if they are altered or lost, which auditors will see")
	onlyTyped(command, "reason", "yes", "accept-damage")
	nodeOptions := a.addDecidingFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		request, err := choose()
		if err != nil {
			return err
		}
		request.Reason, request.AcceptDamage = *reason, *acceptDamage
		options, err := nodeOptions()
		if err != nil {
			return err
		}
		w, err := workspace.OpenExisting(ctx, a.workspace)
		if err != nil {
			return err
		}
		plan, err := lifecycle.Survey(ctx, w.Catalog, request)
		if err != nil {
			return err
		}
		if err := plan.Check(); err != nil {
			return err
		}
		a.showPlan(w.Catalog.Pipeline, plan)
		if *dryRun {
			return a.showDryRun(ctx, w, plan)
		}
		if !*yes && !plan.Empty() && !a.confirm(ctx, "Remove this for good? Type yes to go on.") {
			return fault.Usagef("nothing was removed, since that was not confirmed")
		}
		return a.decide(ctx, w, options, func(n *node.Node) error {
			done, err := n.Remove(ctx, plan)
			if err == nil {
				a.showRemoval(w, plan, done, false, n.HasState())
			} else if len(done.Entries) > 0 {
				a.out.Noticef("The removal is in the register, but the archive may still have some of its data. Run this again to finish.")
			}
			return err
		})
	}
	return command
}

// confirm asks a person, if there is one, to type yes.
func (a *app) confirm(ctx context.Context, question string) bool {
	if !a.interactive {
		return true
	}
	a.out.Noticef("%s", question)
	return strings.EqualFold(readAnswer(ctx, bufio.NewReader(a.stdin)), "yes")
}
