package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/messages"
)

const (
	fetchWait = time.Second
	// fetchGather is how long Next waits for more messages once it has received the first.
	fetchGather = 20 * time.Millisecond
	// The server removes a consumer that has been unused for consumerTTL. Its cursors are kept.
	consumerTTL = 30 * 24 * time.Hour
)

// Consumer is a durable JetStream consumer. Consumers with the same name share the messages.
type Consumer struct {
	bus      *Bus
	consumer lazy[jetstream.Consumer]
}

// Consumer returns the consumer of the given kinds of message. It is created when first used.
func (b *Bus) Consumer(name string, kinds ...messages.Kind) *Consumer {
	config := jetstream.ConsumerConfig{Durable: name, AckWait: ackTimeout, MaxAckPending: 16 * MaxBatch, InactiveThreshold: consumerTTL}
	for _, kind := range kinds {
		config.FilterSubjects = append(config.FilterSubjects, messages.Subjects(b.pipeline, kind))
	}
	c := &Consumer{bus: b}
	c.consumer.open = func(ctx context.Context) (jetstream.Consumer, error) {
		stream, err := b.openStream(ctx)
		if err != nil {
			return nil, err
		}
		return stream.CreateOrUpdateConsumer(ctx, config)
	}
	return c
}

// Waiting counts the messages that have not been delivered yet.
func (c *Consumer) Waiting(ctx context.Context) (count uint64, err error) {
	err = c.consumer.use(ctx, c.bus, func(consumer jetstream.Consumer) error {
		info, err := consumer.Info(ctx)
		if err == nil {
			count = info.NumPending
		}
		return err
	})
	return count, err
}

// Next waits up to fetchWait for messages, and passes any that arrive to handle. They are
// delivered again if handle fails or the process dies.
func (c *Consumer) Next(ctx context.Context, handle func([]Message) error) error {
	var delivered []jetstream.Msg
	err := c.consumer.use(ctx, c.bus, func(consumer jetstream.Consumer) error {
		take := func(batch jetstream.MessageBatch, err error) error {
			if err != nil {
				return err
			}
			for message := range batch.Messages() {
				delivered = append(delivered, message)
			}
			return batch.Error()
		}
		wait, cancel := context.WithTimeout(ctx, fetchWait)
		defer cancel()
		err := take(consumer.Fetch(1, jetstream.FetchContext(wait)))
		if len(delivered) > 0 {
			return take(consumer.Fetch(MaxBatch-1, jetstream.FetchMaxWait(fetchGather)))
		}
		if wait.Err() != nil {
			return ctx.Err()
		}
		return err
	})
	if len(delivered) == 0 {
		return err
	}
	batch := make([]Message, len(delivered))
	for i, message := range delivered {
		batch[i] = Message{message.Subject(), message.Data()}
	}
	answer := jetstream.Msg.Ack
	if err = handle(batch); err != nil {
		answer = jetstream.Msg.Nak
	}
	for _, message := range delivered {
		_ = answer(message) // If the acknowledgement is lost, the message is only delivered again.
	}
	return err
}
