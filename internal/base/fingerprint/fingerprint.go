// Package fingerprint gives short stand-ins for values that are too many or too large to keep.
// The hash seeds are secret and new in each process, so nobody can prepare a collision.
package fingerprint

import (
	"hash/maphash"
	"slices"
)

var seed, secondSeed = maphash.MakeSeed(), maphash.MakeSeed()

// Of returns a 64-bit fingerprint of v.
func Of[T comparable](v T) uint64 { return maphash.Comparable(seed, v) }

// OfBytes returns a 64-bit fingerprint of text. It is the same as OfString gives, and differs from what Of gives.
func OfBytes(text []byte) uint64 { return maphash.Bytes(seed, text) }

// OfString is OfBytes for a string.
func OfString(text string) uint64 { return maphash.String(seed, text) }

// Wide is a 96-bit fingerprint, which tells even a billion values apart.
type Wide [3]uint32

// WideOf returns a 96-bit fingerprint of v.
func WideOf[T comparable](v T) Wide {
	low := Of(v)
	return Wide{uint32(low), uint32(low >> 32), uint32(maphash.Comparable(secondSeed, v))}
}

// Set holds fingerprints in 8 bytes each. Append all members, call Sort, and then call Has.
type Set []uint64

// Sort prepares s for lookups.
func (s Set) Sort() { slices.Sort(s) }

// Has reports whether the sorted set holds member.
func (s Set) Has(member uint64) bool {
	_, found := slices.BinarySearch(s, member)
	return found
}
