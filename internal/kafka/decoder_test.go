package kafka

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const batchRecords = 5000

// generatedBatch is a record batch as a broker would send it.
func generatedBatch(codec kgo.CompressionCodecType) []byte {
	batch := kmsg.RecordBatch{Magic: 2, Attributes: int16(codec), NumRecords: batchRecords, LastOffsetDelta: batchRecords - 1}
	for i := range int32(batchRecords) {
		r := kmsg.Record{OffsetDelta: i, Key: []byte("433"), Value: fmt.Appendf(nil, `{"station":"433","time":%d,"note":"%0110d"}`, 1700000000+i, i*i)}
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		batch.Records = r.AppendTo(batch.Records)
	}
	if codec == kgo.CodecSnappy {
		batch.Records = snappy.Encode(nil, batch.Records)
	}
	batch.Length = int32(len(batch.AppendTo(nil)) - batchPrefixBytes)
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}

func BenchmarkDecode(b *testing.B) {
	for name, codec := range map[string]kgo.CompressionCodecType{"plain": kgo.CodecNone, "snappy": kgo.CodecSnappy} {
		b.Run(name, func(b *testing.B) {
			d, batch := new(decoder), generatedBatch(codec)
			d.codecs = kgo.DefaultDecompressor(d)
			b.ReportAllocs()
			for b.Loop() {
				chunk, _, err := d.decode(&kmsg.FetchResponseTopicPartition{RecordBatches: batch}, 0, math.MaxInt64)
				if err != nil || len(chunk.Messages) != batchRecords {
					b.Fatal(err)
				}
				chunk.Release()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batchRecords), "ns/record")
		})
	}
}
