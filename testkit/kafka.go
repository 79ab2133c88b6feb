package testkit

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka is a simulated broker in the test's own process. It listens on loopback and speaks
// Kafka's protocol, so any client can use it.
type Kafka struct {
	t        testing.TB
	cluster  *kfake.Cluster
	producer *kgo.Client
}

// NewKafka starts a broker with these topics, of three partitions each. It runs until the test ends.
func NewKafka(t testing.TB, topics ...string) *Kafka {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, topics...))
	if err != nil {
		t.Fatalf("start Kafka: %v", err)
	}
	t.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(0))
	if err != nil {
		t.Fatalf("connect to Kafka: %v", err)
	}
	t.Cleanup(producer.Close)
	return &Kafka{t, cluster, producer}
}

// Brokers returns the addresses to give to a client, or to --brokers.
func (k *Kafka) Brokers() []string { return k.cluster.ListenAddrs() }

// Produce stores records in a topic, in order, keyed by their station.
func (k *Kafka) Produce(topic, station string, records ...string) {
	k.t.Helper()
	messages := make([]*kgo.Record, len(records))
	for i, record := range records {
		messages[i] = &kgo.Record{Topic: topic, Key: []byte(station), Value: []byte(record)}
	}
	if err := k.producer.ProduceSync(k.t.Context(), messages...).FirstErr(); err != nil {
		k.t.Fatalf("produce to %s: %v", topic, err)
	}
}
