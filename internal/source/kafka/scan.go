package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/format/record"
)

// Kafka's record batch, version 2.
const (
	batchPrefixBytes = 12 // its first offset and its length
	batchCRCFrom     = 21
	batchHeaderBytes = 61

	codecBits     = 0x07
	appendTimeBit = 0x08
	controlBit    = 0x20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// scan is a faster version of parse for batches of which none is aborted. It goes straight
// from their bytes to messages, and returns what is left at the first that is unusual.
func (d *decoder) scan(batches []byte) (rest []byte) {
	for len(batches) >= batchHeaderBytes {
		size := batchPrefixBytes + uint64(binary.BigEndian.Uint32(batches[8:]))
		if size > uint64(len(batches)) {
			break
		}
		if budget := d.budget; !d.scanBatch(batches[:size]) {
			d.budget = budget // so that parse can say what is wrong with the batch
			break
		}
		batches = batches[size:]
	}
	return batches
}

func (d *decoder) scanBatch(raw []byte) bool {
	var batch kmsg.RecordBatch
	if batch.ReadFrom(raw) != nil || batch.Magic != 2 || uint32(batch.CRC) != crc32.Checksum(raw[batchCRCFrom:], castagnoli) {
		return false
	}
	chunk, next := &d.into.chunk, batch.FirstOffset+int64(batch.LastOffsetDelta)+1
	if next <= chunk.Next || batch.Attributes&controlBit != 0 {
		chunk.Next = max(chunk.Next, next)
		return true
	}
	records := batch.Records
	if codec := kgo.CompressionCodecType(batch.Attributes & codecBits); codec != kgo.CodecNone {
		var err error
		if records, err = d.Decompress(records, codec); err != nil {
			return false
		}
	}
	if batch.NumRecords < 0 || int(batch.NumRecords) > len(records) {
		return false
	}
	messages, from := slices.Grow(chunk.Messages, int(batch.NumRecords)), chunk.Next
	for all, i := (cursor{rest: records}), int32(0); i < batch.NumRecords; i++ {
		fields := cursor{rest: all.bytes()}
		fields.take(1) // attributes, of which there are none
		m := record.Message{Timestamp: record.Millis(batch.FirstTimestamp + fields.varint())}
		m.Offset = batch.FirstOffset + fields.varint()
		m.Key = fields.bytes()
		m.Value = fields.bytes()
		if count := fields.varint(); count > 0 {
			m.Headers = fields.rest
		}
		if fields.broken || m.Offset >= next {
			return false
		}
		if batch.Attributes&appendTimeBit != 0 {
			m.Timestamp = record.Millis(batch.MaxTimestamp)
		}
		if m.Offset >= from {
			messages, from = append(messages, m), m.Offset+1
		}
	}
	chunk.Messages, chunk.Next = messages, next
	return true
}

// cursor reads the fields of a record. After an error it is broken, and reads zeros.
type cursor struct {
	rest   []byte
	broken bool
}

func (c *cursor) varint() int64 {
	if len(c.rest) >= 2 && c.rest[0]&c.rest[1] < 0x80 { // Most numbers take one byte or two.
		more := int64(c.rest[0] >> 7)
		zigzag := int64(c.rest[0]&0x7F) | more*int64(c.rest[1])<<7
		c.rest = c.rest[1+more:]
		return zigzag>>1 ^ -(zigzag & 1)
	}
	value, size := binary.Varint(c.rest)
	if size <= 0 {
		c.broken = true
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

// bytes reads a length and that many bytes, or nil for a negative length.
func (c *cursor) bytes() []byte {
	if length := c.varint(); length >= 0 {
		return c.take(length)
	}
	return nil
}

func (c *cursor) take(n int64) (taken []byte) {
	if n > int64(len(c.rest)) {
		c.broken = true
		return nil
	}
	taken, c.rest = c.rest[:n:n], c.rest[n:]
	return taken
}
