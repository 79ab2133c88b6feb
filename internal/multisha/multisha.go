// Package multisha computes the SHA-256 of many messages at once.
package multisha

import (
	"crypto/sha256"
	"hash"

	"golang.org/x/mod/sumdb/tlog"
)

// Hasher holds scratch memory. The zero value is ready, and one goroutine uses it.
type Hasher struct {
	single hash.Hash
}

// Sum sets sums[i] to the SHA-256 of prefix followed by messages[i].
func (h *Hasher) Sum(sums []tlog.Hash, prefix []byte, messages [][]byte) {
	if h.single == nil {
		h.single = sha256.New()
	}
	for i, message := range messages {
		h.single.Reset()
		h.single.Write(prefix)
		h.single.Write(message)
		h.single.Sum(sums[i][:0])
	}
}

// SumPairs sets sums[i] to the SHA-256 of prefix, pairs[2i] and pairs[2i+1], for each whole
// pair. The two slices may begin at the same place.
func (h *Hasher) SumPairs(sums []tlog.Hash, prefix byte, pairs []tlog.Hash) {
	message := [1 + 2*sha256.Size]byte{prefix}
	for i := range len(pairs) / 2 {
		copy(message[1:], pairs[2*i][:])
		copy(message[1+sha256.Size:], pairs[2*i+1][:])
		sums[i] = sha256.Sum256(message[:])
	}
}
