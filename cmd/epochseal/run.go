package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/run"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/write/control"
)

const minSummaryEvery = 10 * time.Millisecond

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run",
		Short: "Seal Kafka topics as their records arrive",
		Long: `Seal Kafka topics into windows, archive them and anchor them, until stopped. Messages are
JSON objects, keyed by station, unless --decode, --preset or --map say how they become records.
A new pipeline's profile is settled from the first records and the flags given, and is fixed from
then on. Look first with --dry-run.

Without --brokers, a broker is embedded on loopback with its data in DIR. That is for one
machine and for trying things out. Without --nats, so is the NATS server on which each window
is announced. With --cluster-listen, several nodes share the work.

SIGTERM or Ctrl-C commits what is sealed and keeps the open windows for the next start.`,
		Example: `  epochseal run
  epochseal produce readings.csv && epochseal run --until-end
  epochseal run --brokers kafka:9092 --topics uplinks --preset the-things-stack --dry-run
  epochseal run --brokers kafka:9092 --topics meters --decode avro --schema-registry http://registry:8081
  epochseal run --brokers kafka1:9093,kafka2:9093 --topics weather --window 10m \
    --kafka-tls --kafka-sasl scram-sha-512 --kafka-user sealer --kafka-password-file password`,
		Args: cobra.NoArgs,
	}
	options := a.addRunFlags(command)
	dryRun := command.Flags().Bool("dry-run", false, "show what would be detected and sealed from a sample of each topic, and write nothing")
	command.RunE = func(command *cobra.Command, _ []string) error {
		o, err := options()
		if err != nil {
			return err
		}
		if *dryRun {
			return a.previewRun(command.Context(), o)
		}
		collectSooner()
		o.OnEstablish = a.logEstablished
		var bar, anchorBar *progress
		if o.UntilEnd {
			bar, anchorBar = a.out.Progress("Sealing"), a.out.Progress("Anchoring")
			o.OnAnchoring = anchorBar.Set
			o.OnStatus = func(s status.Status) {
				if s.Node.Phase == status.Sealing {
					bar.Set(runProgress(&s))
				}
			}
		}
		last, err := run.Run(command.Context(), o)
		bar.Close()
		anchorBar.Close()
		if last.Node != nil && (err == nil || len(last.Partitions) > 0) {
			a.printRun(&last, o.UntilEnd)
		}
		return err
	}
	return command
}

