package detect

import (
	"encoding/binary"
	"math/bits"
)

const (
	// TrialHead is how many of an input's first records are all tried.
	TrialHead = 10_000
	// After those, one block of records in blockEvery is tried whole, to keep the proportions.
	blockRecords = 512
	blockEvery   = 64

	screenSlots = 1 << 15
	// triesOfAShape is enough to see that a value repeats.
	triesOfAShape = 3
)

// screen saves a long file most of the cost of its trial. Between the blocks, it passes over a text that
// differs only in its digits from some that were accepted. Such a text has no new field or word, and no
// number of another sign or length, or with a new run of nines.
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
	if s.weight = 0; (s.seen-s.head)&(s.block*blockEvery-1) < s.block {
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

// shapeHash hashes text with each digit as 0, except that a 9 after a 9 is 1. It takes eight bytes at a time.
func shapeHash(text []byte) uint64 {
	const ones = 0x0101010101010101
	hash, lastNines := uint64(len(text)), uint64(0)
	add := func(word uint64) {
		values := word ^ '0'*ones // A digit is now its value, and any other byte is over 9.
		low := values & (0x7f * ones)
		digits := 0x80 * ones &^ (low + (0x80-10)*ones | values)
		nines := (low + (0x80-9)*ones) & digits
		shape := values&^(digits-digits>>7) | nines&(nines<<8|lastNines>>56)>>7
		hash, lastNines = (bits.RotateLeft64(hash, 29)^shape)*0x9e3779b97f4a7c15, nines
	}
	rest := text
	for ; len(rest) > 8; rest = rest[8:] {
		add(binary.LittleEndian.Uint64(rest))
	}
	var last uint64
	for i, c := range rest {
		last |= uint64(c) << (8 * i & 63)
	}
	add(last)
	return mixed(hash)
}
