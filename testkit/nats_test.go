package testkit_test

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/testkit"
)

func TestNATSServesJetStreamToAnyClient(t *testing.T) {
	connection, err := nats.Connect(testkit.NewNATS(t).URL())
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	streams, err := jetstream.New(connection)
	if err == nil {
		_, err = streams.CreateStream(t.Context(), jetstream.StreamConfig{Name: "readings"})
	}
	if err != nil {
		t.Fatal(err)
	}
	if stored, err := streams.Publish(t.Context(), "readings", []byte("first")); err != nil || stored.Sequence != 1 {
		t.Errorf("stored as %+v: %v", stored, err)
	}
}
