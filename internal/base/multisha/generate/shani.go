package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// stream holds the registers for one message. The SHA extensions keep the working variables in two
// halves, with a and c in the highest words.
type stream struct {
	abef, cdgh reg.VecPhysical
	words      [4]reg.VecPhysical
}

var (
	streams = [2]stream{
		{reg.X1, reg.X2, [4]reg.VecPhysical{reg.X3, reg.X4, reg.X5, reg.X6}},
		{reg.X7, reg.X8, [4]reg.VecPhysical{reg.X9, reg.X10, reg.X11, reg.X12}},
	}
	roundInput = reg.X0 // SHA256RNDS2 requires X0
	scratch    = reg.X13
)

// compress2 interleaves two messages. Each round depends on the previous one, so the processor can
// run the other message's round while it waits.
func compress2(constants, byteSwap operand.Mem) {
	asm.TEXT("compress2", asm.NOSPLIT, "func(state *[16]uint32, input *[2][512]byte, blocks *[2]uint32, steps int, sums *[2][32]byte)")
	asm.Pragma("noescape")
	asm.Doc("compress2 is compress16 for two lanes. The state of each is its words f, e, b, a, h, g, d, c.")
	state, input, blocks := pointer("state"), pointer("input"), pointer("blocks")
	steps, done, table := asm.Load(asm.Param("steps"), asm.GP64()), asm.GP64(), asm.GP64()
	asm.LEAQ(constants, table)
	asm.XORQ(done, done)
	for i, s := range streams {
		s.load(state.Offset(32 * i))
	}

	asm.Label("step")
	for group := range 16 {
		for i, s := range streams {
			word := s.words[group%4]
			if group < 4 {
				asm.VMOVDQU(input.Offset(i*laneBytes+16*group), word)
				asm.VPSHUFB(byteSwap, word, word)
			} else {
				s.schedule(group)
			}
			s.fourRounds(word, operand.Mem{Base: table, Disp: 16 * group})
		}
	}
	for i, s := range streams {
		idle := fmt.Sprint("idle", i)
		asm.CMPL(done.As32(), blocks.Offset(4*i))
		asm.JAE(operand.LabelRef(idle))
		s.addTo(state.Offset(32 * i))
		asm.Label(idle)
	}
	asm.ADDQ(operand.U8(blockBytes), input.Base)
	asm.INCQ(done)
	asm.CMPQ(done, steps)
	asm.JB(operand.LabelRef("step"))

	sums := pointer("sums")
	for i, s := range streams {
		s.load(state.Offset(32 * i))
		for half, unpack := range []func(...operand.Op){asm.VPUNPCKHQDQ, asm.VPUNPCKLQDQ} {
			unpack(s.abef, s.cdgh, scratch)
			asm.VPSHUFD(operand.U8(0x1B), scratch, scratch) // reverses the words
			asm.VPSHUFB(byteSwap, scratch, scratch)
			asm.VMOVDQU(scratch, sums.Offset(32*i+16*half))
		}
	}
	asm.RET()
}

func (s stream) load(state operand.Mem) {
	asm.VMOVDQU(state, s.abef)
	asm.VMOVDQU(state.Offset(16), s.cdgh)
}

// addTo adds state to the working variables, and leaves the sums in both state and the registers.
func (s stream) addTo(state operand.Mem) {
	for i, half := range []reg.VecPhysical{s.abef, s.cdgh} {
		asm.VPADDD(state.Offset(16*i), half, half)
		asm.VMOVDQU(half, state.Offset(16*i))
	}
}

// schedule replaces the oldest four words of the message schedule with the next four.
func (s stream) schedule(group int) {
	back := func(groups int) reg.VecPhysical { return s.words[(group-groups)%4] }
	asm.SHA256MSG1(back(3), back(4))
	asm.VPALIGNR(operand.U8(4), back(2), back(1), scratch)
	asm.VPADDD(scratch, back(4), back(4))
	asm.SHA256MSG2(back(1), back(4))
}

func (s stream) fourRounds(words reg.VecPhysical, constants operand.Mem) {
	asm.VPADDD(constants, words, roundInput)
	asm.SHA256RNDS2(roundInput, s.abef, s.cdgh)
	asm.VPSHUFD(operand.U8(0x0E), roundInput, roundInput) // brings the upper two words down
	asm.SHA256RNDS2(roundInput, s.cdgh, s.abef)
}
