package detect

import (
	"encoding/binary"
	"math/bits"
)

const (
	screenSlots = 1 << 16
	// blockEvery is the share of the blocks that are tried whole, to keep the proportions.
	blockEvery = 16
	// triesOfAShape is enough to see that a value repeats.
	triesOfAShape = 3
)

// screen saves a long file most of the cost of its trial. After the first records, it passes over one
// that differs only in its digits from some that were accepted. Such a record has no new field or text,
// and no number of another sign or length, or with a new run of nines.
type screen struct {
	head, block int64 // in records
	seen        int64
	slots       []uint32 // the upper bits of a shape's hash, and in the lowest two how often it was accepted
	slot        *uint32  // of the record at hand
	skipped     bool     // whether any record was passed over
}

// weigh returns for how many records this one stands in what is judged by proportion, which may be
// none, and whether to look at its values.
func (s *screen) weigh(text []byte) (weight int64, look bool) {
	if s.seen, s.slot = s.seen+1, nil; s.seen <= s.head {
		return 1, true
	}
	if uint64(s.seen-s.head)%uint64(s.block*blockEvery) < uint64(s.block) {
		return blockEvery, true
	}
	if s.slots == nil {
		s.slots = make([]uint32, screenSlots)
	}
	hash := shapeHash(text)
	if s.slot = &s.slots[hash%screenSlots]; *s.slot>>2 != uint32(hash>>34) {
		*s.slot = uint32(hash>>34) << 2
	}
	look = *s.slot&3 < triesOfAShape
	s.skipped = s.skipped || !look
	return 0, look
}

func (s *screen) accepted() {
	if s.slot != nil {
		*s.slot++
	}
}

// shapeHash hashes text with each digit as 0, except that a 9 after a 9 is 1. It takes eight bytes at a time.
func shapeHash(text []byte) uint64 {
	const ones = 0x0101010101010101
	hash, lastNines := uint64(len(text)), uint64(0)
	for i := 0; i < len(text); i += 8 {
		var word uint64
		if i+8 <= len(text) {
			word = binary.LittleEndian.Uint64(text[i:])
		} else {
			var last [8]byte
			copy(last[:], text[i:])
			word = binary.LittleEndian.Uint64(last[:])
		}
		values := word ^ '0'*ones // A digit is now its value, and any other byte is over 9.
		low := values & (0x7f * ones)
		digits := ^(low + (0x80-10)*ones | values) >> 7 & ones
		nines := (low + (0x80-9)*ones) >> 7 & digits
		word = word&^(digits*0x0f) | nines&(nines<<8|lastNines>>56)
		lastNines = nines
		hash = bits.RotateLeft64(hash^word, 29) * 0x9e3779b97f4a7c15
	}
	return mixed(hash)
}
