package aggregate

import "math/big"

// exactTotals aggregates values of any size. It never modifies a big.Rat, so they can be shared.
type exactTotals struct {
	count         int64
	min, max, sum *big.Rat
}

func (t *exactTotals) merge(other exactTotals) {
	if t.count == 0 {
		*t = other
		return
	}
	if other.min.Cmp(t.min) < 0 {
		t.min = other.min
	}
	if other.max.Cmp(t.max) > 0 {
		t.max = other.max
	}
	t.sum = new(big.Rat).Add(t.sum, other.sum)
	t.count += other.count
}

// mean returns the mean, rounded half to even at meanPlaces.
func (t *exactTotals) mean() *big.Rat {
	scale := new(big.Int).SetUint64(powersOfTen[meanPlaces])
	divisor := new(big.Int).Mul(t.sum.Denom(), big.NewInt(t.count))
	floor, rest := new(big.Int).DivMod(new(big.Int).Mul(t.sum.Num(), scale), divisor, new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(divisor); half > 0 || half == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	return new(big.Rat).SetFrac(floor, scale)
}

// appendExact appends all digits of n, which must be a finite decimal.
func appendExact(dst []byte, n *big.Rat) []byte {
	places, _ := n.FloatPrec()
	return append(dst, n.FloatString(places)...)
}
