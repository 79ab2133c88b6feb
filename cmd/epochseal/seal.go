package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/seal"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) sealCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "seal FILE...",
		Short: "Seal the records in files",
		Long: `Seal the records in files, folders or standard input (-), and anchor them.

Files may be NDJSON, JSON, CSV or TSV, also in gzip, zstd or ZIP, or .xlsx workbooks or Avro
container files.

Station, time and measured fields are detected, shown, and tried on the whole file. If the pipeline
exists, or flags give the station, the time and --aggregate, only a file's first 10,000
records are tried, except by --dry-run and --strict. If the result is in
doubt, nothing is written: seal shows why, and the command for each way out. On a terminal it
asks instead.

The first seal fixes the pipeline's profile. How a file is read (--timezone, --time-format,
--separator and the like) may differ from one seal to the next.

Records that are sealed already add nothing, and a late or changed one makes a new revision of
its window. Records that cannot be read are kept as rejects. After an interruption, seal the
same file again.

With --supersede the files are a new edition. Older records of the same station and time stay
sealed, but a correction in the register excludes the values that the files replace.`,
		Example: `  epochseal seal --dry-run readings.csv
  epochseal seal stundenwerte_TU_00433_akt.zip --drop QN_9
  epochseal seal garden.csv --station garden --timezone Europe/Berlin --window 1h
  epochseal seal revised.csv --supersede --reason 'second edition'
  zcat *.ndjson.gz | epochseal seal - --station-field device.id --strict`,
		Args: cobra.MinimumNArgs(1),
	}
	var o seal.Options
	flags := command.Flags()
	flags.BoolVar(&o.DryRun, "dry-run", false, "show what is detected, the first records and the rejects, and write nothing")
	flags.BoolVar(&o.Strict, "strict", false, "seal nothing if any record would be rejected")
	flags.BoolVar(&o.AcceptGap, "accept-gap", false, "give up the unfinished import of another file, which auditors will see")
	given, reading, nodeOptions := addProfileFlags(command), a.addReadingFlags(command), a.addNodeFlags(command)
	var decoding decode.Options
	addDecodeFlags(command, &decoding, &o.Conversion.AcceptChange)
	superseding := a.addSupersedeFlags(command)
	command.RunE = func(command *cobra.Command, paths []string) (err error) {
		if o.Node, err = nodeOptions(); err != nil {
			return err
		}
		if o.Conversion.Decoding, err = decoding.Resolve(); err != nil {
			return err
		}
		if o.Supersede, err = superseding(o.DryRun); err != nil {
			return err
		}
		w, err := workspace.Open(command.Context(), a.workspace)
		if err != nil {
			return err
		}
		o.Arguments, o.Reading = a.inputArguments(paths), *reading
		o.Reading.Given = given()
		return seal.Files(command.Context(), w, o, &sealOutput{
			output: a.out, workspace: w, dryRun: o.DryRun, supersede: o.Supersede != nil, showVouched: func() { a.showVouched(o.Node) },
		})
	}
	a.offerWaysOut(command)
	return command
}
