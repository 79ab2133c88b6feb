package zk

import (
	"math/big"

	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/hash/mimc"

	"github.com/epochseal/epochseal/internal/format/fixedpoint"
)

type (
	variable = frontend.Variable
	opening  = fixedpoint.Opening[variable]
)

// circuit says: the commitments open to figures of which the claims, the counts and the sum are true. The numbers in
// its comments are those of the constraints in docs/zero-knowledge.md. Any change makes all proving keys useless.
type circuit struct {
	Public public `gnark:",public"`
	Nodes  []opening
}

// public is what the checker derives from a statement. Its values and times are as package fixedpoint writes them.
type public struct {
	// Commitments are in order of time. That of an empty node is 0, as are those that pad the list.
	Commitments []variable
	From, To    variable
	// Without a claim, these allow all that a node can hold.
	Low, High, MaxGap variable
	Counts            fixedpoint.Counts[variable]
	// RevealsSum is 1 or 0. Sum has no bias.
	RevealsSum, Sum variable
	// Context is a hash of the statement's text.
	Context variable
}

// Define implements frontend.Circuit.
func (c *circuit) Define(api frontend.API) error {
	p := c.Public
	hash, err := mimc.NewMiMC(api)
	if err != nil {
		return err
	}
	// Both numbers are far below the modulus, so a negative difference is far above 2^bits.
	atMost := func(applies, a, b variable, bits int) { api.ToBinary(api.Mul(applies, api.Sub(b, a)), bits) }

	previous, sum, uncounted := p.From, variable(0), p.Counts.List()
	for i, n := range c.Nodes {
		hash.Reset()
		content := variable(0)
		for _, parts := range n.Words() {
			word := variable(0)
			for _, part := range parts {
				api.ToBinary(part.Number, part.Bits) // 1: a word splits into parts in one way only.
				word = api.Add(api.Mul(word, new(big.Int).Lsh(big.NewInt(1), uint(part.Bits))), part.Number)
				content = api.Add(content, part.Number)
			}
			hash.Write(word)
		}
		empty := api.IsZero(p.Commitments[i])
		api.AssertIsEqual(api.Select(empty, 0, hash.Sum()), p.Commitments[i]) // 2: these are the figures in the index.
		api.AssertIsEqual(api.Mul(empty, content), 0)                         // 3: an empty node holds nothing.

		hasValues := api.Sub(1, api.IsZero(n.Counts.Count))
		atMost(hasValues, p.Low, n.Min, fixedpoint.ValueBits)                        // 4
		atMost(hasValues, n.Max, p.High, fixedpoint.ValueBits)                       // 5
		atMost(hasValues, n.LongestGap, p.MaxGap, fixedpoint.TimeBits)               // 6: the gaps inside the node.
		atMost(hasValues, api.Sub(n.First, previous), p.MaxGap, fixedpoint.TimeBits) // 7: the gap before it.
		previous = api.Select(hasValues, n.Last, previous)

		sum = api.Add(sum, api.Mul(hasValues, api.Sub(n.Sum, fixedpoint.Bias())))
		for j, count := range n.Counts.List() {
			uncounted[j] = api.Sub(uncounted[j], count)
		}
	}
	atMost(1, api.Sub(p.To, previous), p.MaxGap, fixedpoint.TimeBits) // 8: the gap at the end.
	for _, rest := range uncounted {
		api.AssertIsEqual(rest, 0) // 9
	}
	api.AssertIsEqual(api.Mul(p.RevealsSum, sum), p.Sum) // 10
	api.AssertIsDifferent(p.Context, 0)                  // 11: a proof is bound only to inputs that some constraint uses.
	return nil
}
