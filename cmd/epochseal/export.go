package main

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/workspace"
)

// reportFormats are all formats but the bundle.
var reportFormats = map[string]export.Writer{"csv": export.CSV, "ndjson": export.NDJSON, "parquet": export.Parquet, "prov": export.Prov}

type exportFlags struct {
	selection
	trustFlags
	stations          repeatedFlag
	format, path      string
	attested, offline bool
}

func (f *exportFlags) toStdout() bool   { return f.path == "-" || f.path == "" }
func (f *exportFlags) hasRecords() bool { return f.format == "ndjson" || f.format == "parquet" }

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	formats := append([]string{"bundle"}, slices.Sorted(maps.Keys(reportFormats))...)
	command := &cobra.Command{
		Use:   "export",
		Short: "Write records, a table of windows, provenance or a bundle of evidence",
		Long: `Write sealed windows, all or some, in a form that other tools read.

  ndjson   the records of the latest revisions, once each, with those marked that a correction excludes
  parquet  the same records in typed columns
  csv      a row for the latest revision of each window, safe to open in a spreadsheet
  prov     the lineage of every revision, from source to anchor, as PROV-O and SOSA in JSON-LD
  bundle   every revision with its records and proofs, which verify checks offline; --station may repeat

By itself, export reports what the archive says. With --key, or any other flag that says whom to trust, it
checks the windows as verify does, and writes only what passed. If that fails, it writes nothing and exits with status 1.`,
		Example: `  epochseal export --format parquet --key signer.pub -o readings.parquet
  epochseal export --format csv -o windows.csv
  epochseal export --format prov --station 433 --from 2020-01-01 --to 2020-02-01
  epochseal export --format bundle --station 427 --station 433 --from 2020-01-01 -o berlin.bundle`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case !slices.Contains(formats, f.format):
				return fault.Usagef("--format %q: use one of %s", f.format, strings.Join(formats, ", "))
			case f.format != "bundle" && a.typed["attested"]:
				return fault.Usagef("--attested is for --format bundle")
			case f.format != "bundle" && len(f.stations.values) > 1:
				return fault.Usagef("--format %s takes one --station, or none for all", f.format)
			case f.toStdout() && a.out.json:
				return fault.Usagef("--json reports on an export to a file; name one with -o, or use `epochseal windows --json`")
			case f.toStdout() && f.format == "parquet" && isTerminal(a.out.stdout):
				return fault.Usagef("Parquet is not text; send it to a file with -o")
			case !f.given():
				a.noteUnused("without --key", "offline")
			}
			return a.export(command.Context(), &f)
		},
	}
	flags := command.Flags()
	f.addRangeFlags(command)
	f.stations.watch(flags.Lookup("station"))
	flags.StringVar(&f.format, "format", "csv", "`format` to write: "+strings.Join(formats, ", "))
	flags.StringVarP(&f.path, "output", "o", "-", "`file` to write, or - for standard output")
	addAttestedFlag(command, &f.attested)
	f.addTrustFlags(command)
	f.addRequireAnchoredFlag(command)
	flags.Lookup("key").Usage = "verify what is exported against this public key `file` of the operator; may repeat"
	flags.BoolVar(&f.offline, "offline", false, "verify without reading the ledger or asking witnesses; a log that was cut short then goes unnoticed")
	completeWith(command, "format", formats...)
	return command
}

// exportJob is one export.
type exportJob struct {
	*app
	flags  *exportFlags
	source export.Selection
	// checks is what the export is verified against. It is zero if it is not.
	checks  verify.Options
	written export.Written
}

func (a *app) export(ctx context.Context, f *exportFlags) error {
	filter, err := f.filter()
	if err != nil {
		return err
	}
	j := &exportJob{app: a, flags: f}
	j.source.Filter = prove.Selection{Stations: f.stations.values, Filter: filter}.Covering()
	if f.given() {
		err = j.runVerified(ctx)
	} else {
		err = j.run(ctx)
	}
	if err == nil {
		j.showWritten()
	}
	return err
}

func (j *exportJob) run(ctx context.Context) error {
	w, err := workspace.OpenExisting(ctx, j.workspace)
	if err != nil {
		return err
	}
	j.source.Catalog = w.Catalog
	return j.deliver(func(out io.Writer) error {
		if !j.flags.hasRecords() {
			j.source.Heads = j.headsToShow(ctx, w)
		}
		return j.write(ctx, out)
	})
}

// deliver sends the output of write where the flags say.
func (j *exportJob) deliver(write func(io.Writer) error) error {
	switch {
	case !j.flags.toStdout():
		return export.ToFile(j.flags.path, write)
	case j.flags.hasRecords():
		out := j.out.Verbatim()
		return errors.Join(write(out), out.Close())
	}
	return write(j.out)
}

func (j *exportJob) write(ctx context.Context, out io.Writer) (err error) {
	if j.flags.format == "bundle" {
		j.written.Windows, err = j.writeBundle(ctx, out)
	} else {
		j.written, err = reportFormats[j.flags.format](ctx, out, j.source)
	}
	return err
}

func (j *exportJob) showWritten() {
	w := j.written
	for _, removal := range w.Removed {
		j.out.Noticef("Removed: the export lacks the records of %s", removal)
	}
	if w.Windows+len(w.Removed) == 0 {
		j.out.Noticef("No sealed window matches.")
	}
	if j.flags.hasRecords() && !j.flags.given() {
		j.out.Noticef("Note: these are the records that the archive shows; with --key, export verifies them.")
	}
	if w.Excluded > 0 {
		j.out.Noticef("Corrections exclude all or part of %s. The export has their sealed values, marked with _excluded.", text.Count(w.Excluded, "record"))
	}
	if j.flags.toStdout() {
		return
	}
	what := text.Count(w.Windows, "window")
	if j.flags.hasRecords() {
		what = text.Count(w.Records, "record") + " of " + what
	}
	j.out.Noticef("Wrote %s to %s.", what, text.Safe(j.flags.path))
	j.out.Object(struct {
		File    string         `json:"file"`
		Written export.Written `json:",embed"`
	}{j.flags.path, w})
}
