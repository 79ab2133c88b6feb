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

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/app/cluster"
	"github.com/epochseal/epochseal/internal/app/drift"
	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	// boundedRetries is how often a partition of a bounded run may restart without making progress.
	boundedRetries = 5
	// stepTimeout bounds each step of a shutdown after the partitions have drained.
	stepTimeout = time.Second
	// stopTimeout bounds the whole shutdown, and leaves time to exit within the documented 10 seconds.
	stopTimeout = 9500 * time.Millisecond
)

// Pipeline is a run in progress.
type Pipeline struct {
	Node  *node.Node
	Kafka *kafka.Client

	options    Options
	logger     *slog.Logger
	started    time.Time
	publisher  *cluster.Publisher
	topics     *topics
	partitions *partitions
	splits     *splitDetector
	drift      *drift.Watcher
	phase      atomic.Value // holds a status.Phase
	owners     atomic.Pointer[map[string]kafka.Peer]
	strangers  atomic.Pointer[[]string]
	// closers are the steps of the shutdown, in the order in which they were registered.
	closers []func(context.Context) error
}

// Run seals Kafka topics until ctx ends, which is not an error. A bounded run stops at the end of
// the topics instead. Run returns the last status, whose Node is nil if the run never started.
//
// A call that hangs, as on a lost mount, cannot be interrupted. So stopTimeout after ctx has ended, Run gives
// up and leaves the run behind. The process must then exit, which is as safe as being killed.
func Run(ctx context.Context, o Options) (status.Status, error) {
	var last status.Status
	ended := make(chan error, 1)
	go func() {
		var err error
		last, err = openRunAndClose(ctx, o)
		ended <- err
	}()
	select {
	case err := <-ended:
		return last, err
	case <-ctx.Done():
	}
	select {
	case err := <-ended:
		return last, err
	case <-cmp.Or(o.Node.Clock, clockwork.NewRealClock()).After(stopTimeout):
		return status.Status{}, fault.Haltf("gave up waiting for a clean stop; see that the archive and the disk of --dir answer. Nothing is lost: the next start reads again what was not committed")
	}
}

func openRunAndClose(ctx context.Context, o Options) (last status.Status, err error) {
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

// onClose registers a step of the shutdown. Steps run in reverse order, each within stepTimeout.
func (p *Pipeline) onClose(step func(context.Context) error) { p.closers = append(p.closers, step) }

// closer adapts a Close method that needs no deadline and cannot fail, for onClose.
func closer(step func()) func(context.Context) error {
	return func(context.Context) error {
		step()
		return nil
	}
}

func (p *Pipeline) close() error {
	var errs []error
	for _, step := range slices.Backward(p.closers) {
		ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
		// A timeout is not an error, since the next start redoes what the step left unfinished.
		if err := step(ctx); !errors.Is(err, context.DeadlineExceeded) {
			errs = append(errs, err)
		}
		cancel()
	}
	return errors.Join(errs...)
}

// open locks the data folder and connects to NATS and Kafka. It writes nothing to the archive.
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
	p.logSettings()
	p.splits, p.partitions = newSplitDetector(p.logger), newPartitions(p.startPartition, p.forgetPartition, p.Node.Settings.Clock, p.logger)
	p.drift = drift.NewWatcher(p.Node.Settings.Clock, p.logger)
	p.onClose(p.drift.Close)
	if err := p.openHTTP(ctx); err != nil {
		return err
	}
	if p.publisher, err = cluster.Open(p.Node, o.Cluster); err != nil {
		return err
	}
	p.onClose(closer(p.publisher.Close))
	if p.Kafka, err = kafka.Connect(ctx, o.Kafka, p.logger); err != nil {
		return err
	}
	p.onClose(closer(p.Kafka.Close))
	logs, err := w.Catalog.Logs(ctx)
	if err != nil {
		return err
	}
	if p.topics, err = openTopics(ctx, p.Kafka, o, logs, p.logger); err != nil {
		return err
	}
	if o.TopicPattern.IsSet() && !o.UntilEnd {
		p.onClose(closer(p.topics.follow(p.Node.Settings.Clock)))
	}
	p.logger.Info("connected to Kafka", "brokers", p.Kafka.Brokers(), "embedded", p.Kafka.Embedded(), "topics", p.topics.list())
	return p.publishStatus()
}

// logSettings shows where the run writes, since a flag, a variable or a file may have said so. It also warns of
// the flags that are meant for one start, and switch a safeguard off for as long as a service has them.
func (p *Pipeline) logSettings() {
	o, w := &p.options, p.Node.Options
	p.logger.Info("starting", "pipeline", w.Pipeline, "archive", w.ArchiveLocation(), "ledger", w.LedgerLocation(), "dir", w.Path(), "group", o.Group)
	if o.Node.ReplaceKey && !o.UntilEnd {
		p.logger.Warn("--replace-key lets any key take the pipeline over; take it out once the key is replaced")
	}
	if o.AcceptGap && !o.UntilEnd {
		p.logger.Warn("--accept-gap passes over any records that Kafka loses from now on too; take it out once the gap is accepted")
	}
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
	if err := p.publisher.Start(ctx, p.options.Instance); err != nil {
		return err
	}
	if !p.options.UntilEnd {
		return p.serve(ctx)
	}
	err := p.sealToEnd(ctx)
	if ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	// What was sealed is announced even if sealing then failed.
	return errors.Join(err, p.publisher.Flush(ctx))
}

// establish gives the node the stored profile, or else its predecessor's, or one detected from the topics'
// first records. It returns false if a bounded run finds neither a profile nor records.
func (p *Pipeline) establish(ctx context.Context) (established bool, err error) {
	preview, err := (&looker{&p.options, p.Node.Workspace, p.topics, p.logger, false}).look(ctx)
	if err != nil || preview.Profile == nil {
		return false, err
	}
	chosen, exists := *preview.Profile, !preview.New
	if err = p.Node.Establish(ctx, chosen); err != nil && !exists {
		// Another node may have stored a profile first, detected from other records.
		if chosen, exists, _ = p.Node.StoredProfile(ctx); exists {
			if err = p.options.Settings.Confirm(chosen); err == nil {
				err = p.Node.Establish(ctx, chosen)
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
		Source: p.sourceOf(partition), Conversion: o.conversion(partition.Topic), Idle: o.Idle, AcceptGap: o.AcceptGap, Hooks: o.Hooks.Hooks,
	}
	if o.UntilEnd {
		job.Retries = boundedRetries
	}
	job.OnCommit = both(p.publisher.Committed, both(p.drift.Watch(p.Node.Catalog.Log(job.Log)), o.OnCommit))
	watch := p.splits.observer(job.Log)
	job.OnBatch = func(log format.LogID, batch *record.Batch) {
		watch(batch)
		if o.OnBatch != nil {
			o.OnBatch(log, batch)
		}
	}
	return p.Node.StartPartition(job)
}

func (p *Pipeline) forgetPartition(partition kafka.Partition) {
	p.drift.Forget(format.LogID{Pipeline: p.Node.Catalog.Pipeline, Topic: partition.Topic, Partition: partition.Number})
}
