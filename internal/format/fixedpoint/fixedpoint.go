// Package fixedpoint writes a node's figures as whole numbers of fixed widths, and commits to them with a hash that
// the circuit in package zk can open. docs/format.md specifies both. Checkers of plain statements do not link it.
package fixedpoint

import (
	"math/big"

	"github.com/consensys/gnark-crypto/ecc/bn254/fr"
	"github.com/consensys/gnark-crypto/ecc/bn254/fr/mimc"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	// Decimals is how many decimal places a value can have.
	Decimals = 18
	// ValueBits hold a value or a sum.
	ValueBits = 120
	// TimeBits hold any time in a tree, in nanoseconds.
	TimeBits = 69

	saltBits = 8 * len(index.Salt{})
	// unfitBit is beyond the parts of any word, and below the field's modulus.
	unfitBit = 253
)

var unit = new(big.Int).Exp(big.NewInt(10), big.NewInt(Decimals), nil)

// Bias is added to every value and sum, so that none is negative.
func Bias() *big.Int { return new(big.Int).Lsh(big.NewInt(1), ValueBits-1) }

// Counts are those of a node or a period. T is a number outside the circuit, and a variable inside.
type Counts[T any] struct{ Records, Count, Conflicts, Excluded, Removed T }

// List returns the counts in order.
func (c Counts[T]) List() []T { return []T{c.Records, c.Count, c.Conflicts, c.Excluded, c.Removed} }

// Opening is what a commitment hides. All from Sum to LongestGap is 0 if the node has no value.
type Opening[T any] struct {
	Salt                    T
	Sum, Min, Max           T
	First, Last, LongestGap T
	Counts                  Counts[T]
}

// Part is a number below 2^Bits.
type Part[T any] struct {
	Number T
	Bits   int
}

// Words returns the field elements that are hashed, each as its parts from the highest bits to the lowest. It is the one
// copy of that layout.
func (o Opening[T]) Words() [][]Part[T] {
	var counts []Part[T]
	for _, count := range o.Counts.List() {
		counts = append(counts, Part[T]{count, index.CountBits})
	}
	return [][]Part[T]{
		{{o.Salt, saltBits}, {o.Sum, ValueBits}},
		{{o.Min, ValueBits}, {o.Max, ValueBits}},
		{{o.First, TimeBits}, {o.Last, TimeBits}, {o.LongestGap, TimeBits}},
		counts,
	}
}

// Scale returns n in units of the last decimal place, rounded down, and whether that is exact.
func Scale(n aggregate.Number) (units *big.Int, exact bool) { return n.Times(unit) }

// Length returns a gap in nanoseconds.
func Length(g index.Gap) *big.Int {
	nanos := big.NewInt(g.Sec)
	return nanos.Add(nanos.Mul(nanos, big.NewInt(1e9)), big.NewInt(int64(g.Nsec)))
}

// Time returns t in nanoseconds from the start of the first slot.
func Time(t record.Instant) *big.Int { return Length(index.Between(index.SlotStart(0), t)) }

// CountsOf returns the counts among f.
func CountsOf(f *index.Figures) Counts[*big.Int] {
	return Counts[*big.Int]{big.NewInt(f.Records), big.NewInt(f.Count), big.NewInt(f.Conflicts), big.NewInt(f.Excluded), big.NewInt(f.Removed)}
}

// Open returns the opening of a node's commitment. It has none unless every figure fits its part exactly.
func Open(salt index.Salt, f *index.Figures) (_ Opening[*big.Int], fits bool) {
	zero := new(big.Int)
	o, fits := Opening[*big.Int]{new(big.Int).SetBytes(salt[:]), zero, zero, zero, zero, zero, zero, CountsOf(f)}, true
	value := func(n aggregate.Number) *big.Int {
		units, exact := Scale(n)
		fits = fits && exact
		return units.Add(units, Bias())
	}
	if f.Count > 0 {
		o.Sum, o.Min, o.Max = value(f.Sum), value(f.Min), value(f.Max)
		o.First, o.Last, o.LongestGap = Time(f.First), Time(f.Last), Length(f.LongestGap)
	}
	for _, word := range o.Words() {
		for _, part := range word {
			fits = fits && part.Number.Sign() >= 0 && part.Number.BitLen() <= part.Bits
		}
	}
	return o, fits
}

// Commit returns a node's circuit commitment. If its figures do not fit, it commits to that fact: its first word then has a
// bit that no opening can have.
func Commit(salt index.Salt, f index.Figures) format.Hash {
	o, fits := Open(salt, &f)
	layout := o.Words()
	words := make([]fr.Element, len(layout))
	if !fits {
		layout = [][]Part[*big.Int]{{{big.NewInt(1), 1}, {o.Salt, unfitBit}}}
	}
	for i, parts := range layout {
		word := new(big.Int)
		for _, part := range parts {
			word.Add(word.Lsh(word, uint(part.Bits)), part.Number)
		}
		words[i].SetBigInt(word)
	}
	sum := mimc.NewFieldHasher().SumElements(words)
	return sum.Bytes()
}
