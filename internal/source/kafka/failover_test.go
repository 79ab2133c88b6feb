package kafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// steered starts a simulated cluster of its own, for faults that one real broker cannot show,
// and reads the first three records of a topic on it.
func steered(t *testing.T) (*kfake.Cluster, *kafkatest.Topic, source.Reader) {
	t.Helper()
	t.Parallel()
	cluster, err := kfake.NewCluster()
	expect.NoError(t, err)
	t.Cleanup(cluster.Close)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	topic.Send(0, "a", "b", "c")
	reader := open(t, connect(t, kafka.Connection{Brokers: topic.Brokers}).Source(first(topic), kafka.Reading{}))
	drain(t, reader)
	return cluster, topic, reader
}

func moveLeader(t *testing.T, cluster *kfake.Cluster, topic *kafkatest.Topic) {
	t.Helper()
	expect.NoError(t, cluster.MoveTopicPartition(topic.Name, 0, (cluster.LeaderFor(topic.Name, 0)+1)%3))
}

func TestReadingFollowsTheLeader(t *testing.T) {
	cluster, topic, reader := steered(t)
	moveLeader(t, cluster, topic)
	topic.Send(0, "d")
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.KafkaStorageError, Count: 3})
	records, _ := drain(t, reader)
	expect.Equal(t, "records", records, []string{"3:d"})
}

func TestUncleanElectionIsAGapThoughTheLogHasRegrown(t *testing.T) {
	cluster, topic, reader := steered(t)
	moveLeader(t, cluster, topic)
	topic.Send(0, "d")
	cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: topic.Name, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}}}}
		return response, nil, true
	})
	_, err := reader.Read(t.Context())
	expect.Equal(t, "error", gapOf(t, err).Error(), "the partition was truncated: offset 3 is needed, and it ends at 1")
}

func TestDamagedBatchIsNeverSkipped(t *testing.T) {
	cluster, _, reader := steered(t)
	batch := kmsg.RecordBatch{FirstOffset: 3, Length: 49, Magic: 2, CRC: 1}
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: batch.AppendTo(nil)}}}}
		return response, nil, true
	})
	_, err := reader.Read(t.Context())
	expect.Fault(t, err, fault.Unfinished, "from offset 3", "crc")
}

func TestTopicWithoutAnIDIsFetchedByName(t *testing.T) {
	t.Parallel()
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Metadata.Int16(), 9) // the last version without topic ids
	cluster := testenv.Must(kfake.NewCluster(kfake.MaxVersions(versions), kfake.SeedTopics(1, "old")))
	t.Cleanup(cluster.Close)
	producer := testenv.Must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.MaxVersions(kversion.V2_7_0())))
	defer producer.Close()
	expect.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "old", Value: []byte("a")}).FirstErr())
	client := connect(t, kafka.Connection{Brokers: cluster.ListenAddrs()})
	records, _ := drain(t, open(t, client.Source(kafka.Partition{Topic: "old"}, kafka.Reading{})))
	expect.Equal(t, "records", records, []string{"0:a"})
}

func TestMissingPermissionIsRetriedOnlyAfterASuccess(t *testing.T) {
	cluster, topic, reader := steered(t)
	topic.Send(0, "d")
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: 3})
	records, _ := drain(t, reader)
	expect.Equal(t, "records", records, []string{"3:d"})

	newcomer := connect(t, kafka.Connection{Brokers: topic.Brokers}).Source(first(topic), kafka.Reading{})
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	_, err := open(t, newcomer).Read(t.Context())
	expect.Fault(t, err, fault.Usage, "grant this user")
}
