package run

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/kafka"
)

const (
	maxSampleBytes = 32 << 20
	// samplePause is the time between polls of empty topics. A small sample is taken again after
	// this pause, since a producer that has just started may not have sent all its fields yet.
	samplePause = 500 * time.Millisecond
)

// samples holds messages by topic. Their offsets are those in their partitions.
type samples map[string][]record.Message

func (s samples) count() (n int) {
	for _, messages := range s {
		n += len(messages)
	}
	return n
}

// awaitSample returns the first messages of the topics. Unless the run is bounded, it waits until there are some.
func (t *topics) awaitSample(ctx context.Context, logger *slog.Logger) (samples, error) {
	for first, seen := true, false; ; first = false {
		sample, err := t.sample(ctx, t.list(), nil)
		if count := sample.count(); err != nil || t.reading.Bounded || count >= detect.SampleSize || seen && count > 0 {
			return sample, err
		}
		seen = sample.count() > 0
		if first && !seen {
			logger.Info("waiting for the first records, from which the profile is settled")
		}
		if err := retry.Sleep(ctx, samplePause); err != nil {
			return nil, err
		}
	}
}

// sample takes an equal share of messages from each partition of some topics that is not empty: the first, or if
// notBefore is set the last, from no earlier than the offset that it gives.
func (t *topics) sample(ctx context.Context, names []string, notBefore func(kafka.Partition) int64) (samples, error) {
	var partitions []kafka.Partition
	extents, sample := map[kafka.Partition]kafka.Extent{}, samples{}
	for _, name := range names {
		all, err := t.client.Partitions(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, partition := range all {
			if extents[partition], err = t.source(partition).Extent(ctx); err != nil {
				return nil, err
			}
			if extents[partition].First.Offset < extents[partition].End {
				partitions = append(partitions, partition)
			}
		}
	}
	for _, partition := range partitions {
		extent, count := extents[partition], detect.SampleSize/len(partitions)+1
		if notBefore != nil {
			extent.First.Offset = min(extent.End, max(extent.First.Offset, extent.End-int64(count), notBefore(partition)))
		}
		messages, err := firstMessages(ctx, t.source(partition), extent, count, maxSampleBytes/len(partitions)+1)
		// Retention may just have moved the start. The other partitions or the next poll then supply the sample.
		if _, gap := errors.AsType[*source.GapError](err); err != nil && (!gap || t.reading.Bounded) {
			return nil, err
		}
		sample[partition.Topic] = append(sample[partition.Topic], messages...)
	}
	return sample, nil
}

// firstMessages copies messages from the start of extent, until it has count of them or size bytes.
func firstMessages(ctx context.Context, s *kafka.Source, extent kafka.Extent, count, size int) (messages []record.Message, err error) {
	reader, err := s.Open(ctx, extent.First)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for next := extent.First.Offset; next < extent.End; {
		chunk, err := reader.Read(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		// The partition's actor deals with a batch that is too large, once there is a profile.
		if gap, ok := errors.AsType[*source.GapError](err); ok && gap.Oversize {
			if len(messages) > 0 {
				break
			}
			return firstMessages(ctx, s, kafka.Extent{First: gap.Have, End: extent.End}, count, size)
		}
		if err != nil {
			return nil, err
		}
		for _, m := range chunk.Messages {
			m.Key, m.Value, m.Headers = bytes.Clone(m.Key), bytes.Clone(m.Value), bytes.Clone(m.Headers)
			messages, size = append(messages, m), size-len(m.Key)-len(m.Value)-len(m.Headers)
			if len(messages) == count || size <= 0 {
				chunk.Release()
				return messages, nil
			}
		}
		next = chunk.Next
		chunk.Release()
	}
	return messages, nil
}
