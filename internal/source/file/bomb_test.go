//go:build !race

// The race detector would take long over this much memory; `make test-data` runs it.

package file

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestBombIsRefusedLongBeforeItsEnd(t *testing.T) {
	const mebibytes = 100_000
	_, err := tryOpen(t, strings.Repeat(zstded(strings.Repeat("a", 1<<20)), mebibytes), Options{})
	requireUsage(t, err, "unpacks to over 256 MiB")
}

func TestAnAvroContainerHasTheLimitOfOtherPackedFiles(t *testing.T) {
	testenv.Slow(t)
	sized := func(text string) string { return string(binary.AppendVarint(nil, int64(len(text)))) + text }
	const sync = "a 16-byte marker"
	header := "Obj\x01\x04" + sized("avro.schema") + sized(`{"type":"fixed","name":"F","size":2097152}`) + sized("avro.codec") + sized("zstandard") + "\x00" + sync
	block := "\x02" + sized(zstded(strings.Repeat("a", 2<<20))) + sync
	_, err := tryOpen(t, header+strings.Repeat(block, 1000), Options{})
	requireUsage(t, err, "unpacks to over 256 MiB")
}
