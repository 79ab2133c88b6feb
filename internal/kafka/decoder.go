package kafka

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/record"
	"github.com/epochseal/epochseal/internal/source"
)

const (
	// maxBatchBytes bounds one batch once it is decompressed.
	maxBatchBytes = 256 << 20
	// A chunk takes no further batch once it has decompressed this much. What is fetched again
	// for want of room, which only happens among aborted transactions, is thus limited.
	inflateBytes            = source.ChunkBytes
	inflateBytesAmongAborts = 8 * source.ChunkBytes
	// spaceBytes has room for a full chunk and one more batch of Kafka's default size.
	spaceBytes = 2 * source.ChunkBytes
	// batchPrefixBytes are a batch's first offset and its length.
	batchPrefixBytes = 12
)

var errChunkFull = errors.New("the chunk is full")

// buffers is a chunk with the memory that it reuses.
type buffers struct {
	chunk source.Chunk
	space []byte // for decompressed batches
}

var bufferPool sync.Pool

func takeBuffers() *buffers {
	if b, ok := bufferPool.Get().(*buffers); ok {
		return b
	}
	b := new(buffers)
	b.chunk.Release = b.release
	return b
}

func (b *buffers) release() {
	clear(b.chunk.Messages)
	b.chunk = source.Chunk{Messages: b.chunk.Messages[:0], Release: b.chunk.Release}
	b.space = b.space[:0]
	bufferPool.Put(b)
}

// decoder turns fetched batches into chunks without an allocation per record. It is the
// pool and the decompressor with which kgo parses them.
type decoder struct {
	codecs  kgo.Decompressor
	records []kgo.Record // scratch, since messages take over all that is needed

	// Of the chunk in the making:
	into   *buffers
	budget int // of decompressed bytes
	full   bool
}

// decode returns the committed records in [from, stop) at the start of an answer. If more
// is true, the answer now holds the batches that are left.
func (d *decoder) decode(answer *kmsg.FetchResponseTopicPartition, from, stop int64) (chunk *source.Chunk, more bool, err error) {
	aborts := len(answer.AbortedTransactions) > 0
	d.into, d.budget, d.full = takeBuffers(), inflateBytes, false
	if aborts {
		d.budget = inflateBytesAmongAborts
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted(), Pools: []kgo.Pool{d}}
	rest := answer.RecordBatches
	parsed, next := kgo.ProcessFetchPartition(options, answer, d, func(kgo.FetchBatchMetrics) {
		if !d.full {
			rest = rest[batchPrefixBytes+binary.BigEndian.Uint32(rest[8:]):]
		}
	})
	chunk = &d.into.chunk
	chunk.Kafka, chunk.Next = true, min(next, stop)
	chunk.Messages = slices.Grow(chunk.Messages, len(parsed.Records))
	for _, r := range parsed.Records {
		if r.Offset < stop {
			chunk.Messages = append(chunk.Messages, source.Message{Offset: r.Offset, Value: r.Value, Key: r.Key, Timestamp: record.MillisOf(r.Timestamp)})
		}
	}
	clear(d.records)
	d.records, d.into = d.records[:0], nil
	if parsed.Err != nil && !d.full {
		chunk.Release()
		return nil, false, parsed.Err
	}
	// The list of aborted transactions is only right for the offset that was asked for.
	answer.RecordBatches = rest
	return chunk, d.full && !aborts, nil
}

// Decompress implements kgo.Decompressor. Its refusal ends the chunk before that batch.
func (d *decoder) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.full = d.budget <= 0; d.full {
		return nil, errChunkFull
	}
	batch, err := d.codecs.Decompress(compressed, codec)
	d.budget -= len(batch)
	// A batch that outgrew the space lives elsewhere, but may have begun there.
	space := d.into.space
	d.into.space = space[:min(len(space)+len(batch), cap(space))]
	return batch, err
}

// GetDecompressBytes implements kgo.PoolDecompressBytes.
func (d *decoder) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	if d.into.space == nil {
		d.into.space = make([]byte, 0, spaceBytes)
	}
	return d.into.space[len(d.into.space):]
}

// GetRecords implements kgo.PoolRecords.
func (d *decoder) GetRecords(n int) []kgo.Record {
	used := len(d.records)
	if used+n > cap(d.records) {
		d.records, used = make([]kgo.Record, 0, 2*(used+n)), 0
	}
	d.records = d.records[:used+n]
	return d.records[used : used+n : used+n]
}

// PutRecords implements kgo.PoolRecords. Scratch is taken back a chunk at a time.
func (*decoder) PutRecords([]kgo.Record) {}

// PutDecompressBytes implements kgo.PoolDecompressBytes. Space is taken back a chunk at a time.
func (*decoder) PutDecompressBytes([]byte) {}
