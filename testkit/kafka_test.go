package testkit_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/testkit"
)

func TestKafkaServesWhatWasProducedToAnyClient(t *testing.T) {
	broker := testkit.NewKafka(t, "weather")
	broker.Produce("weather", "433", "first", "second")
	consumer, err := kgo.NewClient(kgo.SeedBrokers(broker.Brokers()...), kgo.ConsumeTopics("weather"))
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	for _, want := range []string{"first", "second"} {
		got := consumer.PollRecords(t.Context(), 1).Records()
		if len(got) != 1 || string(got[0].Key) != "433" || string(got[0].Value) != want {
			t.Fatalf("got %v, want %s", got, want)
		}
	}
}
