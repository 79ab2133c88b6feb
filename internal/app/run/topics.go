package run

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/kafka"
)

// topics hands out one source for each partition of a run's topics.
type topics struct {
	client         *kafka.Client
	pattern        kafka.Pattern
	allowCompacted bool
	reading        kafka.Reading
	logger         *slog.Logger
	// grown is signaled when the pattern adds topics.
	grown chan struct{}

	mu         sync.Mutex
	names      []string // in order; replaced, and never changed in place
	passedOver []string
	sources    map[kafka.Partition]*kafka.Source
}

// openTopics checks the topics. It also fixes the offsets at which new logs start and at which a
// bounded run ends.
func openTopics(ctx context.Context, client *kafka.Client, o *Options, logs []format.LogID, logger *slog.Logger) (*topics, error) {
	t := &topics{client: client, pattern: o.TopicPattern, allowCompacted: o.AllowCompacted, logger: logger, grown: make(chan struct{}, 1),
		names: o.Topics, sources: map[kafka.Partition]*kafka.Source{}, reading: kafka.Reading{Bounded: o.UntilEnd, Clock: o.Node.Clock}}
	for _, name := range o.Topics {
		if err := t.check(ctx, name); err != nil {
			return nil, err
		}
	}
	if err := t.matchAtStart(ctx); err != nil {
		return nil, err
	}
	partitions, err := t.partitions(ctx)
	if err != nil {
		return nil, err
	}
	for _, partition := range partitions {
		// If the topic already has a log, a new partition is read from its earliest record whatever o.Start says.
		// So is a topic that has joined the pattern's since, perhaps while no node ran.
		reading, named := t.reading, slices.Contains(o.Topics, partition.Topic)
		if !slices.ContainsFunc(logs, func(log format.LogID) bool {
			return log.Topic == partition.Topic || !named && log.Topic != format.FilesTopic && t.pattern.Matches(log.Topic)
		}) {
			reading.Start = o.Start
		}
		t.sources[partition] = client.Source(partition, reading)
		if reading.Bounded || reading.Start.Latest {
			if _, err := t.sources[partition].Extent(ctx); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

// check refuses a topic that cannot be sealed.
func (t *topics) check(ctx context.Context, name string) error {
	if err := t.client.Prepare(ctx, name); err != nil || t.allowCompacted {
		return err
	}
	return t.client.RefuseCompacted(ctx, name)
}

// list returns the names of the topics so far, which the caller must not change.
func (t *topics) list() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.names
}

func (t *topics) partitions(ctx context.Context) (all []kafka.Partition, err error) {
	for _, name := range t.list() {
		partitions, err := t.client.Partitions(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, partitions...)
	}
	return all, nil
}

func (t *topics) source(partition kafka.Partition) *kafka.Source {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sources[partition] == nil {
		t.sources[partition] = t.client.Source(partition, t.reading)
	}
	return t.sources[partition]
}

// known returns the number of partitions that have been seen.
func (t *topics) known() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.sources)
}
