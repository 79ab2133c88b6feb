package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes       = 16
	vectorBytes = 64
)

// Truth tables for VPTERNLOGD.
const (
	xor3     = operand.U8(0x96)
	choose   = operand.U8(0xCA)
	majority = operand.U8(0xE8)
)

type vector = reg.VecVirtual

// compress16 hashes one message in each of the 16 lanes of AVX-512's vectors.
func compress16(constants, byteSwap operand.Mem) {
	asm.TEXT("compress16", asm.NOSPLIT, "func(state *[8][16]uint32, input *[16][512]byte, blocks *[16]uint32, steps int, sums *[16][32]byte)")
	asm.Pragma("noescape")
	asm.Doc(
		"compress16 runs the first blocks[i] blocks of input[i] through lane i of state, and writes",
		"each lane's state to sums as a digest. steps is the largest of blocks, and at least 1.",
	)
	state, input, steps := pointer("state"), pointer("input"), asm.Load(asm.Param("steps"), asm.GP64())
	table, remaining := asm.GP64(), asm.ZMM()
	asm.LEAQ(constants, table)
	asm.VMOVDQU32(pointer("blocks"), remaining)

	asm.Label("step")
	var rows [lanes]vector
	for i := range rows {
		rows[i] = load(input.Offset(i * laneBytes))
		asm.VPSHUFB(byteSwap, rows[i], rows[i])
	}
	words := transpose(rows)
	working := rounds(loadState(state), words, operand.Mem{Base: table})
	active := countDown(remaining)
	for i, v := range working {
		asm.VPADDD(state.Offset(i*vectorBytes), v, v)
		asm.VMOVDQU32(v, active, state.Offset(i*vectorBytes))
	}
	asm.ADDQ(operand.U8(blockBytes), input.Base)
	asm.DECQ(steps)
	asm.JNZ(operand.LabelRef("step"))

	final, sums := loadState(state), pointer("sums")
	for i := range rows {
		rows[i] = final[i%len(final)]
	}
	for i, digest := range transpose(rows) {
		asm.VPSHUFB(byteSwap, digest, digest)
		asm.VEXTRACTI64X4(operand.U8(0), digest, sums.Offset(i*32))
	}
	asm.VZEROUPPER()
	asm.RET()
}

func load(from operand.Op) vector {
	v := asm.ZMM()
	asm.VMOVDQU32(from, v)
	return v
}

func loadState(state operand.Mem) (words [8]vector) {
	for i := range words {
		words[i] = load(state.Offset(i * vectorBytes))
	}
	return words
}

// countDown returns the mask of the lanes that have blocks remaining, and decrements their counts.
func countDown(remaining vector) reg.OpmaskVirtual {
	active, minusOne := asm.K(), load(remaining)
	asm.VPTESTMD(remaining, remaining, active)
	asm.VPTERNLOGD(operand.U8(0xFF), minusOne, minusOne, minusOne)
	asm.VPADDD(minusOne, remaining, active, remaining)
	return active
}

// transpose turns 16 vectors that each hold one lane into 16 vectors that each hold one word of
// every lane.
func transpose(rows [lanes]vector) [lanes]vector {
	// stage interleaves each row i with row i+distance.
	stage := func(distance int, low, high func(...operand.Op)) {
		for i := range rows {
			if i&distance == 0 {
				j := i + distance
				first, second := asm.ZMM(), asm.ZMM()
				low(rows[j], rows[i], first)
				high(rows[j], rows[i], second)
				rows[i], rows[j] = first, second
			}
		}
	}
	quarters := func(pattern operand.U8) func(...operand.Op) {
		return func(ops ...operand.Op) { asm.VSHUFI32X4(pattern, ops[0], ops[1], ops[2]) }
	}
	stage(1, asm.VPUNPCKLDQ, asm.VPUNPCKHDQ)
	stage(2, asm.VPUNPCKLQDQ, asm.VPUNPCKHQDQ)
	stage(4, quarters(0x88), quarters(0xDD))
	stage(8, quarters(0x88), quarters(0xDD))
	for i := 0; i < lanes; i += 4 {
		rows[i+1], rows[i+2] = rows[i+2], rows[i+1]
	}
	return rows
}

// rounds is steps 1 and 3 of FIPS 180-4, section 6.2.2.
func rounds(v [8]vector, w [lanes]vector, constants operand.Mem) [8]vector {
	for t := range 64 {
		word := w[t%16]
		if t >= 16 {
			add(word, sigma(w[(t-15)%16], 7, 18, 3, asm.VPSRLD), w[(t-7)%16], sigma(w[(t-2)%16], 17, 19, 10, asm.VPSRLD))
		}
		a, b, c, d, e, f, g, h := v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]
		asm.VPADDD_BCST(constants.Offset(4*t), h, h)
		add(h, word, logic(choose, e, f, g), sigma(e, 6, 11, 25, asm.VPRORD))
		add(d, h)
		add(h, logic(majority, a, b, c), sigma(a, 2, 13, 22, asm.VPRORD))
		v = [8]vector{h, a, b, c, d, e, f, g}
	}
	return v
}

func add(sum vector, terms ...vector) {
	for _, term := range terms {
		asm.VPADDD(term, sum, sum)
	}
}

func logic(table operand.U8, x, y, z vector) vector {
	result := load(x)
	asm.VPTERNLOGD(table, z, y, result)
	return result
}

// sigma is the xor of two rotations of x, and a third rotation or shift.
func sigma(x vector, first, second, third operand.U8, last func(...operand.Op)) vector {
	p, q, r := asm.ZMM(), asm.ZMM(), asm.ZMM()
	asm.VPRORD(first, x, p)
	asm.VPRORD(second, x, q)
	last(third, x, r)
	asm.VPTERNLOGD(xor3, r, q, p)
	return p
}
