package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/write/control"
)

const statusInterval = time.Second

// Partitions returns the status of this node's partition actors, and totals that include the
// partitions it no longer owns. Like Status, it does not block and is safe for concurrent use.
func (p *Pipeline) Partitions() ([]control.PartitionStatus, control.Totals) {
	return p.partitions.statuses()
}

// Status returns a recent view of the run.
func (p *Pipeline) Status() status.Status {
	o := &p.options
	partitions, totals := p.Partitions()
	s := status.Status{Version: status.Version, Pipeline: p.Node.Catalog.Pipeline, Time: time.Now().UTC(), Node: &status.Node{
		Instance: o.Instance, PID: os.Getpid(), Started: p.started, Brokers: p.Kafka.Brokers(), Group: o.Group, Topics: p.topics.list(),
		Phase: p.phase.Load().(status.Phase), Totals: totals, SplitStations: p.splits.stations(),
		TopicPattern: o.TopicPattern.String(), PassedOver: p.topics.problems(), Strangers: p.knownStrangers(),
	}}
	s.Warnings = p.drift.Warnings()
	if err := p.problem(); err != nil {
		s.Node.Problem = err.Error()
	}
	if owners := p.owners.Load(); owners != nil {
		for owner, owned := range *owners {
			for _, partition := range owned.Partitions {
				s.Line(format.LogID{Pipeline: s.Pipeline, Topic: partition.Topic, Partition: partition.Number}).Owner = owner
			}
		}
	}
	for _, actor := range partitions {
		line := s.Line(actor.Log)
		line.Owner, line.Problem = o.Instance, actor.Problem
		line.Entries, line.Settled, line.ReadTo = actor.Head.Size, actor.Head.Settled, actor.ReadTo
		line.Live = &status.Live{Phase: actor.Phase, Lag: actor.Lag, Open: actor.Open, PendingRejects: actor.PendingRejects,
			Recoveries: actor.Recoveries, SealedEarly: actor.SealedEarly, Totals: actor.Totals}
	}
	if anchor := p.Node.Anchor(); anchor != nil {
		s.SetBacklog(anchor.Status())
	}
	if err := p.publisher.LeaseProblem(); err != nil {
		s.Anchoring.Problem = "the anchor lease is out of reach: " + err.Error()
	}
	s.Anchoring.Node = p.publisher.AnchorNode()
	s.Register = status.LiveRegister(p.Node.RegisterProblem(), p.Node.Attesters())
	return s
}

// problem returns what keeps the process from reading, or nil. Kafka must be connected.
func (p *Pipeline) problem() error { return cmp.Or(p.Node.Problem(), p.Kafka.Problem()) }

// publishStatus rewrites the status file every statusInterval until the run closes.
func (p *Pipeline) publishStatus() error {
	file := status.NewFile(p.Node.Options)
	if err := file.Publish(p.Status()); err != nil {
		return fmt.Errorf("publish the status: %w", err)
	}
	failing := false
	publish := func(context.Context) {
		current := p.Status()
		p.partitions.warnOfSlowCommits()
		err := file.Publish(current)
		if err != nil && !failing {
			p.logger.Warn("cannot publish the status; sealing goes on", "error", err)
		}
		failing = err != nil
		if p.options.OnStatus != nil {
			p.options.OnStatus(current)
		}
	}
	stop := every(clockwork.NewRealClock(), statusInterval, publish)
	p.onClose(func(ctx context.Context) error {
		stop()
		publish(ctx)
		return file.Close()
	})
	return nil
}
