package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// MaxMessageBytes is the largest sum of key and value that fits a batch under Kafka's default limit.
const MaxMessageBytes = maxProducedBatch - 1024

const (
	maxProducedBatch = 1 << 20
	maxBufferedBytes = 16 << 20
)

// Producer writes to one topic, idempotently and in order for each key. A key goes to the
// partition that Kafka's Java client would choose.
type Producer struct {
	client *kgo.Client
	topic  string
	ack    func(*kgo.Record, error)
	stored atomic.Int64

	failure atomic.Pointer[error]
}

// Producer returns a producer for a topic that exists.
func (c *Client) Producer(topic string) (*Producer, error) {
	client, err := c.newClient(kgo.DefaultProduceTopic(topic), kgo.ProducerBatchMaxBytes(maxProducedBatch),
		kgo.MaxBufferedBytes(maxBufferedBytes), kgo.MaxBufferedRecords(100_000),
		kgo.RecordDeliveryTimeout(commandTimeout), kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return nil, err
	}
	p := &Producer{client: client, topic: topic}
	p.ack = p.acknowledge // Binding the method once saves an allocation per record.
	return p, nil
}

func (p *Producer) acknowledge(_ *kgo.Record, err error) {
	if err == nil {
		p.stored.Add(1)
		return
	}
	p.failure.CompareAndSwap(nil, new(err))
}

// Send queues a message, and waits while the queue is full. The caller must not change key or
// value afterwards. The error may belong to an earlier message.
func (p *Producer) Send(ctx context.Context, key, value []byte) error {
	p.client.Produce(ctx, &kgo.Record{Key: key, Value: value}, p.ack)
	return p.err()
}

// Flush waits until the brokers have stored every message.
func (p *Producer) Flush(ctx context.Context) error {
	if err := p.client.Flush(ctx); err != nil {
		return err
	}
	return p.err()
}

func (p *Producer) err() error {
	failure := p.failure.Load()
	switch {
	case failure == nil:
		return nil
	case errors.Is(*failure, kerr.MessageTooLarge), errors.Is(*failure, kerr.RecordListTooLarge):
		return fmt.Errorf("produce to %s: %w; raise the topic's max.message.bytes to Kafka's default of 1048588", p.topic, *failure)
	}
	return fmt.Errorf("produce to %s: %w", p.topic, explainDenied("write", *failure))
}

// Stored returns how many messages the brokers have acknowledged.
func (p *Producer) Stored() int64 { return p.stored.Load() }

// Close disconnects, and drops the messages that are not yet sent.
func (p *Producer) Close() { p.client.Close() }