func (a *app) addRunFlags(command *cobra.Command) func() (run.Options, error) {
	var o run.Options
	flags := command.Flags()
	flags.StringSliceVar(&o.Topics, "topics", nil, "`topics` to seal (default: the pipeline's name, unless --topic-pattern is given)")
	pattern := flags.String("topic-pattern", "", "also seal each topic whose whole name matches this regular `expression`, now or later")
	flags.BoolVar(&o.UntilEnd, "until-end", false, "seal and anchor what the topics hold now, then exit")
	start := flags.String("start", "earliest", "`position` from which a topic is first sealed: earliest, latest, or a date or time")
	flags.DurationVar(&o.Idle, "idle", control.DefaultIdle, "how long a window past its end waits for another record before it is sealed")
	flags.BoolVar(&o.AcceptGap, "accept-gap", false, "go on past records that Kafka has lost, with an entry that auditors see")
	flags.BoolVar(&o.AllowCompacted, "allow-compacted", false, "seal a compacted topic, though it may drop records unnoticed")
	flags.StringVar(&o.Group, "group", "", "consumer group `name` (default epochseal-PIPELINE)")
	flags.StringVar(&o.Instance, "instance", "", "this node's `name` in the group (default: from the host's name and DIR)")
	flags.DurationVar(&o.SessionTimeout, "session-timeout", kafka.DefaultSessionTimeout, "how long a silent node keeps its partitions")
	listen := flags.String("kafka-listen", "", "loopback `address` of the embedded broker (default "+kafka.DefaultListen+", or any free port with --until-end)")
	stationFrom := flags.String("station-from", "", "`source` of the station: record, or key to write the message key into --station-field (default record)")
	timeFrom := flags.String("time-from", "", "`source` of the time: record, or timestamp to write Kafka's into --time-field (default record)")
	completeWith(command, "start", "earliest", "latest")
	completeWith(command, "station-from", profile.FromRecord, profile.FromKey)
	completeWith(command, "time-from", profile.FromRecord, profile.FromTimestamp)
	summaryEvery := flags.Duration("summary-every", control.DefaultSummaryEvery, "least time between the register's summaries, which are what gets attested")
	var auditors requirementFiles
	flags.StringArrayVar(&auditors.auditors, "auditor", nil, "store cosignatures only from the auditor with this public key `file`; may repeat (default: any)")
	addClusterFlags(command, &o.Cluster)
	connection, settings, nodeOptions := a.addKafkaFlags(command), addProfileFlags(command), a.addNodeFlags(command)
	resolveMappings := addTopicDecodeFlags(command, &o)
	httpOptions := a.addHTTPFlags(command, "", "the page, /metrics, /healthz and /readyz")
	return func() (_ run.Options, err error) {
		o.HTTP = httpOptions()
		o.Workspace, o.Kafka, o.Settings = a.workspace, connection(), settings()
		o.Kafka.Listen, o.Settings.StationFrom, o.Settings.TimeFrom = *listen, *stationFrom, *timeFrom
		if o.Idle <= 0 {
			return o, fault.Usagef("--idle %s: give a positive duration, such as 1m", o.Idle)
		}
		if o.Start, err = kafka.ParseStart(*start); err != nil {
			return o, err
		}
		if o.TopicPattern, err = kafka.ParsePattern(*pattern); err != nil {
			return o, err
		}
		if *summaryEvery < minSummaryEvery {
			return o, fault.Usagef("--summary-every %s: give at least %s", summaryEvery, minSummaryEvery)
		}
		if err := resolveMappings(); err != nil {
			return o, err
		}
		if o.Node, err = nodeOptions(); err != nil {
			return o, err
		}
		wanted, err := auditors.load()
		o.Node.Register.SummaryEvery, o.Node.Register.Auditors = *summaryEvery, wanted.Auditors
		return o, err
	}
}

func (a *app) logEstablished(p *run.Pipeline, created bool) {
	if created {
		attributes := []any{"pipeline", p.Node.Catalog.Pipeline}
		for _, setting := range p.Node.Profile.Describe() {
			attributes = append(attributes, setting.Flag, strings.ReplaceAll(setting.Value, `"`, ""))
		}
		a.logger.Info("created the pipeline; its profile is now fixed", attributes...)
	}
	if a.onlyLocalLedger(p.Node.Settings) && len(p.Node.Settings.Register.Auditors) == 0 {
		a.logger.Warn(ledger.LocalNotice)
	}
}

func runProgress(s *status.Status) (done, total int64) {
	done, total = s.Node.Totals.Read, s.Node.Totals.Read
	for _, p := range s.Partitions {
		if p.Live != nil {
			total += p.Live.Lag
		}
	}
	return done, total
}

func (a *app) printRun(last *status.Status, untilEnd bool) {
	if untilEnd && last.Node.Phase == status.Waiting {
		a.out.Noticef("The topics hold no records, so no pipeline was created; fill them with `epochseal produce FILE`.")
	}
	a.out.Linef("%s.", describeRun(last.Node.Totals))
	a.out.Object(last.Node.Totals)
}

func describeRun(t control.Totals) string {
	return fmt.Sprintf("Read %s and sealed %s: %s accepted, %s, %s rejected", text.Count(t.Read, "record"), text.Count(t.Windows, "window"),
		humanize.Comma(t.Accepted), text.Count(t.Duplicates, "duplicate"), humanize.Comma(t.Rejected))
}
