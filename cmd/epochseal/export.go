package main

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/workspace"
)

// exporter writes the chosen windows in one format, and counts them.
type exporter func(ctx context.Context, out io.Writer, w *workspace.Workspace, filter archive.Filter) (windows int, err error)

func (a *app) exportCommand() *cobra.Command {
	stations, attested := new(repeatedFlag), new(attestedFlags)
	exporters := map[string]exporter{
		"bundle": a.bundleExporter(stations, attested),
		"csv":    a.reportExporter(export.CSV),
		"prov":   a.reportExporter(export.Prov),
	}
	formats := slices.Sorted(maps.Keys(exporters))
	command := &cobra.Command{
		Use:   "export",
		Short: "Write windows as a table, as provenance or as a bundle of evidence",
		Long: `Write sealed windows, all or some, in a form that other tools read.

  csv     a row for the latest revision of each window, safe to open in a spreadsheet
  prov    the lineage of every revision, from source to anchor, as PROV-O and SOSA in JSON-LD
  bundle  every revision with its records and proofs, which verify checks offline; --station may repeat

csv and prov report what the archive says. To check it, use verify.`,
		Example: `  epochseal export --format csv -o windows.csv
  epochseal export --format prov --station 433 --from 2020-01-01 --to 2020-02-01
  epochseal export --format bundle --station 427 --station 433 --from 2020-01-01 -o berlin.bundle`,
		Args: cobra.NoArgs,
	}
	attested.addAttestedFlags(command)
	var chosen selection
	chosen.addRangeFlags(command)
	stations.watch(command.Flags().Lookup("station"))
	format := command.Flags().String("format", "csv", "`format` to write: "+strings.Join(formats, ", "))
	path := command.Flags().StringP("output", "o", "-", "`file` to write, or - for standard output")
	completeWith(command, "format", formats...)
	command.RunE = func(command *cobra.Command, _ []string) error {
		filter, err := chosen.filter()
		if err != nil {
			return err
		}
		if exporters[*format] == nil {
			return fault.Usagef("--format %q: use one of %s", *format, strings.Join(formats, ", "))
		}
		if *format != "bundle" && (a.typed["attested"] || a.typed["head"]) {
			return fault.Usagef("--attested and --head are for --format bundle")
		}
		if len(stations.values) > 1 && *format != "bundle" {
			return fault.Usagef("--format %s takes one --station, or none for all", *format)
		}
		return a.export(command.Context(), exporters[*format], filter, *path)
	}
	return command
}

func (a *app) export(ctx context.Context, write exporter, filter archive.Filter, path string) error {
	toStdout := path == "-" || path == ""
	if toStdout && a.out.json {
		return fault.Usagef("an export is not lines of JSON; send it to a file with -o, or use `epochseal windows --json`")
	}
	w, err := workspace.OpenExisting(ctx, a.workspace)
	if err != nil {
		return err
	}
	var windows int
	writeTo := func(out io.Writer) (err error) {
		if windows, err = write(ctx, out, w, filter); err == nil && windows == 0 {
			a.out.Noticef("No sealed window matches.")
		}
		return err
	}
	if toStdout {
		return writeTo(a.out)
	}
	if err := export.ToFile(path, writeTo); err != nil {
		return err
	}
	a.out.Noticef("Wrote %s to %s.", text.Count(windows, "window"), text.Safe(path))
	a.out.Object(map[string]any{"file": path, "windows": windows})
	return nil
}

// reportExporter makes an exporter for a format that also works when the ledger cannot be read.
func (a *app) reportExporter(write func(context.Context, io.Writer, export.Selection) (int, error)) exporter {
	return func(ctx context.Context, out io.Writer, w *workspace.Workspace, filter archive.Filter) (int, error) {
		return write(ctx, out, export.Selection{Catalog: w.Catalog, Filter: filter, Heads: a.headsToShow(ctx, w)})
	}
}
