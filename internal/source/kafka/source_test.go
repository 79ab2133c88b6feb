package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
)

var bounded = kafka.Reading{Bounded: true}

func TestMessagesKeepKeysTimestampsAndTombstones(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	topic.SendRecords(&kgo.Record{Key: []byte("433"), Value: []byte("{}"), Timestamp: time.UnixMilli(1700000000123)},
		&kgo.Record{Key: []byte("gone")}, &kgo.Record{Value: []byte{}})
	reader := open(t, connect(t, plain()).Source(first(topic), bounded))
	var messages []record.Message
	for len(messages) < 3 {
		chunk, err := reader.Read(t.Context())
		expect.NoError(t, err)
		expect.Equal(t, "from Kafka, and end", []any{chunk.Kafka, chunk.End}, []any{true, int64(3)})
		messages = append(messages, chunk.Messages...)
	}
	expect.Equal(t, "first", messages[0], record.Message{Key: []byte("433"), Value: []byte("{}"), Timestamp: 1700000000123})
	expect.Equal(t, "which are tombstones", []bool{messages[1].Value == nil, messages[2].Value == nil}, []bool{true, false})
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	t.Parallel()
	topic, client := newTopic(t, 1), connect(t, plain())
	topic.Transaction(0, "a", "b")(kgo.TryCommit)
	topic.Transaction(0, "aborted")(kgo.TryAbort)
	topic.Transaction(0, "c")(kgo.TryCommit)
	end := topic.Transaction(0, "undecided")
	topic.Send(0, "behind")

	endless := open(t, client.Source(first(topic), kafka.Reading{}))
	for _, reader := range []source.Reader{open(t, client.Source(first(topic), bounded)), endless} {
		records, next := drain(t, reader)
		expect.Equal(t, "records", records, []string{"0:a", "1:b", "5:c"})
		expect.Equal(t, "offset after the last marker", next, 7)
	}
	end(kgo.TryCommit)
	records, next := drain(t, endless)
	expect.Equal(t, "records once decided", records, []string{"7:undecided", "8:behind"})
	expect.Equal(t, "next", next, 10)
}

func TestBoundedSourceKeepsItsEnd(t *testing.T) {
	t.Parallel()
	topic, client := newTopic(t, 2), connect(t, plain())
	topic.Send(0, "a", "b")
	s := client.Source(first(topic), bounded)
	_, err := s.Begin(t.Context())
	expect.NoError(t, err)
	topic.Send(0, "later")
	records, next := drain(t, open(t, s))
	expect.Equal(t, "records", records, []string{"0:a", "1:b"})
	expect.Equal(t, "next", next, 2)

	records, _ = drain(t, open(t, client.Source(kafka.Partition{Topic: topic.Name, Number: 1}, bounded)))
	expect.Equal(t, "records of an empty partition", records, nil)
}

func TestStartPositions(t *testing.T) {
	t.Parallel()
	topic, client := newTopic(t, 1), connect(t, plain())
	for day := 1; day <= 4; day++ {
		topic.SendRecords(&kgo.Record{Value: []byte("x"), Timestamp: time.Date(2024, 1, day, 12, 0, 0, 0, time.UTC)})
	}
	topic.Expire(0, 1)
	for text, want := range map[string]int64{"earliest": 1, "latest": 4, "1960-01-01": 1, "2024-01-03": 2, "2024-01-04T13:00:00+01:00": 3, "2030-01-01": 4} {
		start, err := kafka.ParseStart(text)
		expect.NoError(t, err)
		position, err := client.Source(first(topic), kafka.Reading{Start: start}).Begin(t.Context())
		expect.NoError(t, err)
		expect.Equal(t, text, position.Offset, want)
		expect.Equal(t, "length of the topic id", len(position.TopicID), 22)
	}
	_, err := kafka.ParseStart("yesterday")
	expect.Fault(t, err, fault.Usage, "earliest, latest")

	latest := client.Source(first(topic), kafka.Reading{Start: kafka.Start{Latest: true}})
	_, err = latest.Extent(t.Context())
	expect.NoError(t, err)
	topic.Send(0, "new")
	records, _ := drain(t, open(t, latest))
	expect.Equal(t, "records since latest was first asked for", records, []string{"4:new"})
}

// bulk returns values that compress so well that one fetch holds several chunks.
func bulk(label string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprint(label, i, strings.Repeat(".", 50_000))
	}
	return values
}

func TestCompressedBatchesComeInBoundedChunks(t *testing.T) {
	t.Parallel()
	for name, codec := range map[string]kgo.CompressionCodec{"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(),
		"snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression()} {
		t.Run(name, func(t *testing.T) {
			topic, values := newTopic(t, 1), bulk(name, 70)
			expect.NoError(t, topic.Client(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), kafkatest.Records(0, values...)...).FirstErr())
			reader := open(t, connect(t, plain()).Source(first(topic), bounded))
			var held []record.Message // across reads, which must leave earlier chunks alone
			for len(held) < len(values) {
				chunk, err := reader.Read(t.Context())
				expect.NoError(t, err)
				if size := len(chunk.Messages) * 50_000; size > 2*source.ChunkBytes {
					t.Fatalf("a chunk has %d bytes", size)
				}
				held = append(held, chunk.Messages...)
			}
			for i, message := range held {
				if message.Offset != int64(i) || string(message.Value) != values[i] {
					t.Fatalf("record %d is %d:%.20s", i, message.Offset, message.Value)
				}
			}
		})
	}
}

