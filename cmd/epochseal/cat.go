package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) catCommand() *cobra.Command {
	var chosen selection
	var place query.Place
	var rejects, mappings bool
	command := &cobra.Command{
		Use:   "cat",
		Short: "Print a window's records, the rejects or the mappings",
		Long: `Print the payload of a station's window: its canonical records, one to a line, byte for
byte as they were sealed. Where the station arrived on several partitions, print the union
of the parts, or one part with --log. The exit status is 1 if a payload has been altered.
With --mappings, print each mapping and schema entry in full, as a line of JSON with its log
and index.`,
		Example: `  epochseal cat --station 433 --at 2020-01-01T06:00Z
  epochseal cat --station 433 --at 2020-01-01T06:00Z --revision 0
  epochseal cat --rejects
  epochseal cat --mappings | jq -r '.entry.program // empty'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !rejects && !mappings && (chosen.station == "" || chosen.at.time == nil) {
				return fault.Usagef("name a window with --station and --at, or ask for --rejects or --mappings")
			}
			w, err := workspace.OpenExisting(command.Context(), a.workspace)
			if err != nil {
				return err
			}
			w.Catalog.RememberRegisterSize()
			if rejects {
				return a.catLogs(command.Context(), w.Catalog, place.Log, query.CatRejects, "reject")
			}
			if mappings {
				return a.catLogs(command.Context(), w.Catalog, place.Log, query.CatMappings, "mapping or schema entry")
			}
			place.Station, place.At = chosen.station, *chosen.at.time
			if !command.Flags().Changed("revision") {
				place.Revision = -1
			}
			return a.catWindow(command.Context(), w.Catalog, place)
		},
	}
	chosen.addWindowFlags(command)
	command.Flags().BoolVar(&rejects, "rejects", false, "print the rejected records, each with its offset and reason")
	command.Flags().BoolVar(&mappings, "mappings", false, "print the entries that say how messages are decoded and mapped")
	command.Flags().Lookup("mappings").Annotations = map[string][]string{typedOnly: {"true"}}
	command.Flags().Int64Var(&place.Revision, "revision", 0, "print the revision with this `number` (default: the latest)")
	command.Flags().StringVar(&place.Log, "log", "", "only from this `topic/partition`")
	command.MarkFlagsMutuallyExclusive("rejects", "mappings", "at")
	command.MarkFlagsMutuallyExclusive("rejects", "mappings", "station")
	command.MarkFlagsMutuallyExclusive("mappings", "revision")
	return command
}

func (a *app) catWindow(ctx context.Context, c archive.Catalog, place query.Place) error {
	parts, err := query.Locate(ctx, c, place)
	if err != nil {
		return err
	}
	if len(parts) > 1 {
		a.out.Noticef("The station arrived on several partitions. This is the union of %s; print one with --log:", text.Count(len(parts), "part"))
		for _, part := range parts {
			a.out.Noticef("  %s: %s", part.Log, text.Count(part.Window.Records, "record"))
		}
	}
	out := a.out.Verbatim()
	if err := errors.Join(query.Cat(ctx, c, parts, out), out.Close()); err != nil {
		return err
	}
	a.noteCorrections(ctx, c, "", parts)
	return nil
}

// logPrinter writes things of one log, and returns their number.
type logPrinter func(context.Context, archive.Catalog, format.LogID, io.Writer) (query.Printed, error)

func (a *app) catLogs(ctx context.Context, c archive.Catalog, only string, write logPrinter, noun string) error {
	logs, err := c.Logs(ctx)
	if err != nil {
		return err
	}
	found := only == ""
	for _, log := range logs {
		if only != "" && log.String() != only {
			continue
		}
		found = true
		out := a.out.Verbatim()
		count, err := write(ctx, c, log, out)
		if err = errors.Join(err, out.Close()); err != nil {
			return err
		}
		a.out.Noticef("%s: %s", log, text.Count(count.Written, noun))
		if count.Removed > 0 {
			a.out.Noticef("%s: this lacks %s that an expiry or an erasure has removed; `epochseal verify` says when and why.", log, text.Count(count.Removed, noun))
		}
	}
	if !found {
		return fault.Usagef("--log %q: the pipeline's logs are %v", only, logs)
	}
	return nil
}
