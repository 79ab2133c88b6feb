package kafka

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
)

const (
	// A chunk takes no further batch once it has decompressed this much. What is fetched again
	// for want of room, which only happens among aborted transactions, is thus limited.
	inflateBytes            = source.ChunkBytes
	inflateBytesAmongAborts = 8 * source.ChunkBytes
	// spaceBytes has room for a full chunk and one more batch of Kafka's default size.
	spaceBytes = 2 * source.ChunkBytes
)

var errChunkFull = errors.New("the chunk is full")

// buffers is a chunk with the memory that it reuses.
type buffers struct {
	chunk record.Chunk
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
	b.chunk = record.Chunk{Messages: b.chunk.Messages[:0], Release: b.chunk.Release}
	b.space = b.space[:0]
	bufferPool.Put(b)
}

// decoder turns fetched batches into chunks without an allocation per record. It is the
// decompressor that kgo's parser calls, and the pool that kgo's codecs write into.
type decoder struct {
	codecs kgo.Decompressor

	// Of the chunk in the making:
	into   *buffers
	from   int64
	budget int // of decompressed bytes
	full   bool
}

// decode returns the committed records in [from, stop) at the start of an answer. If more
// is true, the answer now holds the batches that are left.
func (d *decoder) decode(answer *kmsg.FetchResponseTopicPartition, from, stop int64) (chunk *record.Chunk, more bool, err error) {
	aborts := len(answer.AbortedTransactions) > 0
	if aborts {
		chunk = d.begin(from, inflateBytesAmongAborts)
	} else {
		chunk = d.begin(from, inflateBytes)
		answer.RecordBatches = d.scan(answer.RecordBatches)
	}
	if !d.full && len(answer.RecordBatches) > 0 {
		if err := d.parse(answer); err != nil {
			chunk.Release()
			return nil, false, err
		}
	}
	if chunk.Next > stop {
		chunk.Next = stop
		chunk.Messages = slices.DeleteFunc(chunk.Messages, func(m record.Message) bool { return m.Offset >= stop })
	}
	// The list of aborted transactions is only right for the offset that was asked for.
	return chunk, d.full && !aborts, nil
}

func (d *decoder) begin(from int64, budget int) *record.Chunk {
	d.into, d.from, d.budget, d.full = takeBuffers(), from, budget, false
	d.into.chunk.Kafka, d.into.chunk.Next = true, from
	return &d.into.chunk
}

// parse moves an answer's batches into the chunk by way of kgo, which knows every format
// and drops aborted transactions.
func (d *decoder) parse(answer *kmsg.FetchResponseTopicPartition) error {
	chunk, rest := &d.into.chunk, answer.RecordBatches
	options := kgo.ProcessFetchPartitionOpts{Offset: chunk.Next, IsolationLevel: kgo.ReadCommitted()}
	parsed, next := kgo.ProcessFetchPartition(options, answer, d, func(kgo.FetchBatchMetrics) {
		if !d.full {
			rest = rest[batchPrefixBytes+binary.BigEndian.Uint32(rest[8:]):]
		}
	})
	// The records before a batch that is too large come first. The next fetch then starts at that batch.
	_, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](parsed.Err)
	if parsed.Err != nil && !d.full && (!tooLarge || next == d.from) {
		return parsed.Err
	}
	chunk.Next, answer.RecordBatches = next, rest
	for _, r := range parsed.Records {
		m := record.Message{Offset: r.Offset, Value: r.Value, Key: r.Key, Timestamp: record.MillisOf(r.Timestamp)}
		for _, header := range r.Headers {
			m.Headers = m.Headers.With(header.Key, header.Value)
		}
		chunk.Messages = append(chunk.Messages, m)
	}
	return nil
}

// Decompress implements kgo.Decompressor. Its refusal ends the chunk before that batch.
func (d *decoder) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.full = d.budget <= 0; d.full {
		return nil, errChunkFull
	}
	batch, err := d.codecs.Decompress(compressed, codec)
	if errors.Is(err, kgo.ErrMaxDecompress) {
		batch, err = inflateLarge(compressed, codec)
	}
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

// PutDecompressBytes implements kgo.PoolDecompressBytes. Space is taken back a chunk at a time.
func (*decoder) PutDecompressBytes([]byte) {}
