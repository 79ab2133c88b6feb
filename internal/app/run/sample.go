package run

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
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

// awaitSample returns the first records of the topics. Unless the run is bounded, it waits until
// there are some.
func (t *topics) awaitSample(ctx context.Context, logger *slog.Logger) ([]record.Message, error) {
	for first, seen := true, false; ; first = false {
		sample, err := t.sample(ctx)
		if err != nil || t.reading.Bounded || len(sample) >= detect.SampleSize || seen && len(sample) > 0 {
			return sample, err
		}
		seen = len(sample) > 0
		if first && !seen {
			logger.Info("waiting for the first records, from which the profile is settled")
		}
		if err := retry.Sleep(ctx, samplePause); err != nil {
			return nil, err
		}
	}
}

// sample takes an equal share of records from the start of each partition that is not empty.
func (t *topics) sample(ctx context.Context) (sample []record.Message, err error) {
	partitions, err := t.partitions(ctx)
	if err != nil {
		return nil, err
	}
	var reads []func(parts int) ([]record.Message, error)
	for _, partition := range partitions {
		s := t.source(partition)
		extent, err := s.Extent(ctx)
		if err != nil {
			return nil, err
		}
		if extent.First.Offset < extent.End {
			reads = append(reads, func(parts int) ([]record.Message, error) {
				return firstMessages(ctx, s, extent, detect.SampleSize/parts+1, maxSampleBytes/parts+1)
			})
		}
	}
	for _, read := range reads {
		messages, err := read(len(reads))
		// Retention may just have moved the start. The other partitions or the next poll then supply the sample.
		if _, gap := errors.AsType[*source.GapError](err); err != nil && (!gap || t.reading.Bounded) {
			return nil, err
		}
		sample = append(sample, messages...)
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
			m.Key, m.Value = bytes.Clone(m.Key), bytes.Clone(m.Value)
			messages, size = append(messages, m), size-len(m.Key)-len(m.Value)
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

// profileFor returns the profile for a new pipeline, unless it would reject the whole sample.
func profileFor(sample []record.Message, given profile.Settings) (profile.Profile, error) {
	values := make([][]byte, len(sample))
	for i := range sample {
		values[i] = sample[i].Value
	}
	p, err := detect.Profile(values, given)
	if err != nil {
		return p, err
	}
	// Detection sees only values, so decode the sample to check its keys and timestamps.
	decoder, err := canon.NewDecoder(p, nil)
	if err != nil {
		return p, err
	}
	var batch record.Batch
	decoder.Decode(&record.Chunk{Messages: sample, Kafka: true}, 0, &batch)
	if len(batch.Records) > 0 {
		return p, nil
	}
	reason := batch.Rejects[0].Reason
	return p, fault.Usagef("none of the first messages (%d read) has the key or timestamp that --station-from %s and --time-from %s need (%s), so no pipeline was created",
		len(sample), p.StationFrom, p.TimeFrom, reason)
}
