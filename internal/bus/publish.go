package bus

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// minAtomic is the smallest batch for which atomic publishing needs fewer syncs than it adds.
const minAtomic = 8

// Message is an event or verdict in its wire form.
type Message struct {
	Subject string
	Data    []byte
}

// Publish stores messages in the stream, in order. After an error any of them may be stored.
func (b *Bus) Publish(ctx context.Context, all []Message) error {
	return b.stream.use(ctx, b, func(stream jetstream.Stream) error {
		for batch := range slices.Chunk(all, MaxBatch) {
			publish := b.publishEach
			if stream.CachedInfo().Config.AllowAtomicPublish && len(batch) >= minAtomic {
				publish = b.publishAtomic
			}
			if err := publish(ctx, batch); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *Bus) publishEach(ctx context.Context, batch []Message) (err error) {
	acks := make([]jetstream.PubAckFuture, len(batch))
	for i, message := range batch {
		// The client's own retries would change the order.
		if acks[i], err = b.js.PublishAsync(message.Subject, message.Data, jetstream.WithRetryAttempts(0)); err != nil {
			return err
		}
	}
	for _, ack := range acks {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// publishAtomic sends an atomic batch, which the server syncs to disk as a whole. The server
// stores it only if no message is missing, so acknowledging the last message acknowledges all.
func (b *Bus) publishAtomic(ctx context.Context, batch []Message) error {
	id := rand.Text()
	numbered := func(i int) *nats.Msg {
		return &nats.Msg{Subject: batch[i].Subject, Data: batch[i].Data, Header: nats.Header{"Nats-Batch-Id": {id}, "Nats-Batch-Sequence": {strconv.Itoa(i + 1)}}}
	}
	for i := range len(batch) - 1 {
		if err := b.conn.PublishMsg(numbered(i)); err != nil {
			return err
		}
	}
	last := numbered(len(batch) - 1)
	last.Header.Set("Nats-Batch-Commit", "1")
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	_, err := b.js.PublishMsg(ctx, last, jetstream.WithRetryAttempts(0))
	return err
}
