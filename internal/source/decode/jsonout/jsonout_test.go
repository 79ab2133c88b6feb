package jsonout

import (
	"math/big"
	"testing"

	"github.com/twmb/avro"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestDecimalAgreesWithRationals(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		unscaled := rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "unscaled")
		scale := rapid.IntRange(-30, 60).Draw(t, "scale")
		exact := new(big.Rat)
		if len(unscaled) > 0 {
			exact = avro.RatFromBytes(unscaled, scale)
		}
		got, ok := Decimal(nil, unscaled, int64(scale))
		if want := exact.FloatString(max(scale, 0)); !ok || string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
