//go:build !purego

package multisha

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/mod/sumdb/tlog"
)

const (
	laneBlocks  = 8
	laneBytes   = laneBlocks * sha256.BlockSize
	lengthBytes = 8
)

// stepCost is how many blocks crypto/sha256 hashes while the kernel hashes one in each lane.
// BenchmarkFill measures it.
var stepCost = func() int64 {
	switch {
	case !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW):
		return noKernel
	case cpuid.CPU.Supports(cpuid.SHA):
		return 8
	}
	return 3
}()

// noKernel is a stepCost that nothing makes up for.
const noKernel = 1000

// kernelWins tells whether some messages, of so many blocks in all and in the longest, leave
// few enough lanes idle. Each message costs crypto/sha256 about one block more than it has.
func kernelWins(messages, blocks, longest int) bool {
	return int64(messages+blocks) >= int64(longest)*stepCost
}

// initialState is that of FIPS 180-4, section 5.3.3, in every lane.
var initialState = func() (state [8][lanes]uint32) {
	for i, word := range [...]uint32{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19} {
		for lane := range lanes {
			state[i][lane] = word
		}
	}
	return state
}()

// vector feeds the kernel. Messages are copied into its lanes a piece at a time, which joins
// prefix and padding to them and keeps the kernel from reading anyone else's memory.
type vector struct{ *registers }

// registers is allocated on its own, which aligns it for vector loads.
type registers struct {
	state  [8][lanes]uint32
	input  [lanes][laneBytes]byte
	blocks [lanes]uint32
	sums   [lanes][sha256.Size]byte
}

func (v *vector) begin() {
	if v.registers == nil {
		v.registers = new(registers)
	}
	v.state = initialState
}

func paddedBlocks(size int) int {
	return int(uint(size+lengthBytes)/sha256.BlockSize) + 1
}

// trySum hashes up to 16 messages, unless they would leave too many lanes idle.
func (v *vector) trySum(sums []tlog.Hash, prefix []byte, messages [][]byte) bool {
	total, longest := 0, 0
	for _, message := range messages {
		blocks := paddedBlocks(len(prefix) + len(message))
		total, longest = total+blocks, max(longest, blocks)
	}
	if !kernelWins(len(messages), total, longest) {
		return false
	}
	v.sum(sums, prefix, messages, longest)
	return true
}

func (v *vector) sum(sums []tlog.Hash, prefix []byte, messages [][]byte, longest int) {
	v.begin()
	for done := 0; done < longest; done += laneBlocks {
		for lane, message := range messages {
			v.blocks[lane] = stage(&v.input[lane], prefix, message, done)
		}
		compress(&v.state, &v.input, &v.blocks, min(longest-done, laneBlocks), &v.sums)
	}
	v.copySums(sums)
}

// stage fills lane with what follows the first done blocks of the padded message, and returns
// how many blocks that is.
func stage(lane *[laneBytes]byte, prefix, message []byte, done int) uint32 {
	size := len(prefix) + len(message)
	remaining := paddedBlocks(size) - done
	if remaining <= 0 {
		return 0
	}
	blocks, start := min(remaining, laneBlocks), done*sha256.BlockSize
	end := size - start // of the message, within lane
	if end < laneBytes {
		pad(lane[:blocks*sha256.BlockSize], end, size, blocks == remaining)
	}
	if done == 0 {
		copy(lane[copy(lane[:], prefix):], message)
	} else if end > 0 {
		copy(lane[:], message[start-len(prefix):])
	}
	return uint32(blocks)
}

// pad writes the padding of a message of size bytes that ends at piece[end], which is negative
// if it ended in the piece before. It may also clear bytes before end.
func pad(piece []byte, end, size int, last bool) {
	for at := max(end, 0) &^ (sha256.BlockSize - 1); at < len(piece); at += sha256.BlockSize {
		*(*[sha256.BlockSize]byte)(piece[at:]) = [sha256.BlockSize]byte{}
	}
	if end >= 0 {
		piece[end] = 0x80
	}
	if last {
		binary.BigEndian.PutUint64(piece[len(piece)-lengthBytes:], uint64(size)*8)
	}
}

// sumPairs hashes pairs for as long as they fill enough lanes, and returns how many it did.
func (v *vector) sumPairs(sums []tlog.Hash, prefix byte, pairs []tlog.Hash) (done int) {
	const blocks = 2
	for {
		n := min(len(pairs)/2-done, lanes)
		if !kernelWins(n, n*blocks, blocks) {
			return done
		}
		v.begin()
		for lane := range n {
			input := v.input[lane][:blocks*sha256.BlockSize]
			if done == 0 {
				pad(input, pairBytes, pairBytes, true)
				input[0], v.blocks[lane] = prefix, blocks
			}
			putPair((*[pairBytes]byte)(input), pairs[2*(done+lane):])
		}
		compress(&v.state, &v.input, &v.blocks, blocks, &v.sums)
		v.copySums(sums[done : done+n])
		done += n
	}
}

func (v *vector) copySums(sums []tlog.Hash) {
	for lane := range sums {
		sum := v.sums[lane]
		sums[lane] = sum
	}
}
