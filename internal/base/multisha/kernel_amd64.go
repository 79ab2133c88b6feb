//go:build !purego

package multisha

import (
	"crypto/sha256"

	"github.com/klauspost/cpuid/v2"
)

// state holds the eight hash words of every lane. Their layout depends on the kernel.
type state = [8][lanes]uint32

// kernel is an assembly routine that hashes several messages at once, one in each lane.
type kernel struct {
	name     string
	runsHere bool
	// stepCost is the time that the kernel takes for one block in each of its parallel lanes. Its
	// unit is the time of one block in crypto/sha256. BenchmarkFill measures it.
	stepCost int64
	initial  state
	// compress hashes r.input in the first used lanes. The longest of them has steps blocks.
	compress func(r *registers, used, steps int)
}

// kernels lists the kernels, fastest first.
var kernels = []kernel{avx512(), shaExtensions()}

var chosen = func() kernel {
	for _, k := range kernels {
		if k.runsHere {
			return k
		}
	}
	return kernel{}
}()

// wins reports whether the kernel is faster than crypto/sha256 for a group of messages. blocks is
// their total length, and longest that of the longest message. crypto/sha256 has an overhead of
// about one block per message.
func (k *kernel) wins(messages, blocks, longest int) bool {
	return k.runsHere && int64(messages+blocks) >= int64(longest)*k.stepCost
}

// initialWords is from FIPS 180-4, section 5.3.3.
var initialWords = [8]uint32{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}

func avx512() kernel {
	k := kernel{name: "avx512", runsHere: cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW), stepCost: 3}
	if cpuid.CPU.Supports(cpuid.SHA) {
		k.stepCost = 8
	}
	for i, word := range initialWords {
		for lane := range lanes {
			k.initial[i][lane] = word
		}
	}
	k.compress = func(r *registers, _, steps int) { compress16(&r.state, &r.input, &r.blocks, steps, &r.sums) }
	return k
}

func shaExtensions() kernel {
	k := kernel{name: "sha", runsHere: cpuid.CPU.Supports(cpuid.SHA, cpuid.AVX), stepCost: 2}
	for lane := range lanes {
		for i, word := range [8]int{5, 4, 1, 0, 7, 6, 3, 2} {
			k.initial[lane/2][lane%2*8+i] = initialWords[word]
		}
	}
	k.compress = func(r *registers, used, _ int) {
		clear(r.blocks[used:]) // If used is odd, the last lane's partner still has an old block count.
		for lane := 0; lane < used; lane += 2 {
			if blocks := (*[2]uint32)(r.blocks[lane:]); *blocks != [2]uint32{} {
				compress2(&r.state[lane/2], (*[2][laneBytes]byte)(r.input[lane:]), blocks,
					int(max(blocks[0], blocks[1])), (*[2][sha256.Size]byte)(r.sums[lane:]))
			}
		}
	}
	return k
}
