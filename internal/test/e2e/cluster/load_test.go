package cluster_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/messages"
)

// Each round gives every station two readings for its next ten seconds, one of
// them twice. So five rounds a second are 720 records, and close 40 windows.
const (
	stations       = 48
	roundEvery     = 200 * time.Millisecond
	roundSeconds   = 10
	roundsToWindow = 60 / roundSeconds
	roundOffsets   = 3 * stations / partitions // in each partition
)

var firstReading = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// load produces generated readings, except while it is locked.
type load struct {
	sync.Mutex
	rounds int
}

func startLoad(t *testing.T, topic *kafkatest.Topic) *load {
	l, producer := new(load), topic.Client()
	inBackground(t, roundEvery, func(ctx context.Context) {
		if !l.TryLock() {
			return
		}
		defer l.Unlock()
		if err := producer.ProduceSync(ctx, l.round()...).FirstErr(); err != nil && ctx.Err() == nil {
			t.Error(err)
		}
		l.rounds++
	})
	return l
}

func (l *load) round() (records []*kgo.Record) {
	for station := range int32(stations) {
		for _, into := range [...]int{0, 5, 0} {
			second := l.rounds*roundSeconds + into
			at := firstReading.Add(time.Duration(second) * time.Second).Format(time.RFC3339)
			records = append(records, kafkatest.Records(station%partitions, fmt.Sprintf(`{"station":"s%d","time":%q,"temperature":%d.5}`, station, at, second%31))...)
		}
	}
	return records
}

// closed returns how many windows of each station have had their boundary record.
func (l *load) closed() int { return (l.rounds - 1) / roundsToWindow }

func inBackground(t *testing.T, pause time.Duration, work func(context.Context)) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(pause) {
			work(ctx)
		}
	})
}

// received records the messages that have arrived on NATS.
type received struct{ messages sync.Map }

type receivedKey struct {
	kind   messages.Kind
	origin string
	index  int64
}

func listen(t *testing.T, b *bus.Bus) *received {
	h, consumer := new(received), b.Consumer("test", "*")
	inBackground(t, 50*time.Millisecond, func(ctx context.Context) {
		// Errors are ignored, since the test causes outages on purpose.
		_ = consumer.Next(ctx, func(batch []bus.Message) error {
			for _, message := range batch {
				var m messages.Verdict // A Verdict also has the members of an event that are needed here.
				if err := json.Unmarshal(message.Data, &m); err != nil || m.Kind == messages.KindVerdict && m.Outcome != messages.Passed {
					t.Errorf("received %s: %v", message.Data, err)
				}
				if m.Checkpoint != nil {
					h.messages.Store(receivedKey{m.Kind, m.Origin, m.Index}, true)
				}
			}
			return nil
		})
	})
	return h
}
