package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Most readings are numbers of up to eight characters. Those are read as one word, without a loop whose end
// the processor would mispredict, and are added up as millionths.
const (
	shortBytes  = 8
	shortPlaces = shortBytes - len("0.")
	millionths  = 1_000_000
	// maxShortCount is how many short numbers can be added without overflow.
	maxShortCount = math.MaxInt64 / (100_000_000 * millionths)
)

// isShort reports whether text can be read as one word, for which its array must have shortBytes from its start on.
func isShort(text []byte) bool {
	return len(text) > 0 && len(text) <= shortBytes && cap(text) >= shortBytes
}

// parseShort is the fast path of parseFixed, and returns millionths. It declines a text unless that isShort.
func parseShort(text []byte) (n int64, ok bool) {
	if !isShort(text) {
		return 0, false
	}
	const ones = 0x0101010101010101
	word := binary.LittleEndian.Uint64(text[:shortBytes])
	var negative uint
	if byte(word) == '-' {
		negative = 1
	}
	// The digits become their values, and move up to the word's end, with zeros before them.
	padding := 8 * (shortBytes - uint(len(text)) + negative)
	word = (word ^ ones*'0') >> (8 * negative) << padding
	// point has the lowest bit of each byte that is no digit. Only a point between two digits is allowed.
	point := (word + ones*(0x80-10) | word) >> 7 & ones
	if padding == 64 || point&(point-1)|point&(1<<padding|1<<56)|(word&(point*0xFF)^point*('.'^'0')) != 0 {
		return 0, false
	}
	before := point - min(point, 1)
	word = word&^(before|point*0xFF) | word&before<<8
	places := bits.LeadingZeros64(point) / 8 % 8

	word = word*10 + word>>8
	const evenPairs = 0x000000FF000000FF
	word = (word&evenPairs*(100+1_000_000<<32) + word>>16&evenPairs*(1+10_000<<32)) >> 32
	return int64(word*powersOfTen[shortPlaces-places]) * (1 - 2*int64(negative)), true
}

// recentNumbers holds short numbers that have counted. A sensor has a fixed resolution, so its values come again and again.
type recentNumbers [1 << recentBits]recentNumber

const recentBits = 12

type recentNumber struct {
	text       uint64 // its bytes at the word's end, or 0 in an empty place
	millionths int64
}

// placeOf returns the one place where text can be, and what that place then has as its text. text must be short JSON, which has no zero byte.
func (r *recentNumbers) placeOf(text []byte) (*recentNumber, uint64) {
	word := binary.LittleEndian.Uint64(text[:shortBytes]) << (8 * uint(shortBytes-len(text)) % 64)
	return &r[(word^word>>32)*0x9e3779b97f4a7c15>>(64-recentBits)], word
}

func fixedOf(short int64) fixed {
	floor, rest := short/millionths, short%millionths
	if rest < 0 {
		floor, rest = floor-1, rest+millionths
	}
	return fixed{floor, uint64(rest) * (one / millionths)}
}

// shortTotals is the fast path of fixedTotals, for short numbers.
type shortTotals struct{ count, min, max, sum int64 }

// add adds n. It returns true if the totals must be spilled before the next value is added.
func (t *shortTotals) add(n int64) (full bool) {
	if t.count == 0 {
		t.min, t.max = n, n
	}
	t.min, t.max, t.sum, t.count = min(t.min, n), max(t.max, n), t.sum+n, t.count+1
	return t.count == maxShortCount
}
