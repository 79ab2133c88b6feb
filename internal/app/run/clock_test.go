package run_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/write/control"
)

func openWindows(s control.PartitionStatus) [3]int64 {
	return [3]int64{s.Open.Filling, s.Open.Ripe, s.Open.Amendments}
}

func TestSilentStationsSealAfterIdle(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 3) // the last stays empty
	topic.Send(0, reading("silent", 0), reading("talking", 0), reading("talking", 2*time.Hour+10*time.Minute))
	topic.Send(1, reading("alone", time.Hour))
	p := newPipeline(t, topic)
	clock := p.atTime(2*time.Hour + 10*time.Minute)
	r := p.start()
	expect.Becomes(t, "open windows", [][3]int64{{1, 1, 0}, {0, 1, 0}, {}}, each(r, openWindows))
	expect.Becomes(t, "windows at their boundary", []string{"talking 2024-01-01T00 r0 n1"}, p.windows)

	clock.Advance(control.DefaultIdle)
	expect.Becomes(t, "settled", []int64{2, 1, 0}, each(r, settled))
	expect.Equal(t, "windows", p.windows(), []string{"alone 2024-01-01T00 r0 n1", "silent 2024-01-01T00 r0 n1", "talking 2024-01-01T00 r0 n1"})
	expect.Becomes(t, "offsets for lag tools", []int64{2, 1}, func() []int64 { return []int64{topic.Committed(p.Group, 0), topic.Committed(p.Group, 1)} })
}

func TestSlowFetchesOfABacklogAreNotIdleness(t *testing.T) {
	t.Parallel()
	// Each record fills a fetch, and each fetch takes an hour.
	topic, padding := newTopic(t, 1), `{"padding":"`+strings.Repeat(".", 600_000)+`",`
	producer := topic.Client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	for minute := range time.Duration(5) {
		expect.NoError(t, producer.ProduceSync(t.Context(), kafkatest.Records(0, padding+reading("a", minute*time.Minute)[1:])...).FirstErr())
	}
	p := newPipeline(t, topic)
	clock := p.atTime(24 * time.Hour)
	var mu sync.Mutex
	stopping := false // An hour that passed during the stop would end it as one that hangs.
	p.Kafka.Dial = kafkatest.Intercept(func(key int16) {
		mu.Lock()
		defer mu.Unlock()
		if key == kmsg.Fetch.Int16() && !stopping {
			clock.Advance(time.Hour)
		}
	})
	r := p.start()
	expect.Becomes(t, "read", []int64{5}, each(r, readTo))
	mu.Lock()
	stopping = true
	mu.Unlock()
	expect.NoError(t, r.stop())
	expect.Equal(t, "windows", p.windows(), nil)

	p.Kafka = plain()
	r = p.start()
	// The last slow fetch may have let the window's idle time pass already, or may not.
	expect.Becomes(t, "read", []int64{5}, each(r, readTo))
	clock.Advance(control.DefaultIdle)
	expect.Becomes(t, "windows", []string{"a 2024-01-01T00 r0 n5"}, p.windows)
	expect.NoError(t, r.stop())
}

func TestRecordFrom2099MakesNobodyLate(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	topic.Send(0, reading("a", 0), strings.Replace(reading("wrong", 0), "2024", "2099", 1))
	p := newPipeline(t, topic)
	clock := p.atTime(time.Hour)
	r := p.start()
	expect.Becomes(t, "read", []int64{2}, each(r, readTo))
	topic.Send(0, reading("a", time.Hour))
	expect.Becomes(t, "read", []int64{3}, each(r, readTo))

	clock.Advance(3 * time.Hour)
	expect.Becomes(t, "settled", []int64{3}, each(r, settled))
	expect.Equal(t, "windows", p.windows(), []string{"a 2024-01-01T00 r0 n2", "wrong 2099-01-01T00 r0 n1"})
}
