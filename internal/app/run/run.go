// Package run is the service behind the run command: it seals the Kafka partitions that its
// consumer group assigns to this node.
package run

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/epochseal/epochseal/internal/app/cluster"
	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/app/web"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	// boundedRetries is how often a partition of a bounded run recovers without progress.
	boundedRetries = 5
	// stepTime bounds each step of a shutdown after the partitions have drained.
	stepTime = time.Second
)

// Options configure Run. What is left empty takes its default.
type Options struct {
	Workspace workspace.Options
	Node      node.Options
	// Kafka's Dir is filled in. Its Listen defaults to kafka.DefaultListen, and in a bounded
	// run, to which nobody else needs to connect, to kafka.AnyPort.
	Kafka kafka.Connection
	// Cluster's NATSListen has defaults like those of Kafka's Listen.
	Cluster cluster.Options
	// Topics default to the pipeline's name.
	Topics   []string
	Settings profile.Settings
	// Start applies to the topics of which the archive has no log.
	Start kafka.Start
	Idle  time.Duration
	// UntilEnd seals what the topics hold now, anchors it and returns.
	UntilEnd       bool
	AcceptGap      bool
	AllowCompacted bool

	Group          string
	Instance       string
	SessionTimeout time.Duration

	// HTTP serves nothing without an address.
	HTTP web.Options

	Hooks
}

// Hooks observe a run. All are optional.
type Hooks struct {
	control.Hooks
	// OnListen is called once the topics can be produced to. The pipeline may have no profile yet.
	OnListen func(*Pipeline)
	// OnEstablish is called once the pipeline has its profile and key, before any sealing.
	OnEstablish func(p *Pipeline, created bool)
	// OnStatus is called from one goroutine, about once a second.
	OnStatus func(status.Status)
	// OnAnchoring follows the wait for the ledger at the end of a bounded run.
	OnAnchoring func(done, total int64)
}

// Pipeline is a run in progress.
type Pipeline struct {
	Node  *node.Node
	Kafka *kafka.Client

	options    Options
	logger     *slog.Logger
	started    time.Time
	outlet     *cluster.Publisher
	topics     *topics
	partitions *partitions
	splits     *splitWatch
	phase      atomic.Value // NodePhase
	owners     atomic.Pointer[map[string][]kafka.Partition]
	// closers undo what was opened, last first.
	closers []func(context.Context) error
}

// Run seals Kafka topics until ctx ends, which is no error, or in a bounded run until their
// end. It returns the last status, which has no Node if the run never began.
func Run(ctx context.Context, o Options) (last status.Status, err error) {
	p := &Pipeline{options: o, started: time.Now().UTC()}
	p.phase.Store(status.Waiting)
	if err = p.open(ctx); err == nil {
		err = p.run(ctx)
		last = p.Status()
	}
	if ctx.Err() != nil && !o.UntilEnd && errors.Is(err, ctx.Err()) {
		err = nil
	}
	return last, errors.Join(err, p.close())
}

// onClose registers a step of the shutdown. Steps run in reverse order, each within stepTime.
func (p *Pipeline) onClose(step func(context.Context) error) { p.closers = append(p.closers, step) }

func (p *Pipeline) close() error {
	var errs []error
	for _, step := range slices.Backward(p.closers) {
		ctx, cancel := context.WithTimeout(context.Background(), stepTime)
		// What a step could not finish in time, the next start makes up for.
		if err := step(ctx); !errors.Is(err, context.DeadlineExceeded) {
			errs = append(errs, err)
		}
		cancel()
	}
	return errors.Join(errs...)
}

// open takes the data folder and reaches Kafka. It writes nothing to the archive.
func (p *Pipeline) open(ctx context.Context) error {
	o := &p.options
	w, err := workspace.Open(ctx, o.Workspace)
	if err != nil {
		return err
	}
	if err := o.complete(ctx, w); err != nil {
		return err
	}
	if p.Node, err = node.Open(ctx, w, o.Node); err != nil {
		return err
	}
	p.onClose(p.Node.Close)
	p.logger = p.Node.Settings.Logger
	p.splits, p.partitions = newSplitWatch(p.logger), newPartitions(p.startPartition, p.logger)
	if err := p.openHTTP(ctx); err != nil {
		return err
	}

	if err := p.openOutlet(); err != nil {
		return err
	}
	if p.Kafka, err = kafka.Connect(ctx, o.Kafka, p.logger); err != nil {
		return err
	}
	p.onClose(func(context.Context) error {
		p.Kafka.Close()
		return nil
	})
	logs, err := w.Catalog.Logs(ctx)
	if err != nil {
		return err
	}
	if p.topics, err = openTopics(ctx, p.Kafka, o, logs); err != nil {
		return err
	}
	p.logger.Info("connected to Kafka", "brokers", p.Kafka.Brokers(), "embedded", p.Kafka.Embedded(), "topics", o.Topics)
	return p.publishStatus()
}

