// Package index defines the trees that sum up each station's values over time, and the one root that
// binds them all. docs/format.md specifies them. How they are stored is up to package forest.
package index

import (
	"math/bits"
	"time"

	"github.com/epochseal/epochseal/internal/format/record"
)

// SlotLength is the time that a leaf covers. Every present time zone is a whole number of slots from UTC.
const SlotLength = 15 * time.Minute

const (
	slotSeconds = int64(SlotLength / time.Second)
	// epochSlot is the slot that begins in 1970. With it, the tree spans all years that a record can have.
	epochSlot = 1 << 27
)

// Top is the place of every tree's root.
var Top = Place{Height: 29}

// Place is where a node is in its tree. It covers the 2^Height slots from Position·2^Height on.
type Place struct {
	Height   int
	Position int64
}

// SlotOf returns the slot that holds t.
func SlotOf(t record.Instant) int64 { return (t.Sec + epochSlot*slotSeconds) / slotSeconds }

// SlotStart returns the time at which a slot begins.
func SlotStart(slot int64) record.Instant {
	return record.Instant{Sec: (slot - epochSlot) * slotSeconds}
}

// First is the first slot that p covers.
func (p Place) First() int64 { return p.Position << p.Height }

// End is the slot after the last that p covers.
func (p Place) End() int64 { return (p.Position + 1) << p.Height }

// Contains reports whether q is p or lies below it.
func (p Place) Contains(q Place) bool { return p.First() <= q.First() && q.End() <= p.End() }

// Children returns the halves of p, which must not be a slot.
func (p Place) Children() (earlier, later Place) {
	return Place{p.Height - 1, 2 * p.Position}, Place{p.Height - 1, 2*p.Position + 1}
}

// Cover returns the fewest places that cover exactly the slots from first up to but excluding end, in order.
func Cover(first, end int64) (cover []Place) {
	for first < end {
		height := min(bits.TrailingZeros64(uint64(first)), bits.Len64(uint64(end-first))-1)
		cover = append(cover, Place{height, first >> height})
		first += 1 << height
	}
	return cover
}
