package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/snappy"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func newDecoder() *decoder {
	d := new(decoder)
	d.codecs = kgo.DefaultDecompressor(d)
	return d
}

// encodeBatch writes a record batch as a broker would send it.
func encodeBatch(batch kmsg.RecordBatch, records []kmsg.Record) []byte {
	batch.Magic, batch.NumRecords = 2, int32(len(records))
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		batch.Records = r.AppendTo(batch.Records)
	}
	if batch.Attributes&codecBits == int16(kgo.CodecSnappy) {
		batch.Records = snappy.Encode(nil, batch.Records)
	}
	batch.Length = int32(len(batch.AppendTo(nil)) - batchPrefixBytes)
	return withCRC(batch.AppendTo(nil))
}

func withCRC(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[batchCRCFrom-4:], crc32.Checksum(batch[batchCRCFrom:], castagnoli))
	return batch
}

// drawBatches draws batches with holes, markers, headers and null fields, and their end offset.
func drawBatches(t *rapid.T) (raw []byte, end int64) {
	field := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOfN(rapid.Byte(), 0, 200))
	for range rapid.IntRange(1, 5).Draw(t, "batches") {
		batch := kmsg.RecordBatch{FirstOffset: end, FirstTimestamp: rapid.Int64Range(-1, 1<<41).Draw(t, "time"), MaxTimestamp: 1 << 42,
			Attributes: rapid.SampledFrom([]int16{0, int16(kgo.CodecSnappy), appendTimeBit, controlBit}).Draw(t, "attributes")}
		records := make([]kmsg.Record, rapid.IntRange(0, 6).Draw(t, "records"))
		for i := range records {
			records[i] = kmsg.Record{OffsetDelta: batch.LastOffsetDelta, TimestampDelta64: rapid.Int64Range(-1<<40, 1<<40).Draw(t, "delay"),
				Key: field.Draw(t, "key"), Value: field.Draw(t, "value"), Headers: make([]kmsg.Header, rapid.IntRange(0, 2).Draw(t, "headers"))}
			batch.LastOffsetDelta += rapid.Int32Range(1, 100).Draw(t, "step")
		}
		raw, end = append(raw, encodeBatch(batch, records)...), end+int64(batch.LastOffsetDelta)+1
	}
	return raw, end
}

func TestScanAgreesWithKgo(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		raw, end := drawBatches(t)
		from := rapid.Int64Range(0, end).Draw(t, "from")
		cut := rapid.IntRange(0, 70).Draw(t, "bytes cut off")
		raw = raw[:max(0, len(raw)-cut)]

		fast, plain := newDecoder(), newDecoder()
		got, want := fast.begin(from, inflateBytes), plain.begin(from, inflateBytes)
		if rest := fast.scan(raw); cut == 0 && len(rest) > 0 {
			t.Fatalf("scan left %d bytes", len(rest))
		}
		if err := plain.parse(&kmsg.FetchResponseTopicPartition{RecordBatches: raw}); err != nil {
			t.Fatal(err)
		}
		if got.Next != want.Next || len(got.Messages) != len(want.Messages) {
			t.Fatalf("got %d messages up to %d, want %d up to %d", len(got.Messages), got.Next, len(want.Messages), want.Next)
		}
		for i := range got.Messages {
			if diff := cmp.Diff(want.Messages[i], got.Messages[i]); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

// FuzzScan requires that whatever kgo reads to its end, scan reads alike or declines.
func FuzzScan(f *testing.F) {
	f.Add(encodeBatch(kmsg.RecordBatch{LastOffsetDelta: 1}, []kmsg.Record{{Key: []byte("k")}, {OffsetDelta: 1, Value: []byte("{}")}})[batchHeaderBytes:])
	f.Fuzz(func(t *testing.T, records []byte) {
		batch := kmsg.RecordBatch{Magic: 2, Length: int32(batchHeaderBytes - batchPrefixBytes + len(records)), NumRecords: 2, LastOffsetDelta: 9, Records: records}
		raw, fast, plain := withCRC(batch.AppendTo(nil)), newDecoder(), newDecoder()
		got, want := fast.begin(0, inflateBytes), plain.begin(0, inflateBytes)
		declined := len(fast.scan(raw)) > 0
		if plain.parse(&kmsg.FetchResponseTopicPartition{RecordBatches: raw}) != nil || want.Next != 10 || declined {
			return
		}
		// kgo's timestamps overflow beyond the year 2262.
		if diff := cmp.Diff(want.Messages, got.Messages, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(record.Message{}, "Timestamp")); diff != "" {
			t.Fatal(diff)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	records := make([]kmsg.Record, 5000)
	for i := range records {
		value := fmt.Appendf(nil, `{"station":"433","time":%d,"note":"%d%s"}`, 1700000000+i, i*i, bytes.Repeat([]byte("."), 100))
		records[i] = kmsg.Record{OffsetDelta: int32(i), Key: []byte("433"), Value: value}
	}
	for _, c := range []struct {
		name    string
		codec   kgo.CompressionCodecType
		aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction // any makes kgo parse
	}{
		{name: "scan"}, {name: "scan-snappy", codec: kgo.CodecSnappy},
		{name: "kgo", aborted: make([]kmsg.FetchResponseTopicPartitionAbortedTransaction, 1)},
	} {
		b.Run(c.name, func(b *testing.B) {
			d, batch := newDecoder(), encodeBatch(kmsg.RecordBatch{Attributes: int16(c.codec), LastOffsetDelta: int32(len(records) - 1)}, records)
			b.ReportAllocs()
			for b.Loop() {
				chunk, _, err := d.decode(&kmsg.FetchResponseTopicPartition{RecordBatches: batch, AbortedTransactions: c.aborted}, 0, math.MaxInt64)
				if err != nil || len(chunk.Messages) != len(records) {
					b.Fatal(err)
				}
				chunk.Release()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/record")
		})
	}
}
