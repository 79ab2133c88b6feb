package multisha

import (
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

// noise returns the same n bytes on every run.
func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// cut returns messages of the given lengths, each from another place in data.
func cut(data []byte, lengths ...int) [][]byte {
	messages := make([][]byte, len(lengths))
	for i, length := range lengths {
		messages[i] = data[i:][:length]
	}
	return messages
}

func checkSum(t *testing.T, h *Hasher, prefix []byte, messages [][]byte) {
	t.Helper()
	sums := make([]tlog.Hash, len(messages))
	h.Sum(sums, prefix, messages)
	for i, message := range messages {
		if sums[i] != sha256.Sum256(slices.Concat(prefix, message)) {
			t.Fatalf("wrong sum for message %d of %d, of %d+%d bytes", i, len(messages), len(prefix), len(message))
		}
	}
}

func checkPairs(t *testing.T, h *Hasher) {
	t.Helper()
	data := noise(100 * sha256.Size)
	for count := range 100 {
		hashes := make([]tlog.Hash, count)
		for i := range hashes {
			hashes[i] = tlog.Hash(data[i*sha256.Size:])
		}
		level := slices.Clone(hashes)
		h.SumPairs(level, 1, level)
		for i := range count / 2 {
			if level[i] != tlog.NodeHash(hashes[2*i], hashes[2*i+1]) {
				t.Fatalf("wrong sum for pair %d of %d hashes", i, count)
			}
		}
		if !slices.Equal(level[count/2:], hashes[count/2:]) {
			t.Fatalf("SumPairs of %d hashes wrote past its results", count)
		}
		checkSum(t, h, nil, cut(data, slices.Repeat([]int{count}, lanes)...)) // to dirty the lanes
	}
}

func TestSumOfAnyNumberOfMessages(t *testing.T) {
	var h Hasher
	data := noise(400)
	for count := range 50 {
		checkSum(t, &h, []byte{0}, cut(data, slices.Repeat([]int{150 + count}, count)...))
	}
}

func TestSumPairsInPlace(t *testing.T) { checkPairs(t, new(Hasher)) }

func TestNoAllocations(t *testing.T) {
	var h Hasher
	messages, sums, prefix := cut(noise(200), slices.Repeat([]int{150}, 35)...), make([]tlog.Hash, 35), []byte{0}
	if n := testing.AllocsPerRun(10, func() { h.Sum(sums, prefix, messages); h.SumPairs(sums, 1, sums) }); n != 0 {
		t.Errorf("%v allocations per run", n)
	}
}

func FuzzSum(f *testing.F) {
	f.Add([]byte{0}, []byte("sixteen or more lengths"), uint8(5))
	data := noise(5000)
	var h Hasher
	f.Fuzz(func(t *testing.T, prefix, sizes []byte, scale uint8) {
		var lengths []int
		for _, size := range sizes[:min(len(sizes), 100)] {
			lengths = append(lengths, int(size)+int(scale)*16)
		}
		checkSum(t, &h, prefix[:min(len(prefix), sha256.BlockSize-1)], cut(data, lengths...))
	})
}
