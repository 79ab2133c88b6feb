package detect

import (
	"encoding/binary"
	"math/bits"
)

const (
	// An input's first headRecords are all tried. After those, one block of records in blockEvery is, to keep
	// the proportions. The blocks are short, so that no series of some thousand records lies between two.
	headRecords  = 50_000
	blockRecords = 64
	blockEvery   = 64

	screenSlots = 1 << 15
	// triesOfAShape is enough to see that a value repeats.
	triesOfAShape = 3
)

// screen saves a long file most of the cost of its trial. Between the blocks, it passes over a text that
// has its digits and its runs of nines where some that were accepted have them. Such a text has no number
// of another sign or length, and hardly a new field.
type screen struct {
	head, block uint64 // in records; block is a power of two
	seen        uint64
	slots       []uint32 // the upper bits of a shape's hash, and in the lowest two how often it was accepted
	slot        *uint32  // of the text at hand
	// weight is for how many records the one at hand stands in what is judged by proportion. It is 0 between the blocks.
	weight  int64
	skipped bool // whether any record was passed over
}

// Wants reports whether to Add the records of the input's next text, which is a row, a line or a message as it stands.
func (t *Trial) Wants(text []byte) bool {
	s := &t.screen
	if s.seen, s.slot = s.seen+1, nil; s.seen <= s.head {
		return true
	}
	s.weight = 0
	if (s.seen-s.head)&(s.block*blockEvery-1) < s.block {
		s.weight = blockEvery
		return true
	}
	if s.slots == nil {
		s.slots = make([]uint32, screenSlots)
	}
	hash := shapeHash(text)
	if s.slot = &s.slots[hash%screenSlots]; *s.slot>>2 != uint32(hash>>34) {
		*s.slot = uint32(hash>>34) << 2
	}
	if *s.slot&3 < triesOfAShape {
		return true
	}
	s.skipped = true
	t.read++
	return false
}

func (s *screen) accepted() {
	if s.slot != nil {
		*s.slot++
		s.slot = nil
	}
}

// shapeHash hashes the length of text, where it has digits, and where a 9 follows a 9. It takes eight
// bytes at a time, of which the last is the first of the next eight.
func shapeHash(text []byte) uint64 {
	var padded [8]byte
	hash := uint64(len(text))
	if len(text) < len(padded) {
		copy(padded[:], text)
		text = padded[:]
	}
	last := text[len(text)-8:]
	for ; len(text) > 4*7+1; text = text[4*7:] { // A shape takes two bits of each byte, so four fit in a word.
		four := shapeOf(text[0:]) | shapeOf(text[7:])<<2 | shapeOf(text[14:])<<4 | shapeOf(text[21:])<<6
		hash = bits.RotateLeft64(hash, 19) ^ four*0x9e3779b97f4a7c15
	}
	for ; len(text) > 8; text = text[7:] {
		hash = bits.RotateLeft64(hash, 19) ^ shapeOf(text)*0x9e3779b97f4a7c15
	}
	return mixed(bits.RotateLeft64(hash, 19) ^ shapeOf(last))
}

func shapeOf(text []byte) uint64 {
	word := binary.LittleEndian.Uint64(text)
	const ones = 0x0101010101010101
	// The top bit of a byte is now set unless it is a digit, and a 9 is 0x7f. What carries over from the
	// bytes of a letter beyond ASCII only makes more shapes.
	sums := (word ^ '0'*ones) + 0x76*ones
	others := sums & (0x80 * ones)
	nines := (sums+ones)&(0x80*ones) ^ others
	return others>>7 | nines&(nines>>8)>>6
}
