package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/produce"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/source/file"
)

func (a *app) produceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "produce FILE...",
		Short: "Write the records in files to a Kafka topic",
		Long: `Write the records in files, folders or standard input (-) to a Kafka topic, as JSON and keyed
by station. Files are read as seal reads them, so run gives them the same roots.

Without --brokers the records go to the broker embedded in DIR, whether or not run is up.
Producing a file twice is harmless: duplicates change no root.`,
		Example: `  epochseal produce readings.csv && epochseal run --until-end
  epochseal produce garden.csv --station garden --timezone Europe/Berlin
  epochseal produce *.ndjson --brokers kafka1:9092 --topic weather`,
		Args: cobra.MinimumNArgs(1),
	}
	var o produce.Options
	connection, reading, flags := a.addKafkaFlags(command), a.addReadingFlags(command), command.Flags()
	flags.StringVar(&o.Topic, "topic", "", "`topic` to write to (default: the pipeline's name)")
	flags.StringVar(&reading.Given.StationField, "station-field", "", "`field` that names the station, as a dotted path (default: detected)")
	flags.StringVar(&reading.Given.TimeField, "time-field", "", "`field` that holds the time (default: detected)")
	flags.StringVar(&reading.Given.Timezone, "timezone", "", "`zone` of times that carry none, such as Europe/Berlin or +01:00 (default UTC)")
	command.RunE = func(command *cobra.Command, paths []string) error {
		o.Workspace, o.Kafka, o.Logger = a.workspace, connection(), a.logger
		o.Arguments, o.Reading = a.inputArguments(paths), *reading
		o.OnPlanned = func(set *file.Set) {
			for _, skipped := range set.Skipped {
				a.out.Noticef("%s", skipped)
			}
			a.out.printFiles(set.Files)
		}
		bar := a.out.Progress("Producing")
		o.OnProgress = bar.Set
		produced, err := produce.Files(command.Context(), o)
		bar.Close()
		if err == nil || produced.Stored > 0 {
			a.out.Linef("Produced %s to topic %s.", text.Count(produced.Stored, "record"), produced.Topic)
			a.out.Object(produced)
		}
		if produced.Unkeyed > 0 {
			a.out.Noticef("Sent %s without a key, for lack of a station or being unreadable; run keeps such records as rejects.", text.Count(produced.Unkeyed, "record"))
		}
		return err
	}
	a.offerWaysOut(command)
	return command
}
