//go:build !purego

package multisha

import (
	"crypto/sha256"
	"encoding/binary"

	"golang.org/x/mod/sumdb/tlog"
)

const (
	laneBlocks  = 8
	laneBytes   = laneBlocks * sha256.BlockSize
	lengthBytes = 8
)

// vector prepares the kernel's input. It copies messages into the lanes piece by piece. The copy
// adds the prefix and the padding, and keeps the kernel from reading past the end of a message.
type vector struct{ *registers }

// registers is allocated separately, so that it is aligned for vector loads.
type registers struct {
	state  state
	input  [lanes][laneBytes]byte
	blocks [lanes]uint32
	sums   [lanes][sha256.Size]byte
}

func (v *vector) begin() {
	if v.registers == nil {
		v.registers = new(registers)
	}
	v.state = chosen.initial
}

func paddedBlocks(size int) int {
	return int(uint(size+lengthBytes)/sha256.BlockSize) + 1
}

// trySum hashes up to 16 messages. It returns false instead if too many lanes would be idle.
func (v *vector) trySum(sums []tlog.Hash, prefix []byte, messages [][]byte) bool {
	total, longest := 0, 0
	for _, message := range messages {
		blocks := paddedBlocks(len(prefix) + len(message))
		total, longest = total+blocks, max(longest, blocks)
	}
	if !chosen.wins(len(messages), total, longest) {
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
		chosen.compress(v.registers, len(messages), min(longest-done, laneBlocks))
	}
	v.copySums(sums)
}

// stage copies the next blocks of the padded message into lane, and returns their number. The first
// done blocks are already hashed.
func stage(lane *[laneBytes]byte, prefix, message []byte, done int) uint32 {
	size := len(prefix) + len(message)
	remaining := paddedBlocks(size) - done
	if remaining <= 0 {
		return 0
	}
	blocks, start := min(remaining, laneBlocks), done*sha256.BlockSize
	end := size - start // where the message ends, relative to lane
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

// pad writes the SHA-256 padding for a message of size bytes that ends at piece[end]. end is
// negative if the message ended in the previous piece. pad may also clear bytes before end.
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

// sumPairs hashes pairs as long as they fill enough lanes, and returns how many it hashed.
func (v *vector) sumPairs(sums []tlog.Hash, prefix byte, pairs []tlog.Hash) (done int) {
	const blocks = 2
	for {
		n := min(len(pairs)/2-done, lanes)
		if !chosen.wins(n, n*blocks, blocks) {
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
		chosen.compress(v.registers, n, blocks)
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
