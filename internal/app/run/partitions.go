package run

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/time/rate"

	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/write/control"
)

// drainTimeout is how long partitions get to commit and take a snapshot when they stop. It is
// chosen so that the whole shutdown takes less than 10 seconds.
const drainTimeout = 5 * time.Second

// slowCommit is the age from which a commit that is not yet durable counts as its partition's problem.
const slowCommit = 20 * time.Second

// partitions holds the partition actors of a run. In a run that joins the group, it is the kafka.Owner.
type partitions struct {
	start        func(kafka.Partition) control.Partition
	forget       func(kafka.Partition) // is called once a partition has gone to another node
	clock        clockwork.Clock
	logger       *slog.Logger
	slowWarnings rate.Sometimes
	// ended is signaled when an actor ends.
	ended chan struct{}

	mu      sync.Mutex
	owned   map[kafka.Partition]control.Partition
	revoked control.Totals
	closed  bool
}

func newPartitions(start func(kafka.Partition) control.Partition, forget func(kafka.Partition), clock clockwork.Clock, logger *slog.Logger) *partitions {
	return &partitions{start: start, forget: forget, clock: clock, logger: logger, slowWarnings: rate.Sometimes{Interval: time.Minute},
		ended: make(chan struct{}, 1), owned: map[kafka.Partition]control.Partition{}}
}

// Assigned implements kafka.Owner.
func (p *partitions) Assigned(assigned []kafka.Partition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.logger.Info("sealing", "partitions", names(assigned))
	for _, partition := range assigned {
		if p.owned[partition] == nil {
			p.owned[partition] = p.start(partition)
			go p.watch(partition, p.owned[partition])
		}
	}
}

func (p *partitions) watch(partition kafka.Partition, actor control.Partition) {
	<-actor.Done()
	if err := actor.Err(); err != nil {
		p.logger.Error("a partition has halted; the others go on", "log", partition.String(), "error", err)
	}
	select {
	case p.ended <- struct{}{}:
	default:
	}
}

// Revoked implements kafka.Owner.
func (p *partitions) Revoked(revoked []kafka.Partition, lost bool) {
	p.mu.Lock()
	var actors []control.Partition
	for _, partition := range revoked {
		if actor := p.owned[partition]; actor != nil && !p.closed {
			actors = append(actors, actor)
		}
	}
	p.mu.Unlock()
	if len(actors) == 0 {
		return
	}
	if lost {
		// Stop at once: a last commit would only race with the new owner's commits.
		p.logger.Warn("lost touch with the group, so another node may own these now", "partitions", names(revoked))
		stopAll(actors, 0)
	} else {
		p.logger.Info("handing over", "partitions", names(revoked))
		stopAll(actors, drainTimeout)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, partition := range revoked {
		if actor := p.owned[partition]; actor != nil {
			p.revoked.Add(actor.Status().Totals)
			delete(p.owned, partition)
			p.forget(partition)
		}
	}
}

func stopAll(actors []control.Partition, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var stopping sync.WaitGroup
	for _, actor := range actors {
		stopping.Go(func() { _ = actor.Stop(ctx) }) // The methods watch and err report failures.
	}
	stopping.Wait()
}

// close stops all actors and ignores later assignments. The actors' last statuses stay readable.
func (p *partitions) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	stopAll(p.actors(), drainTimeout)
}

// actors returns the actors in order of their logs.
func (p *partitions) actors() []control.Partition {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sorted()
}

func (p *partitions) sorted() (actors []control.Partition) {
	for _, partition := range slices.SortedFunc(maps.Keys(p.owned), kafka.Partition.Compare) {
		actors = append(actors, p.owned[partition])
	}
	return actors
}

// done counts the actors that have ended.
func (p *partitions) done() (n int) {
	for _, actor := range p.actors() {
		select {
		case <-actor.Done():
			n++
		default:
		}
	}
	return n
}

// halted counts the actors that ended with an error. Actors that were stopped do not count.
func (p *partitions) halted() int {
	return len(slices.DeleteFunc(p.actors(), func(actor control.Partition) bool { return actor.Err() == nil }))
}

// err joins the errors of the halted actors.
func (p *partitions) err() error {
	var errs []error
	for _, actor := range p.actors() {
		errs = append(errs, actor.Err())
	}
	return errors.Join(errs...)
}

// statuses returns each actor's status, and totals that include the revoked partitions.
func (p *partitions) statuses() (statuses []control.PartitionStatus, totals control.Totals) {
	p.mu.Lock()
	defer p.mu.Unlock()
	totals = p.revoked
	for _, actor := range p.sorted() {
		status := actor.Status()
		if age := status.CommitAge(p.clock.Now()); age >= slowCommit && status.Problem == "" {
			status.Problem = fmt.Sprintf("a commit to %s is not durable after %s; see that the archive's store answers", status.Log, age.Round(time.Second))
		}
		statuses = append(statuses, status)
		totals.Add(status.Totals)
	}
	return statuses, totals
}

// warnOfSlowCommits logs a commit that hangs, which unlike one that fails would leave no line.
func (p *partitions) warnOfSlowCommits() {
	for _, actor := range p.actors() {
		status := actor.Status()
		if age := status.CommitAge(p.clock.Now()); age >= slowCommit {
			p.slowWarnings.Do(func() {
				p.logger.Warn("a commit is not yet durable, so sealing waits; see that the archive's store answers", "log", status.Log.String(), "age", age.Round(time.Second).String())
			})
		}
	}
}

// settled returns each partition's settled offset, converted from the log's offsets to Kafka's.
func (p *partitions) settled() map[kafka.Partition]int64 {
	statuses, _ := p.statuses()
	offsets := map[kafka.Partition]int64{}
	for _, s := range statuses {
		if s.Head.Size > 0 && s.Head.Settled >= s.OffsetBase {
			offsets[kafka.Partition{Topic: s.Log.Topic, Number: s.Log.Partition}] = s.Head.Settled - s.OffsetBase
		}
	}
	return offsets
}

func names(partitions []kafka.Partition) (names []string) {
	for _, partition := range slices.SortedFunc(slices.Values(partitions), kafka.Partition.Compare) {
		names = append(names, partition.String())
	}
	return names
}
