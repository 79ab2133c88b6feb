package kafka

import (
	"bytes"
	"errors"
	"runtime"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestALargeBatchIsMeasuredBeforeItIsHeld(t *testing.T) {
	sizes := []int{1 << 20}
	if testenv.Thorough() {
		sizes = append(sizes, maxBatchBytes+1)
	}
	for _, size := range sizes {
		content := bytes.Repeat([]byte("x"), size)
		check := func(compressed []byte, codec kgo.CompressionCodecType) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			batch, err := inflateLarge(compressed, codec)
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; size > maxBatchBytes && (!errors.Is(err, kgo.ErrMaxDecompress) || allocated > 64<<20) {
				t.Errorf("codec %d: %v, after allocating %d bytes", codec, err, allocated)
			} else if size <= maxBatchBytes && (!bytes.Equal(batch, content) || testenv.Must(inflatedSize(compressed, codec)) != int64(size)) {
				t.Errorf("codec %d: %d bytes of %d, %v", codec, len(batch), size, err)
			}
		}
		for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
			check(testenv.Must(kgo.DefaultCompressor(codec)).Compress(new(bytes.Buffer), content))
		}
		check(xerial.Encode(nil, content), kgo.CodecSnappy)
	}
}
