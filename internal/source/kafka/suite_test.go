package kafka_test

// The tests of this package are the Kafka suite. They run on kfake, and on Apache Kafka if
// the variable kafkatest.Switch is set.

import (
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
)

var broker kafkatest.Suite

func TestMain(m *testing.M) { os.Exit(broker.Run(m)) }

func newTopic(t *testing.T, partitions int32, settings ...string) *kafkatest.Topic {
	t.Helper()
	return kafkatest.NewTopic(t, broker.Plain, partitions, settings...)
}

func plain() kafka.Connection { return kafka.Connection{Brokers: []string{broker.Plain}} }

// intercepted returns a connection that calls before with the key of each request.
func intercepted(before func(key int16)) kafka.Connection {
	return kafka.Connection{Brokers: []string{broker.Plain}, Dial: kafkatest.Intercept(before)}
}

func connect(t *testing.T, connection kafka.Connection) *kafka.Client {
	t.Helper()
	client, err := kafka.Connect(t.Context(), connection, nil)
	expect.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func first(topic *kafkatest.Topic) kafka.Partition { return kafka.Partition{Topic: topic.Name} }

// open reads a source from its beginning.
func open(t *testing.T, s source.Source) source.Reader {
	t.Helper()
	from, err := s.Begin(t.Context())
	expect.NoError(t, err)
	reader, err := s.Open(t.Context(), from)
	expect.NoError(t, err)
	t.Cleanup(func() { reader.Close() })
	return reader
}

// drain returns "offset:value" for the records up to the end, or up to being caught up.
func drain(t *testing.T, reader source.Reader) (records []string, next int64) {
	t.Helper()
	for {
		chunk, err := reader.Read(t.Context())
		if errors.Is(err, io.EOF) {
			return records, next
		}
		expect.NoError(t, err)
		for _, message := range chunk.Messages {
			records = append(records, fmt.Sprintf("%d:%s", message.Offset, message.Value))
		}
		next = chunk.Next
		caughtUp := !chunk.CaughtUp.IsZero()
		chunk.Release()
		if caughtUp {
			return records, next
		}
	}
}
