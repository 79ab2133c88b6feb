package service

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/stage"
)

const statusInterval = time.Second

// Partitions returns the status of this node's partition actors, and the totals of all that
// it has had. Like Status it waits for nothing, and is safe for concurrent use.
func (p *Pipeline) Partitions() ([]stage.PartitionStatus, stage.Totals) {
	return p.partitions.statuses()
}

// Status returns a recent view of the run.
func (p *Pipeline) Status() Status {
	o := &p.options
	partitions, totals := p.Partitions()
	s := Status{Version: statusVersion, Pipeline: p.Node.Catalog.Pipeline, Time: time.Now().UTC(), Node: &NodeStatus{
		Instance: o.Instance, PID: os.Getpid(), Started: p.started, Brokers: p.Kafka.Brokers(), Group: o.Group, Topics: o.Topics,
		Phase: p.phase.Load().(NodePhase), Totals: totals, SplitStations: p.splits.stations(),
	}}
	if owners := p.owners.Load(); owners != nil {
		for owner, owned := range *owners {
			for _, partition := range owned {
				s.partition(format.LogID{Pipeline: s.Pipeline, Topic: partition.Topic, Partition: partition.Number}).Owner = owner
			}
		}
	}
	for _, actor := range partitions {
		line := s.partition(actor.Log)
		line.Owner, line.Problem = o.Instance, actor.Problem
		line.Entries, line.Settled, line.ReadTo = actor.Head.Size, actor.Head.Settled, actor.ReadTo
		line.Live = &LiveStatus{Phase: actor.Phase, Lag: actor.Lag, Open: actor.Open, PendingRejects: actor.PendingRejects,
			Recoveries: actor.Recoveries, Totals: actor.Totals}
	}
	if anchor := p.Node.Anchor(); anchor != nil {
		s.addBacklog(anchor.Status())
	}
	s.Anchoring.Node = p.outlet.AnchorNode()
	return s
}

func (s *Status) addBacklog(anchor stage.AnchorStatus) {
	s.Anchoring = AnchoringStatus{Unanchored: new(int64), Since: anchor.Since.UTC(), Unfiled: anchor.Unfiled}
	if anchor.Problem != nil {
		s.Anchoring.Problem = anchor.Problem.Error()
	}
	anchored := map[format.LogID]int64{}
	for _, log := range anchor.Logs {
		if line := s.partition(log.Head.Log); line.Live == nil {
			line.Entries, line.Settled = log.Head.Size, log.Head.Settled
		}
		if log.Anchored != nil {
			anchored[log.Head.Log] = log.Anchored.HeadSize
		}
	}
	// Counted here, since the actor hears of a commit a moment after its partition.
	for i := range s.Partitions {
		line := &s.Partitions[i]
		line.Unanchored = new(max(0, line.Entries-anchored[s.logOf(line)]))
		*s.Anchoring.Unanchored += *line.Unanchored
	}
}

// publishStatus keeps the status file fresh until the run closes.
func (p *Pipeline) publishStatus() error {
	file := newStatusFile(p.Node.Options)
	if err := file.publish(p.Status()); err != nil {
		return fmt.Errorf("publish the status: %w", err)
	}
	failing := false
	publish := func(context.Context) {
		status := p.Status()
		err := file.publish(status)
		if err != nil && !failing {
			p.logger.Warn("cannot publish the status; sealing goes on", "error", err)
		}
		if failing = err != nil; p.options.OnStatus != nil {
			p.options.OnStatus(status)
		}
	}
	stop := every(statusInterval, publish)
	p.onClose(func(ctx context.Context) error {
		stop()
		publish(ctx)
		return file.close()
	})
	return nil
}
