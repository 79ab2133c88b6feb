package bus_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/natstest"
	"github.com/epochseal/epochseal/messages"
)

func TestPublishKeepsOrderWithAndWithoutAtomicBatches(t *testing.T) {
	t.Parallel()
	for _, ownStream := range []bool{false, true} {
		server := natstest.Start(t)
		if ownStream {
			conn, err := nats.Connect(server.Address)
			expect.NoError(t, err)
			defer conn.Close()
			js, err := jetstream.New(conn)
			expect.NoError(t, err)
			_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{
				Name: messages.Stream(natstest.Pipeline), Subjects: []string{messages.Subjects(natstest.Pipeline, "*")}, Storage: jetstream.MemoryStorage, MaxBytes: 1 << 20,
			})
			expect.NoError(t, err)
		}
		var all []bus.Message
		for i := range bus.MaxBatch + 3 {
			all = append(all, bus.Message{Subject: messages.Subject(natstest.Pipeline, messages.KindSealed, fmt.Sprint(i%7)), Data: fmt.Append(nil, i)})
		}
		expect.NoError(t, server.Connect().Publish(t.Context(), all))
		if diff := cmp.Diff(all, server.Stored(messages.KindSealed)); diff != "" {
			t.Errorf("in the operator's own stream: %t\n%s", ownStream, diff)
		}
	}
}
