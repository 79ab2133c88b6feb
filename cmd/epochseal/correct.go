package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/read/excluding"
	"github.com/epochseal/epochseal/internal/workspace"
)

type correctFlags struct {
	periodFlags
	excluding.Words
	station, at    string
	fields, hashes []string
	undo           int64
	list, dryRun   bool
}

func (a *app) correctCommand() *cobra.Command {
	var f correctFlags
	command := &cobra.Command{
		Use:   "correct --station NAME --from TIME --to TIME --reason TEXT",
		Short: "Exclude wrong readings, in the open",
		Long: `Exclude sealed records, or some fields of them, from statements and corrected values. The records stay
sealed, and a signed entry in the register says which, why and who decided. It cannot be erased, only undone.

A record is chosen if it meets all of --station, the period or --at, and --record. Times are those of the
records, not of their windows. Records that are sealed later are not affected. The command shows what it
excludes before it writes, and repeating it changes nothing. It needs the signing key, and works beside
running nodes. To replace values, seal the right ones with seal --supersede.

Exit status: 0 it is excluded now, 2 nothing matches.`,
		Example: `  epochseal correct --station fridge-7 --from 2026-03-04T10:00Z --to 2026-03-04T11:00Z --dry-run
  epochseal correct --station fridge-7 --at 2026-03-04T10:15Z --field humidity --reason 'wet sensor'
  epochseal correct --record 5f0c1e9a77b2 --reason 'test message' --by 'the laboratory'
  epochseal correct --list
  epochseal correct --undo 4 --reason 'the probe was inside after all'`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flags.StringVar(&f.station, "station", "", "the station's `name`")
	f.addPeriodFlags(command)
	flags.StringVar(&f.at, "at", "", "the exact `time` of the records, in place of a period")
	flags.StringArrayVar(&f.fields, "field", nil, "exclude only this `field`, as a dotted path; may repeat (default: all fields)")
	flags.StringArrayVar(&f.hashes, "record", nil, "a record's `hash`, or at least 8 digits from its start; may repeat")
	flags.StringVar(&f.Reason, "reason", "", "`text` that tells auditors why")
	addByFlag(command, &f.By)
	flags.BoolVar(&f.list, "list", false, "list all corrections, or those of --station")
	flags.Int64Var(&f.undo, "undo", 0, "take back the correction in this `entry`, for all its records or the chosen ones")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would change, and write nothing")
	onlyTyped(command, "station", "from", "to", "timezone", "at", "field", "record", "reason", "list", "undo")
	for flag, others := range map[string][]string{
		"at": {"from", "to"}, "undo": {"station", "field"}, "list": {"from", "to", "at", "field", "record", "reason", "by", "undo"},
	} {
		for _, other := range others {
			command.MarkFlagsMutuallyExclusive(flag, other)
		}
	}
	ownFlags := flagNames(flags.VisitAll)
	nodeOptions := a.addDecidingFlags(command)
	writerFlags := slices.DeleteFunc(flagNames(flags.VisitAll), func(name string) bool { return slices.Contains(ownFlags, name) })
	command.RunE = func(command *cobra.Command, _ []string) error {
		if a.typed["station"] && f.station == "" {
			return fault.Usagef("--station is empty; give it a value, or leave it out")
		}
		if !a.typed["from"] && !a.typed["to"] && !a.typed["at"] {
			a.noteUnused("without --from and --to, or --at", "timezone")
		}
		if f.list {
			a.noteUnused("with --list", slices.Concat([]string{"dry-run", "signing-key"}, writerFlags, ledgerFlags)...)
			return a.listCorrections(command.Context(), f.station)
		}
		options, err := nodeOptions()
		if err != nil {
			return err
		}
		return a.correct(command.Context(), &f, options)
	}
	return command
}

func addByFlag(command *cobra.Command, by *string) {
	command.Flags().StringVar(by, "by", "the operator", "`name` of the person or body that decided on the correction")
	onlyTyped(command, "by")
}

func (f *correctFlags) selection(typed map[string]bool) (s excluding.Selection, err error) {
	s.Station, s.Hashes = f.station, f.hashes
	switch {
	case typed["undo"] || len(f.hashes) > 0:
	case f.station == "":
		return s, fault.Usagef("name the records with --station and a period, or with --record; --list shows the corrections so far")
	case !typed["from"] && !typed["to"] && !typed["at"] && len(f.fields) == 0:
		return s, fault.Usagef("say which of the station's readings are wrong, with --from and --to, --at, --field or --record")
	}
	s.From, s.To = new(time.Time), new(time.Time)
	switch {
	case typed["at"]:
		*s.From, err = f.timeIn("at", f.at)
		*s.To = s.From.Add(time.Nanosecond)
	case typed["from"] != typed["to"]:
		err = fault.Usagef("a period needs both --from and --to; for one instant, use --at")
	case typed["from"]:
		*s.From, *s.To, err = f.bounds()
	default:
		s.From, s.To = nil, nil
	}
	return s, err
}

func (f *correctFlags) plan(ctx context.Context, c archive.Catalog, s excluding.Selection, undo bool) (*excluding.Plan, error) {
	if undo {
		return excluding.Undo(ctx, c, f.undo, s)
	}
	return excluding.Exclude(ctx, c, s, f.fields)
}

func (a *app) correct(ctx context.Context, f *correctFlags, options node.Options) error {
	selection, err := f.selection(a.typed)
	if err == nil && (!f.dryRun || a.typed["reason"]) {
		err = f.Check()
	}
	if err != nil {
		return err
	}
	w, err := workspace.OpenExisting(ctx, a.workspace)
	if err != nil {
		return err
	}
	plan, err := f.plan(ctx, w.Catalog, selection, a.typed["undo"])
	if err != nil {
		return err
	}
	shown := &planOutput{output: a.out, dryRun: f.dryRun, nothing: "Nothing more to exclude."}
	if a.typed["undo"] {
		shown.nothing = "Nothing to undo: that has been taken back already."
	}
	if err := shown.preview(ctx, plan); err != nil {
		return err
	}
	if f.dryRun {
		a.out.Linef("Dry run: nothing was written.")
		return nil
	}
	// With an empty plan this still writes the summary that an interrupted command did not get to.
	return a.decide(ctx, w, options, func(n *node.Node) error {
		entries, err := plan.Apply(ctx, f.Words, n.Correct)
		if err == nil {
			shown.written(entries)
		}
		return err
	})
}
