package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source/kafka"
)

// groupInterval is the time between commits of offsets, and between queries of the partitions' owners.
const groupInterval = 2 * time.Second

// commitFunc publishes offsets for the tools that watch a group's lag.
type commitFunc func(context.Context, map[kafka.Partition]int64) error

// serve seals the partitions that the group assigns, until ctx ends, all partitions have halted, or
// another key takes over.
func (p *Pipeline) serve(ctx context.Context) error {
	group := p.options.group()
	group.Topics, group.Label = p.topics.list(), p.ownLabel()
	if err := (&strangerFinder{Pipeline: p}).refuse(ctx, group); err != nil {
		return err
	}
	member, err := p.Kafka.Join(group, p.partitions)
	if err != nil {
		return err
	}
	p.onClose(member.Close)
	stopUpdates := p.startGroupUpdates(member.Commit)
	keyChecks := p.Node.Settings.Clock.NewTicker(groupInterval)
	defer keyChecks.Stop()
	for waiting := true; waiting; {
		select {
		case <-keyChecks.Chan():
			if superseded := p.Node.Superseded(ctx); fault.Permanent(superseded) {
				err, waiting = superseded, false
			}
		case <-p.topics.grown:
			member.Subscribe(p.topics.list())
		case <-ctx.Done():
			waiting = false
		case err = <-member.Failed():
			waiting = false
		case <-p.partitions.ended:
			waiting = p.partitions.halted() < p.topics.known()
		}
	}
	p.logger.Info("stopping; open windows stay open until the next start")
	p.phase.Store(status.Stopping)
	p.partitions.close()
	stopUpdates()
	wait, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	if superseded := p.Node.Superseded(wait); fault.Permanent(superseded) {
		return superseded
	}
	if p.Node.FinishIfAnchoring(wait) != nil {
		p.logger.Info("the rest is summed up, anchored and attested at the next start, or by `epochseal anchor`")
	}
	return errors.Join(err, p.partitions.err())
}

// sealToEnd seals all partitions up to the ends that they had at the start, and anchors them.
// It does not join the group, since it could never finish if other members owned some partitions.
func (p *Pipeline) sealToEnd(ctx context.Context) error {
	if err := p.Kafka.Vacate(ctx, p.options.group()); err != nil {
		return err
	}
	all, err := p.topics.partitions(ctx)
	if err != nil {
		return err
	}
	p.partitions.Assigned(all)
	stopUpdates := p.startGroupUpdates(func(ctx context.Context, offsets map[kafka.Partition]int64) error {
		return p.Kafka.Commit(ctx, p.options.Group, offsets)
	})
	for p.partitions.done() < len(all) && err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-p.partitions.ended:
		}
	}
	p.partitions.close()
	stopUpdates()
	if err == nil {
		p.phase.Store(status.Anchoring)
		if err = p.Node.Finish(ctx, p.options.OnAnchoring); err != nil {
			err = fmt.Errorf("what was read is sealed, but not yet anchored or attested: %w", err)
		}
	}
	return errors.Join(p.partitions.err(), err)
}

// startGroupUpdates commits the settled offsets and refreshes the list of members every
// groupInterval. Sealing depends on neither, so failures are only logged. Calling stop commits once more.
func (p *Pipeline) startGroupUpdates(commitOffsets commitFunc) (stop func()) {
	var committed map[kafka.Partition]int64
	commit := func(ctx context.Context) {
		if settled := p.partitions.settled(); len(settled) > 0 && !maps.Equal(settled, committed) {
			if err := commitOffsets(ctx, settled); err != nil {
				p.logger.Debug("cannot commit offsets for lag tools", "error", err)
			} else {
				committed = settled
			}
		}
	}
	strangers := strangerFinder{Pipeline: p}
	stopTicking := every(clockwork.NewRealClock(), groupInterval, func(ctx context.Context) {
		commit(ctx)
		if members, err := p.Kafka.Members(ctx, p.options.Group); err == nil {
			p.recordOwners(members)
			strangers.watch(ctx, members)
		}
	})
	return func() {
		stopTicking()
		ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
		defer cancel()
		commit(ctx)
	}
}

func (p *Pipeline) recordOwners(owners map[string]kafka.Peer) {
	before := p.owners.Swap(&owners)
	if len(owners) > 1 && (before == nil || len(*before) <= 1) {
		p.logger.Info("other nodes share the group's partitions; they must share the archive too, or else use their own --group",
			"group", p.options.Group, "members", slices.Sorted(maps.Keys(owners)))
	}
}

// every calls work at an interval until stop is called. Stop waits for a running call to return.
func every(clock clockwork.Clock, interval time.Duration, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	ticker := clock.NewTicker(interval)
	go func() {
		defer close(done)
		defer ticker.Stop()
		for ; ; work(ctx) {
			select {
			case <-ctx.Done():
				return
			case <-ticker.Chan():
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
