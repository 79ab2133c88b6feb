// Package multisha computes the SHA-256 of many messages at once.
//
// With AVX-512 it hashes 16 messages in parallel, and with only the SHA extensions it hashes two.
// An idle lane takes as long as a busy one, so groups that would leave too many lanes idle fall
// back to crypto/sha256. Other processors, and builds with the purego tag, always use
// crypto/sha256.
package multisha

import (
	"crypto/sha256"
	"hash"

	"golang.org/x/mod/sumdb/tlog"
)

//go:generate go run -C generate . -pkg multisha -out ../compress_amd64.s -stubs ../compress_amd64.go

const lanes = 16

// Hasher holds scratch memory. Its zero value is ready to use. It is not safe for concurrent use.
type Hasher struct {
	single hash.Hash
	vector vector
}

// Sum sets sums[i] to the SHA-256 of prefix followed by messages[i]. prefix must be shorter than a
// SHA-256 block.
func (h *Hasher) Sum(sums []tlog.Hash, prefix []byte, messages [][]byte) {
	for len(messages) > 0 {
		n := min(len(messages), lanes)
		if !h.vector.trySum(sums[:n], prefix, messages[:n]) {
			h.sumEach(sums[:n], prefix, messages[:n])
		}
		sums, messages = sums[n:], messages[n:]
	}
}

func (h *Hasher) sumEach(sums []tlog.Hash, prefix []byte, messages [][]byte) {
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

const pairBytes = 1 + 2*sha256.Size

// SumPairs sets sums[i] to the SHA-256 of prefix, pairs[2i] and pairs[2i+1], for each whole pair.
// sums and pairs may be the same slice.
func (h *Hasher) SumPairs(sums []tlog.Hash, prefix byte, pairs []tlog.Hash) {
	message := [pairBytes]byte{prefix}
	for i := h.vector.sumPairs(sums, prefix, pairs); i < len(pairs)/2; i++ {
		putPair(&message, pairs[2*i:])
		sums[i] = sha256.Sum256(message[:])
	}
}

func putPair(message *[pairBytes]byte, pair []tlog.Hash) {
	left, right := pair[0], pair[1]
	*(*tlog.Hash)(message[1:]), *(*tlog.Hash)(message[1+sha256.Size:]) = left, right
}
