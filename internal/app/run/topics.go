package run

import (
	"context"
	"slices"
	"sync"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/kafka"
)

// topics hands out one source for each partition of a run's topics.
type topics struct {
	client  *kafka.Client
	names   []string
	reading kafka.Reading

	mu      sync.Mutex
	sources map[kafka.Partition]*kafka.Source
}

// openTopics checks the topics. It also fixes the offsets at which new logs start and at which a
// bounded run ends.
func openTopics(ctx context.Context, client *kafka.Client, o *Options, logs []format.LogID) (*topics, error) {
	t := &topics{client: client, names: o.Topics, sources: map[kafka.Partition]*kafka.Source{},
		reading: kafka.Reading{Bounded: o.UntilEnd, Clock: o.Node.Clock}}
	for _, name := range t.names {
		if err := client.Prepare(ctx, name); err != nil {
			return nil, err
		}
		if !o.AllowCompacted {
			if err := client.RefuseCompacted(ctx, name); err != nil {
				return nil, err
			}
		}
	}
	partitions, err := t.partitions(ctx)
	if err != nil {
		return nil, err
	}
	for _, partition := range partitions {
		// If the topic already has a log, a new partition is read from its earliest record whatever o.Start says.
		reading := t.reading
		if !slices.ContainsFunc(logs, func(log format.LogID) bool { return log.Topic == partition.Topic }) {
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

func (t *topics) partitions(ctx context.Context) (all []kafka.Partition, err error) {
	for _, name := range t.names {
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
