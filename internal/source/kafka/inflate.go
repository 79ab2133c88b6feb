package kafka

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// maxBatchBytes bounds one batch once it is decompressed.
	maxBatchBytes = 256 << 20
	// A batch that outgrows usualBatchBytes is measured before any more memory is spent on it.
	usualBatchBytes = 16 << 20
)

// inflateLarge decompresses a batch into a buffer of just its size. It returns kgo.ErrMaxDecompress
// for one over maxBatchBytes, without ever holding it.
func inflateLarge(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	size, err := inflatedSize(compressed, codec)
	if size > maxBatchBytes {
		return nil, kgo.ErrMaxDecompress
	}
	if err != nil {
		return nil, err
	}
	return kgo.DefaultDecompressor(sizedBuffer(size+bytes.MinRead)).Decompress(compressed, codec)
}

// inflatedSize returns a batch's decompressed size, or some size over maxBatchBytes.
func inflatedSize(compressed []byte, codec kgo.CompressionCodecType) (size int64, err error) {
	var content io.Reader
	switch codec {
	case kgo.CodecSnappy:
		return snappySize(compressed)
	case kgo.CodecGzip:
		content, err = gzip.NewReader(bytes.NewReader(compressed))
	case kgo.CodecLz4:
		content = lz4.NewReader(bytes.NewReader(compressed))
	default:
		// A frame that states its size may ask for a window as large as that.
		var frame zstd.Header
		if frame.Decode(compressed) == nil && frame.HasFCS && frame.FrameContentSize > maxBatchBytes {
			return maxBatchBytes + 1, nil
		}
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(bytes.NewReader(compressed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBatchBytes)); err == nil {
			defer decoder.Close()
		}
		content = decoder
	}
	if err != nil {
		return 0, err
	}
	return io.Copy(io.Discard, io.LimitReader(content, maxBatchBytes+1))
}

// snappySize adds up the lengths that the blocks state. Java's client frames them behind a header.
func snappySize(compressed []byte) (size int64, _ error) {
	const javaMagic, javaHeaderBytes = "\x82SNAPPY\x00", 16
	if !bytes.HasPrefix(compressed, []byte(javaMagic)) {
		length, err := s2.DecodedLen(compressed)
		return int64(length), err
	}
	for rest := compressed[min(javaHeaderBytes, len(compressed)):]; len(rest) > 4; {
		end := min(4+int64(binary.BigEndian.Uint32(rest)), int64(len(rest)))
		length, err := s2.DecodedLen(rest[4:end])
		if err != nil {
			return 0, err
		}
		size, rest = size+int64(length), rest[end:]
	}
	return size, nil
}

// sizedBuffer is a kgo.PoolDecompressBytes that makes a new buffer of its size.
type sizedBuffer int64

func (size sizedBuffer) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	return make([]byte, 0, size)
}

func (sizedBuffer) PutDecompressBytes([]byte) {}