func TestAbortsAreKnownAcrossChunks(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	producer := topic.Client(kgo.TransactionalID(topic.Name))
	for _, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		expect.NoError(t, producer.BeginTransaction())
		expect.NoError(t, producer.ProduceSync(t.Context(), kafkatest.Records(0, bulk(fmt.Sprint(outcome), 110)...)...).FirstErr())
		expect.NoError(t, producer.EndTransaction(t.Context(), outcome))
	}
	expect.Becomes(t, "end", 333, func() int64 { return topic.End(0) })
	records, next := drain(t, open(t, connect(t, plain()).Source(first(topic), bounded)))
	expect.Equal(t, "count and next", []int64{int64(len(records)), next}, []int64{110, 333})
	expect.Equal(t, "first and last", []string{records[0][:10], records[109][:12]}, []string{"111:true0.", "220:true109."})
}

func TestCaughtUpNeedsAPromptFetchWithoutBacklog(t *testing.T) {
	t.Parallel()
	topic, clock := newTopic(t, 1), clockwork.NewFakeClock()
	expect.NoError(t, topic.Client(kgo.ProducerBatchCompression(kgo.NoCompression())).ProduceSync(t.Context(), kafkatest.Records(0, bulk("", 50)...)...).FirstErr())
	var slowFetches atomic.Int32
	client := connect(t, intercepted(func(key int16) {
		if key == kmsg.Fetch.Int16() && slowFetches.Add(-1) >= 0 {
			clock.Advance(time.Hour)
		}
	}))
	reader := open(t, client.Source(first(topic), kafka.Reading{Clock: clock}))
	for next := int64(0); next < 50; {
		chunk, err := reader.Read(t.Context())
		expect.NoError(t, err)
		next = chunk.Next
		expect.Equal(t, fmt.Sprint("caught up at offset ", next), !chunk.CaughtUp.IsZero(), next == 50)
	}

	slowFetches.Store(2)
	topic.Send(0, "slowly")
	chunk, err := reader.Read(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "a slow fetch", []any{chunk.Next, chunk.CaughtUp}, []any{int64(51), time.Time{}})
	chunk, err = reader.Read(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "the first prompt fetch", []any{len(chunk.Messages), chunk.CaughtUp}, []any{0, clock.Now()})
}

func gapOf(t *testing.T, err error) *source.GapError {
	t.Helper()
	gap, ok := errors.AsType[*source.GapError](err)
	if !ok {
		t.Fatalf("got %v, want a gap", err)
	}
	return gap
}

func TestGapsAreNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lose      func(*kafkatest.Topic)
		have, end int64
		restarted bool
	}{
		"retention": {func(topic *kafkatest.Topic) { topic.Send(1, "c", "d", "e"); topic.Expire(1, 4) }, 4, 5, false},
		"recreated": {func(topic *kafkatest.Topic) { topic.Recreate(2); topic.Send(1, "x", "y", "z") }, 0, 3, true},
		"narrowed":  {func(topic *kafkatest.Topic) { topic.Recreate(1) }, 0, 0, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			topic := newTopic(t, 2)
			topic.Send(1, "a", "b")
			s := connect(t, plain()).Source(kafka.Partition{Topic: topic.Name, Number: 1}, kafka.Reading{})
			need, err := s.Begin(t.Context())
			expect.NoError(t, err)
			reader := open(t, s)
			_, need.Offset = drain(t, reader)

			c.lose(topic)
			_, midRun := reader.Read(t.Context())
			_, atStart := s.Open(t.Context(), need)
			for _, err := range []error{midRun, atStart} {
				gap := gapOf(t, err)
				expect.Equal(t, "gap", []any{gap.Need, gap.Have.Offset, gap.End, gap.Restarted()}, []any{need, c.have, c.end, c.restarted})
			}
		})
	}
}

func TestPartitionThatEndsTooSoonIsAGap(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	topic.Send(0, "a")
	s := connect(t, plain()).Source(first(topic), bounded)
	position, err := s.Begin(t.Context())
	expect.NoError(t, err)
	position.Offset = 9
	_, err = s.Open(t.Context(), position)
	expect.Equal(t, "error", gapOf(t, err).Error(), "the partition was truncated: offset 9 is needed, and it ends at 1")
}

func TestReadEndsWithItsContext(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	client := connect(t, intercepted(func(key int16) {
		if key == kmsg.Fetch.Int16() {
			cancel()
		}
	}))
	if _, err := open(t, client.Source(first(topic), kafka.Reading{})).Read(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