// complete fills in the defaults, and refuses what is wrong before anything is started.
func (o *Options) complete(ctx context.Context, w *workspace.Workspace) error {
	if len(o.Topics) == 0 {
		o.Topics = []string{w.Catalog.Pipeline}
	}
	o.Topics = slices.Compact(slices.Sorted(slices.Values(o.Topics)))
	o.Group = cmp.Or(o.Group, "epochseal-"+w.Catalog.Pipeline)
	o.Instance = cmp.Or(o.Instance, kafka.DefaultInstance(w.Options.Path()))
	o.Kafka.Dir = w.Options.Path()
	switch {
	case len(o.Kafka.Brokers) > 0 && o.Kafka.Listen != "":
		return fault.Usagef("--kafka-listen is for the embedded broker; leave out either it or --brokers")
	case o.UntilEnd:
		o.Kafka.Listen = cmp.Or(o.Kafka.Listen, kafka.AnyPort)
	default:
		o.Kafka.Listen = cmp.Or(o.Kafka.Listen, kafka.DefaultListen)
	}
	for _, topic := range o.Topics {
		if err := kafka.CheckTopic(topic); err != nil {
			return err
		}
	}
	if err := o.completeCluster(); err != nil {
		return err
	}
	group := o.group()
	if err := group.Check(); err != nil {
		return err
	}
	stored, exists, err := w.StoredProfile(ctx)
	if err != nil || exists {
		return cmp.Or(err, o.Settings.Confirm(stored))
	}
	// Stand-ins for the fields that are yet to be detected.
	undetected := profile.Default()
	undetected.StationField, undetected.TimeField = "(station)", "(time)"
	_, err = o.Settings.Apply(undetected)
	return err
}

func (o *Options) group() kafka.Group {
	return kafka.Group{Name: o.Group, Instance: o.Instance, SessionTimeout: o.SessionTimeout, Topics: o.Topics}
}

func (p *Pipeline) run(ctx context.Context) error {
	if p.options.OnListen != nil {
		p.options.OnListen(p)
	}
	if established, err := p.establish(ctx); !established {
		return err
	}
	p.phase.Store(status.Sealing)
	defer p.phase.Store(status.Stopping)
	if err := p.outlet.Start(ctx, p.options.Instance); err != nil {
		return err
	}
	if p.options.UntilEnd {
		return p.announceRest(ctx, p.sealToEnd(ctx))
	}
	return p.serve(ctx)
}

// establish takes the stored profile, or settles one from the topics' first records. A
// bounded run that finds neither has nothing to do.
func (p *Pipeline) establish(ctx context.Context) (established bool, err error) {
	settled, exists, err := p.Node.StoredProfile(ctx)
	if err == nil && !exists {
		sample, err := p.topics.awaitSample(ctx, func() { p.logger.Info("waiting for the first records, from which the profile is settled") })
		if err != nil || len(sample) == 0 {
			return false, err
		}
		if settled, err = profileFor(sample, p.options.Settings); err != nil {
			return false, err
		}
	} else if err != nil {
		return false, err
	}
	if err = p.Node.Establish(ctx, settled); err != nil && !exists {
		// Another node may have settled it first, from other records.
		if settled, exists, _ = p.Node.StoredProfile(ctx); exists {
			if err = p.options.Settings.Confirm(settled); err == nil {
				err = p.Node.Establish(ctx, settled)
			}
		}
	}
	if err == nil && p.options.OnEstablish != nil {
		p.options.OnEstablish(p, !exists)
	}
	return err == nil, err
}

func (p *Pipeline) startPartition(partition kafka.Partition) control.Partition {
	o := &p.options
	job := control.Job{
		Log:    format.LogID{Pipeline: p.Node.Catalog.Pipeline, Topic: partition.Topic, Partition: partition.Number},
		Source: p.topics.source(partition), Idle: o.Idle, AcceptGap: o.AcceptGap, Hooks: o.Hooks.Hooks,
	}
	if o.UntilEnd {
		job.Retries = boundedRetries
	}
	job.OnCommit = p.onCommit
	watch := p.splits.observer(job.Log)
	job.OnBatch = func(log format.LogID, batch *record.Batch) {
		if watch(batch); o.OnBatch != nil {
			o.OnBatch(log, batch)
		}
	}
	return p.Node.StartPartition(job)
}
