package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/messages"
)

const (
	fetchWait = time.Second
	// fetchGather is how long a fetch that has brought something waits for more.
	fetchGather = 20 * time.Millisecond
	// A consumer that nobody has used for this long is removed. Its cursors stay.
	consumerLife = 30 * 24 * time.Hour
)

// Consumer is a durable place in the stream. Those with one name share its messages.
type Consumer struct {
	bus      *Bus
	consumer onDemand[jetstream.Consumer]
}

// Consumer returns the consumer of the given kinds of message. It is created when first used.
func (b *Bus) Consumer(name string, kinds ...messages.Kind) *Consumer {
	config := jetstream.ConsumerConfig{Durable: name, AckWait: ackTimeout, MaxAckPending: 16 * MaxBatch, InactiveThreshold: consumerLife}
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

// Next waits a moment for messages, and passes any to handle. If that fails, or the process
// dies, they are delivered again.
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
		_ = answer(message) // A lost answer only brings a repeat.
	}
	return err
}
