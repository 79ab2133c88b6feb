package recompute

import (
	"context"
	"errors"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/source/kafka"
)

// connect reaches Kafka when a log first needs it.
func (r *run) connect(ctx context.Context) (client *kafka.Client, err error) {
	if r.client != nil {
		return r.client, nil
	}
	if len(r.Kafka.Brokers) == 0 && !kafka.HasEmbedded(r.Kafka.Dir) {
		return nil, fault.Usagef("the pipeline was sealed from Kafka; name its brokers with --brokers")
	}
	r.client, err = kafka.Connect(ctx, r.Kafka, r.Logger)
	return r.client, err
}

// kafkaRanges returns what the log's partition still holds, and reports what it does not.
// It returns false if nothing can be compared.
func (c *comparison) kafkaRanges(ctx context.Context) ([]sourceRange, bool, error) {
	log := c.head.Log
	client, err := c.connect(ctx)
	if err != nil {
		return nil, false, err
	}
	partition := kafka.Partition{Topic: log.Topic, Number: log.Partition}
	partitions, err := client.Partitions(ctx, log.Topic)
	if err != nil && !errors.Is(err, kafka.ErrNoTopic) {
		return nil, false, err
	}
	if !slices.Contains(partitions, partition) {
		c.report.Add(finding.Newf(finding.NotChecked, log, "the brokers have no such topic or partition"))
		return nil, false, nil
	}
	src := client.Source(partition, kafka.Reading{Bounded: true})
	extent, err := src.Extent(ctx)
	if err != nil {
		return nil, false, err
	}
	if extent.First.TopicID != c.topicID {
		c.report.Add(finding.Newf(finding.NotChecked, log, "the topic has id %s, and was sealed with id %q: it was recreated, or these are other brokers", extent.First.TopicID, c.topicID))
		return nil, false, nil
	}
	s := sourceRange{source: src, topicID: c.topicID}
	if len(c.gaps) > 0 {
		s.base = c.gaps[len(c.gaps)-1].OffsetBase
	}
	earliest, end := extent.First.Offset+s.base, extent.End+s.base
	s.span, c.hidden = span{earliest, min(end, c.end)}, append(c.hidden, span{0, earliest})
	// A topic that still has its first offset does not bear out that another came before it.
	c.hiddenOnTrust = s.base > 0 && extent.First.Offset == 0
	c.noteReach(earliest, end)
	return []sourceRange{s}, true, nil
}

// noteReach reports the offsets that only the log or only the source has. The source holds the offsets
// from earliest up to but excluding end.
func (c *comparison) noteReach(earliest, end int64) {
	log := c.head.Log
	switch {
	case earliest < c.FirstOffset:
		c.report.Add(finding.Newf(finding.Unsealed, log, "the log starts at offset %d; the source also has %d to %d", c.FirstOffset, earliest, c.FirstOffset-1))
	case earliest >= c.end && c.end > c.start:
		c.report.Add(finding.Newf(finding.NotChecked, log, "retention has put all of it out of reach: offsets %d to %d", c.start, c.end-1))
	case earliest > c.start && c.end > c.start && c.hiddenOnTrust:
		c.report.Add(finding.Newf(finding.OutOfReach, log, "a gap says that the topic began anew after offset %d, so what was sealed up to there is not compared", earliest-1))
	case earliest > c.start && c.end > c.start:
		c.report.Add(finding.Newf(finding.OutOfReach, log, "retention has removed offsets %d to %d, so what was sealed from them is not compared", c.start, earliest-1))
	}
	if end > c.head.Settled {
		c.report.Add(finding.Newf(finding.Unsealed, log, "offsets %d to %d are not settled yet", c.head.Settled, end-1))
	}
	if end < c.end {
		c.report.Add(finding.Newf(finding.Invented, log, "it accounts for offsets up to %d, but the source's next offset is %d", c.end-1, end))
	}
}

// checkPartitions reports the partitions that have records and no log.
func (r *run) checkPartitions(ctx context.Context, logs []format.LogID) error {
	topics := slices.Clone(r.Topics)
	for _, log := range logs {
		if log.Topic != format.FilesTopic {
			topics = append(topics, log.Topic)
		}
	}
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		client, err := r.connect(ctx)
		if err != nil {
			return err
		}
		partitions, err := client.Partitions(ctx, topic)
		// For a topic that has a log, the comparison has said that it is gone.
		if err != nil && (!errors.Is(err, kafka.ErrNoTopic) || slices.Contains(r.Topics, topic)) {
			return err
		}
		for _, partition := range partitions {
			log := format.LogID{Pipeline: r.Catalog.Pipeline, Topic: topic, Partition: partition.Number}
			if slices.Contains(logs, log) {
				continue
			}
			extent, err := client.Source(partition, kafka.Reading{Bounded: true}).Extent(ctx)
			if err != nil {
				return err
			}
			if extent.End > 0 {
				r.report.Add(finding.Newf(finding.Dropped, log, "the partition was never sealed: it has been written to up to offset %d, and has no log", extent.End-1))
			}
		}
	}
	return nil
}
