package zk

import (
	"math/big"
	"slices"
	"time"

	"github.com/consensys/gnark-crypto/ecc/bn254/fr"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/fixedpoint"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/statement"
)

func powerOfTwo(bits uint) *big.Int { return new(big.Int).Lsh(big.NewInt(1), bits) }

// greatest returns the greatest number of so many bits.
func greatest(bits uint) *big.Int { return new(big.Int).Sub(powerOfTwo(bits), big.NewInt(1)) }

func clamp(n, least, most *big.Int) *big.Int {
	switch {
	case n.Cmp(least) < 0:
		return least
	case n.Cmp(most) > 0:
		return most
	}
	return n
}

// sumBits is enough for the sum over any circuit's nodes, and far from the modulus.
const sumBits = fixedpoint.ValueBits + 8

// publicInputs returns the inputs of a circuit of so many nodes. It has none for an instance with a number that
// the field would take for another, since no proof may hold for that.
func publicInputs(in statement.Instance, nodes int) (_ public, ok bool) {
	p := public{
		From: fixedpoint.Time(in.From), To: fixedpoint.Time(in.To), MaxGap: greatest(fixedpoint.TimeBits),
		Counts: countVariables(fixedpoint.CountsOf(&in.Counts)), RevealsSum: 0, Sum: 0,
		Context: new(big.Int).SetBytes(append([]byte{1}, in.Context[:fr.Bytes-2]...)),
	}
	ok = len(in.Commitments) <= nodes
	for _, commitment := range in.Commitments {
		n := new(big.Int).SetBytes(commitment[:])
		p.Commitments, ok = append(p.Commitments, n), ok && n.Cmp(fr.Modulus()) < 0
	}
	for len(p.Commitments) < nodes {
		p.Commitments = append(p.Commitments, 0)
	}
	p.Low, p.High = bounds(in.Claims.Between)
	if millis := in.Claims.MaxGapMillis; millis > 0 {
		p.MaxGap = clamp(fixedpoint.Length(index.GapOfMillis(millis)), new(big.Int), greatest(fixedpoint.TimeBits))
	}
	if in.Sum != nil {
		units, exact := fixedpoint.Scale(*in.Sum)
		p.RevealsSum, p.Sum, ok = 1, units, ok && exact && units.BitLen() <= sumBits
	}
	return p, ok
}

// bounds returns a range that has the same values of a node in it as the claimed one. So a claim may have any number of digits.
func bounds(between *[2]aggregate.Number) (low, high *big.Int) {
	if between == nil {
		return new(big.Int), greatest(fixedpoint.ValueBits)
	}
	low, exact := fixedpoint.Scale(between[0])
	if !exact {
		low.Add(low, big.NewInt(1))
	}
	high, _ = fixedpoint.Scale(between[1])
	return clamp(low.Add(low, fixedpoint.Bias()), new(big.Int), powerOfTwo(fixedpoint.ValueBits)),
		clamp(high.Add(high, fixedpoint.Bias()), big.NewInt(-1), greatest(fixedpoint.ValueBits))
}

func countVariables(c fixedpoint.Counts[*big.Int]) fixedpoint.Counts[variable] {
	return fixedpoint.Counts[variable]{Records: c.Records, Count: c.Count, Conflicts: c.Conflicts, Excluded: c.Excluded, Removed: c.Removed}
}

// secretInputs returns the openings of a circuit of so many nodes.
func secretInputs(secrets []statement.Secret, nodes int) (openings []opening, _ error) {
	for _, secret := range append(slices.Clip(secrets), make([]statement.Secret, max(nodes-len(secrets), 0))...) {
		o, fits := fixedpoint.Open(secret.Salt, &secret.Figures)
		if !fits {
			return nil, fault.Usagef("the figures from %s up to %s do not fit a zero-knowledge proof, which takes values and sums of up to %d decimal places and below 6.6e17 in size; "+
				"choose a period without them, or make a plain statement",
				index.SlotStart(secret.First()).Time().Format(time.RFC3339), index.SlotStart(secret.End()).Time().Format(time.RFC3339), fixedpoint.Decimals)
		}
		openings = append(openings, opening{
			Salt: o.Salt, Sum: o.Sum, Min: o.Min, Max: o.Max, First: o.First, Last: o.Last, LongestGap: o.LongestGap, Counts: countVariables(o.Counts),
		})
	}
	return openings, nil
}
