//go:build !purego

package multisha

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

// force sends even a single message through the kernel.
func force(t testing.TB, k kernel) {
	t.Helper()
	if !k.runsHere {
		t.Skip("this processor lacks the kernel's instructions")
	}
	before := chosen
	chosen, chosen.stepCost = k, 1
	t.Cleanup(func() { chosen = before })
}

func TestKernels(t *testing.T) {
	for _, k := range kernels {
		t.Run(k.name, func(t *testing.T) {
			force(t, k)
			t.Run("every length", checkEveryLength)
			t.Run("every lane mix", checkEveryLaneMix)
			t.Run("every fill", checkEveryFill)
		})
	}
}

func checkEveryLength(t *testing.T) {
	var h Hasher
	data := noise(4 * laneBytes)
	for _, prefix := range [][]byte{nil, {0}, noise(63)} {
		for length := range 2*laneBytes + 130 {
			// Try each length in every lane, next to messages of similar length.
			lengths := make([]int, lanes)
			for lane := range lengths {
				lengths[lane] = length + lane
			}
			checkSum(t, &h, prefix, cut(data, lengths...))
		}
	}
}

func checkEveryLaneMix(t *testing.T) {
	var h Hasher
	data := noise(4 * laneBytes)
	short, long := cut(data, slices.Repeat([]int{3}, lanes)...), cut(data, slices.Repeat([]int{60}, lanes)...)
	var want [2][lanes]tlog.Hash
	h.sumEach(want[0][:], nil, short)
	h.sumEach(want[1][:], nil, long)
	messages, sums := make([][]byte, lanes), make([]tlog.Hash, lanes)
	for mix := range 1 << lanes {
		for lane := range messages {
			messages[lane] = [2][][]byte{short, long}[mix>>lane&1][lane]
		}
		h.Sum(sums, nil, messages)
		for lane, sum := range sums {
			if sum != want[mix>>lane&1][lane] {
				t.Fatalf("wrong sum in lane %d when lanes %016b have two blocks", lane, mix)
			}
		}
	}
}

func checkEveryFill(t *testing.T) {
	var h Hasher
	data, random := noise(4*laneBytes), rand.New(rand.NewPCG(1, 2))
	for round := range 100 * lanes {
		lengths := make([]int, 1+round%lanes)
		for lane := range lengths {
			lengths[lane] = random.IntN(3 * laneBytes)
		}
		checkSum(t, &h, []byte{0}, cut(data, lengths...))
	}
	checkPairs(t, &h)
}

// BenchmarkFill shows how many busy lanes the kernel needs to beat crypto/sha256.
func BenchmarkFill(b *testing.B) {
	force(b, chosen)
	var h Hasher
	sums, prefix := make([]tlog.Hash, 2*lanes), []byte{0}
	for _, size := range []int{64, 150, 1800} {
		for _, fill := range []int{1, 2, 4, 5, 6, 7, 8, 16} {
			messages := cut(noise(2*size), slices.Repeat([]int{size}, fill)...)
			run := func(name string, sum func([]tlog.Hash, []byte, [][]byte)) {
				b.Run(fmt.Sprintf("bytes=%d/lanes=%d/%s", size, fill, name), func(b *testing.B) {
					for b.Loop() {
						sum(sums[:fill], prefix, messages)
					}
				})
			}
			run("kernel", h.Sum)
			run("stdlib", h.sumEach)
		}
	}
}
