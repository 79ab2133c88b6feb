package hinting

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestMergeMatchesSorting(t *testing.T) {
	errPage := errors.New("a page is damaged")
	testenv.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var parts []sortedRows
		var got, want []hint.Row
		for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 3, batchRows, batchRows + 1}), 1, 4).Draw(t, "sizes") {
			rows := make([]hint.Row, size)
			for i := range rows {
				rows[i] = hint.Row{Key: hint.Key{Subject: random.Int64N(9), Place: random.Int64N(99)}, Index: int64(len(want) + i)}
			}
			slices.SortFunc(rows, hint.Row.Compare)
			parts, want = append(parts, hint.Each(rows)), append(want, rows...)
		}
		for row, err := range merge(parts) {
			got = append(got, testenv.Must(row, err))
		}
		slices.SortFunc(want, hint.Row.Compare)
		if !slices.Equal(got, want) {
			t.Fatalf("the merge gave %d rows, which are not the %d in order", len(got), len(want))
		}
		var last error
		for _, err := range merge(append(parts, func(yield func(hint.Row, error) bool) { yield(hint.Row{}, errPage) })) {
			last = err
		}
		if !errors.Is(last, errPage) {
			t.Fatalf("a part failed, and the merge ended with %v", last)
		}
	})
}
