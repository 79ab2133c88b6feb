//go:build !race

// The race detector would take long over this much memory; `make test-data` runs it.

package file

import (
	"strings"
	"testing"
)

func TestBombIsRefusedLongBeforeItsEnd(t *testing.T) {
	const mebibytes = 100_000
	_, err := tryOpen(t, strings.Repeat(zstded(strings.Repeat("a", 1<<20)), mebibytes), Options{})
	requireUsage(t, err, "unpacks to over 256 MiB")
}
