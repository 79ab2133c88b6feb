package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/source"
)

// The protocol's values for isolation levels, and for the timestamps that mean the ends.
const (
	readUncommitted int8  = 0
	readCommitted   int8  = 1
	atEnd           int64 = -1
	atStart         int64 = -2
	noEpoch         int32 = -1
)

// leader is the broker that served a partition when it was last looked up.
type leader struct {
	Partition
	broker  *kgo.Broker // nil if the topic has no such partition
	topicID [16]byte
	epoch   int32
}

func findLeader(ctx context.Context, client *kgo.Client, partition Partition) (*leader, error) {
	topic, err := describe(ctx, client, partition.Topic)
	if err != nil {
		return nil, err
	}
	l := &leader{Partition: partition, topicID: topic.TopicID}
	i := slices.IndexFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == partition.Number })
	if i < 0 {
		return l, nil
	}
	found := topic.Partitions[i]
	if found.Leader < 0 {
		return nil, kerr.LeaderNotAvailable
	}
	l.broker, l.epoch = client.Broker(int(found.Leader)), found.LeaderEpoch
	return l, nil
}

func (l *leader) position(offset int64) source.Position {
	return source.Position{Offset: offset, TopicID: formatTopicID(l.topicID)}
}

// offsetAt returns the first offset at or after a time, or -1 if there is none.
func (l *leader) offsetAt(ctx context.Context, millis int64, isolation int8) (int64, error) {
	if l.broker == nil {
		return 0, kerr.UnknownTopicOrPartition
	}
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Partition, partition.CurrentLeaderEpoch, partition.Timestamp = l.Number, l.epoch, millis
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: l.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, l.broker)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errNoAnswer
	}
	answer := response.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

// endOfEpoch returns where the records of an earlier leader end in this leader's log, or -1.
func (l *leader) endOfEpoch(ctx context.Context, epoch int32) (int64, error) {
	partition := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	partition.Partition, partition.CurrentLeaderEpoch, partition.LeaderEpoch = l.Number, l.epoch, epoch
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: l.Topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, l.broker)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errNoAnswer
	}
	answer := response.Topics[0].Partitions[0]
	return answer.EndOffset, kerr.ErrorForCode(answer.ErrorCode)
}

// check returns a *source.GapError unless reading can go on at need. If the records before
// need were read under an earlier leader, readUnder is its epoch: an unclean election may
// have replaced them, though the log is long enough again.
func (l *leader) check(ctx context.Context, need source.Position, readUnder int32) (err error) {
	gap := &source.GapError{Need: need, Have: l.position(0)}
	if need.TopicID == "" || gap.Have.TopicID == "" {
		// The brokers gained or lost topic ids, which says nothing about the topic.
		gap.Need.TopicID = gap.Have.TopicID
	}
	if l.broker == nil && gap.Need.TopicID != gap.Have.TopicID {
		return gap
	}
	if gap.Have.Offset, err = l.offsetAt(ctx, atStart, readUncommitted); err != nil {
		return err
	}
	if gap.End, err = l.offsetAt(ctx, atEnd, readUncommitted); err != nil {
		return err
	}
	if gap.Restarted() || gap.Have.Offset > need.Offset {
		return gap
	}
	if readUnder == noEpoch || readUnder == l.epoch {
		return nil
	}
	if gap.End, err = l.endOfEpoch(ctx, readUnder); err != nil || gap.End < 0 || gap.End >= need.Offset {
		return err
	}
	return gap
}

// fetchByName is a fetch for brokers that give topics no id. From version 13 on, a fetch names
// its topics only by their ids.
type fetchByName struct{ *kmsg.FetchRequest }

func (fetchByName) MaxVersion() int16 { return 12 }

// fetch returns the committed batches from offset on, waiting a moment if there are none.
func (l *leader) fetch(ctx context.Context, offset int64) (*kmsg.FetchResponseTopicPartition, error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.CurrentLeaderEpoch = l.Number, l.epoch
	partition.FetchOffset, partition.PartitionMaxBytes = offset, source.ChunkBytes
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(fetchWait.Milliseconds()), 1, source.ChunkBytes
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: l.Topic, TopicID: l.topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	var versioned kmsg.Request = request
	if l.topicID == [16]byte{} {
		versioned = fetchByName{request}
	}
	untyped, err := l.broker.Request(ctx, versioned)
	if err != nil {
		return nil, err
	}
	response := untyped.(*kmsg.FetchResponse)
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, errNoAnswer // as when a quota throttles the client
	}
	answer := &response.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}
