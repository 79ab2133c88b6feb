package kafkatest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/test/testproc"
)

// Topic is a topic that one test owns. Its methods do what producers and operators would.
type Topic struct {
	Name    string
	Brokers []string
	Admin   *kadm.Client

	t        testing.TB
	producer *kgo.Client
}

// NewTopic creates a topic under a new name. Settings are written as key=value.
func NewTopic(t testing.TB, broker string, partitions int32, settings ...string) *Topic {
	t.Helper()
	return NewNamedTopic(t, broker, "topic-"+strings.ToLower(rand.Text()[:10]), partitions, settings...)
}

// NewNamedTopic is NewTopic for a broker that the test has to itself.
func NewNamedTopic(t testing.TB, broker, name string, partitions int32, settings ...string) *Topic {
	t.Helper()
	topic := &Topic{Name: name, Brokers: []string{broker}, t: t}
	topic.create(partitions, settings)
	return topic
}

// Eventually waits until check passes. On a real broker, many changes take a moment to show.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	testproc.Eventually(t, "Kafka catches up", func(context.Context) error { return check() })
}

func (t *Topic) must(err error) {
	t.t.Helper()
	if err != nil {
		t.t.Fatalf("%s: %v", t.Name, err)
	}
}

// Client returns a new client that produces to the partition that each record names.
func (t *Topic) Client(options ...kgo.Opt) *kgo.Client {
	t.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(t.Brokers...), kgo.DefaultProduceTopic(t.Name),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.MetadataMinAge(10 * time.Millisecond)}, options...)...)
	t.must(err)
	t.t.Cleanup(client.Close)
	return client
}

func (t *Topic) create(partitions int32, settings []string) {
	t.t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	_, err := kadm.NewClient(t.Client()).CreateTopic(t.t.Context(), partitions, 1, configs, t.Name)
	t.must(err)
	t.await(int(partitions))
}

// await replaces the clients, whose cached metadata is stale, and waits until the partitions are served.
func (t *Topic) await(partitions int) {
	t.t.Helper()
	t.producer = t.Client()
	t.Admin = kadm.NewClient(t.Client())
	Eventually(t.t, func() error {
		ends, err := t.Admin.ListEndOffsets(t.t.Context(), t.Name)
		if len(ends[t.Name]) != partitions {
			return fmt.Errorf("%s has %d partitions, not %d", t.Name, len(ends[t.Name]), partitions)
		}
		return errors.Join(err, ends.Error())
	})
}

// Records returns one message for each value, without a key.
func Records(partition int32, values ...string) []*kgo.Record {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Partition: partition, Value: []byte(value)}
	}
	return records
}

// Send stores values in a partition.
func (t *Topic) Send(partition int32, values ...string) {
	t.t.Helper()
	t.SendRecords(Records(partition, values...)...)
}

// SendRecords stores messages in the partitions that they name.
func (t *Topic) SendRecords(records ...*kgo.Record) {
	t.t.Helper()
	t.must(t.producer.ProduceSync(t.t.Context(), records...).FirstErr())
}

// Transaction stores values in an open transaction, and returns the function that ends it.
// That function returns once the marker is in the partition.
func (t *Topic) Transaction(partition int32, values ...string) (end func(kgo.TransactionEndTry)) {
	t.t.Helper()
	client := t.Client(kgo.TransactionalID(rand.Text()), kgo.TransactionTimeout(5*time.Minute))
	t.must(client.BeginTransaction())
	t.must(client.ProduceSync(t.t.Context(), Records(partition, values...)...).FirstErr())
	return func(outcome kgo.TransactionEndTry) {
		t.t.Helper()
		before := t.End(partition)
		t.must(client.EndTransaction(t.t.Context(), outcome))
		Eventually(t.t, func() error {
			if t.End(partition) == before {
				return errors.New("the transaction's marker is not written")
			}
			return nil
		})
	}
}

// End returns a partition's high watermark.
func (t *Topic) End(partition int32) int64 {
	t.t.Helper()
	ends, err := t.Admin.ListEndOffsets(t.t.Context(), t.Name)
	t.must(errors.Join(err, ends.Error()))
	return ends[t.Name][partition].Offset
}

// Expire removes a partition's records below an offset, as retention does.
func (t *Topic) Expire(partition int32, below int64) {
	t.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(t.Name, partition, below, -1)
	deleted, err := t.Admin.DeleteRecords(t.t.Context(), offsets)
	t.must(errors.Join(err, deleted.Error()))
}

// Recreate deletes the topic, and creates it again without records.
func (t *Topic) Recreate(partitions int32) {
	t.t.Helper()
	_, err := t.Admin.DeleteTopic(t.t.Context(), t.Name)
	t.must(err)
	t.create(partitions, nil)
}

// Grow adds partitions until there are this many.
func (t *Topic) Grow(partitions int) {
	t.t.Helper()
	grown, err := t.Admin.UpdatePartitions(t.t.Context(), partitions, t.Name)
	t.must(errors.Join(err, grown.Error()))
	t.await(partitions)
}

// Committed returns a group's offset in a partition as lag tools see it, or -1.
func (t *Topic) Committed(group string, partition int32) int64 {
	t.t.Helper()
	offsets, err := t.Admin.FetchOffsets(t.t.Context(), group)
	if offset, found := offsets.Lookup(t.Name, partition); err == nil && found {
		return offset.At
	}
	return -1
}
