package verify

import (
	"hash/maphash"
	"slices"
)

// A print is a 64-bit stand-in for something that is too large to remember. Its seed is
// secret and new in each process, so nobody can prepare two things with one print.
var seed, secondSeed = maphash.MakeSeed(), maphash.MakeSeed()

func printOf[T comparable](v T) uint64 { return maphash.Comparable(seed, v) }

// printSet takes 8 bytes a member. All additions come before seal, and all lookups after it.
type printSet []uint64

func (s printSet) seal() { slices.Sort(s) }

func (s printSet) has(member uint64) bool {
	_, found := slices.BinarySearch(s, member)
	return found
}
