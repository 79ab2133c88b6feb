package kafka_test

// The tests of this package are the Kafka suite. They run on kfake, and on Apache Kafka if
// the variable kafkatest.Switch is set.

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
)

var (
	broker kafkatest.Listeners
	apache *kafkatest.Apache // nil on kfake
)

func TestMain(m *testing.M) {
	// The tests mostly wait for brokers, so more of them than processors can run at once.
	err := flag.Set("test.parallel", "8")
	status := 1
	if err == nil {
		err = withBroker(func() { status = m.Run() })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func withBroker(run func()) error {
	dir, err := os.MkdirTemp("", "epochseal-kafka-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if os.Getenv(kafkatest.Switch) != "" {
		if apache, err = kafkatest.StartApache(context.Background(), dir, kafkatest.Options{Secure: true}); err != nil {
			return err
		}
		defer apache.Kill()
		broker = apache.Listeners
	} else {
		fake, err := kafkatest.StartFake(dir)
		if err != nil {
			return err
		}
		defer fake.Close()
		broker = fake.Listeners
	}
	run()
	return nil
}

func newTopic(t *testing.T, partitions int32, settings ...string) *kafkatest.Topic {
	t.Helper()
	return kafkatest.NewTopic(t, broker.Plain, partitions, settings...)
}

func plain() kafka.Connection { return kafka.Connection{Brokers: []string{broker.Plain}} }

func connect(t *testing.T, connection kafka.Connection) *kafka.Client {
	t.Helper()
	client, err := kafka.Connect(t.Context(), connection, nil)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%.2000s", what, diff)
	}
}

// fails requires an error of a class that has each phrase.
func fails(t *testing.T, err error, class fault.Class, phrases ...string) {
	t.Helper()
	if fault.ClassOf(err) != class {
		t.Fatalf("got %v, of class %d; want class %d", err, fault.ClassOf(err), class)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q lacks %q", err, phrase)
		}
	}
}

// becomes waits until get returns want.
func becomes[T any](t *testing.T, what string, want T, get func() T) {
	t.Helper()
	kafkatest.Eventually(t, func() error {
		if diff := cmp.Diff(want, get(), cmpopts.EquateEmpty()); diff != "" {
			return fmt.Errorf("%s (-want +got):\n%s", what, diff)
		}
		return nil
	})
}

func first(topic *kafkatest.Topic) kafka.Partition { return kafka.Partition{Topic: topic.Name} }

// open reads a source from its beginning.
func open(t *testing.T, s source.Source) source.Reader {
	t.Helper()
	from, err := s.Begin(t.Context())
	must(t, err)
	reader, err := s.Open(t.Context(), from)
	must(t, err)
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
		must(t, err)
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
