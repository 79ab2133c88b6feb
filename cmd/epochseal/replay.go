package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/read/recompute"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/workspace"
)

// sourceFlags say where the records came from.
type sourceFlags struct {
	connection func() kafka.Connection
	topics     []string
	names      []string // of all these flags
}

func (a *app) addSourceFlags(command *cobra.Command, f *sourceFlags) {
	others := flagNames(command.Flags().VisitAll)
	f.connection = a.addKafkaFlags(command)
	command.Flags().StringSliceVar(&f.topics, "topics", nil, "`topics` that should be sealed, beside those that have a log")
	f.names = slices.DeleteFunc(flagNames(command.Flags().VisitAll), func(name string) bool { return slices.Contains(others, name) })
}

func (a *app) replayCommand() *cobra.Command {
	var sources sourceFlags
	var o recompute.Options
	var earlierKeys func() ([]string, error)
	command := &cobra.Command{
		Use:   "replay [FILE...]",
		Short: "Recompute checkpoints from the source, and restore what was lost",
		Long: `Read the Kafka topics again, and the original files given as arguments, recompute each
checkpoint, and compare it with what is committed. From --from-offset it goes back to the
first record of any window that reaches that offset. Signatures are left to verify.

--rebuild makes the state folder anew, and puts lost packs back byte for byte, reading as far
back as they need. The pipeline must be stopped for that. It refuses an archive that is
behind the ledger or the old state. It never overwrites: remove a pack
that verify reports as altered first.`,
		Example: `  epochseal replay --from-offset 120000 --brokers kafka:9092 --log weather/2
  epochseal replay --rebuild readings/*.csv`,
		RunE: func(command *cobra.Command, files []string) error {
			if o.From < 0 {
				return fault.Usagef("--from-offset %d: offsets start at 0", o.From)
			}
			if !o.Restore {
				a.noteUnused("without --rebuild", append([]string{"key", "signing-key"}, ledgerFlags...)...)
			}
			keys, err := earlierKeys()
			if err != nil {
				return err
			}
			return a.replay(command.Context(), o, node.Options{EarlierKeys: keys, Logger: a.logger}, sources, files)
		},
	}
	a.addSourceFlags(command, &sources)
	earlierKeys = addEarlierKeysFlag(command)
	command.Flags().Int64Var(&o.From, "from-offset", 0, "first `offset` to compare, in each log")
	command.Flags().StringVar(&o.Log, "log", "", "only this `topic/partition`")
	command.Flags().BoolVar(&o.Restore, "rebuild", false, "restore the state folder and lost packs")
	return command
}

func (a *app) replay(ctx context.Context, o recompute.Options, writer node.Options, sources sourceFlags, files []string) error {
	w, err := workspace.OpenExisting(ctx, a.workspace)
	if err != nil {
		return err
	}
	o.Catalog = w.Catalog
	if o.Restore {
		if err := node.RebuildState(ctx, w, writer); err != nil {
			return err
		}
		a.out.Noticef("Rebuilt %s from the archive.", w.Options.Path("state"))
		o.SpoolDir = w.Options.Path()
	}
	report := &finding.Report{Pipeline: w.Catalog.Pipeline}
	result, err := a.compareWithSource(ctx, o, sources, files, report, recompute.Archived)
	a.showFindings(report)
	for _, pack := range result.Restored {
		a.out.Linef("restored %s", pack)
	}
	if err != nil {
		return err
	}
	a.showComparison(result, report.Verdict())
	return report.Err()
}

func (a *app) verifySource(ctx context.Context, f *verifyFlags, files []string) (*finding.Report, error) {
	report, err := a.verifyArchive(ctx, f)
	if err != nil {
		return report, err
	}
	w, err := workspace.OpenToRead(ctx, a.workspace)
	if err != nil {
		return report, err
	}
	result, err := a.compareWithSource(ctx, recompute.Options{Catalog: w.Catalog}, f.sourceFlags, files, report, recompute.Verified)
	if err == nil {
		a.showComparison(result, report.Verdict())
	}
	return report, err
}

func (a *app) compareWithSource(ctx context.Context, o recompute.Options, sources sourceFlags, files []string, report *finding.Report,
	compare func(context.Context, recompute.Options, *finding.Report) (recompute.Result, error),
) (recompute.Result, error) {
	if len(files) > 0 {
		set, err := file.Gather(ctx, file.Arguments{Paths: files, Stdin: a.stdin, Except: a.workspace.Path()})
		if err != nil {
			return recompute.Result{}, err
		}
		defer set.Close()
		o.Files = set.Files
	}
	bar := a.out.Progress("Comparing with the source")
	defer bar.Close()
	o.Kafka, o.Topics, o.Logger, o.Progress = sources.connection(), sources.topics, a.logger, bar.Set
	return compare(ctx, o, report)
}

func (a *app) showComparison(result recompute.Result, verdict finding.Verdict) {
	for _, imported := range result.Imports {
		a.out.Linef("Reading: %s: %s.", text.Safe(imported.File), strings.Join(imported.Description, "; "))
	}
	if result.Uncompared > 0 {
		a.out.Linef("Not compared: %s, which the source cannot give.", text.Count(result.Uncompared, "sealed record"))
	}
	a.out.Linef("Source: read %s, and recomputed %s identically.", text.Count(result.Records, "record"), text.Count(result.Revisions, "revision"))
	a.out.Object(struct {
		Kind    string          `json:"kind"`
		Verdict finding.Verdict `json:"verdict"`
		recompute.Result
	}{"source", verdict, result})
}
