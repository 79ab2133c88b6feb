package fixedpoint_test

import (
	"fmt"
	"testing"

	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/fixedpoint"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func figures(value string) index.Figures {
	n, _ := aggregate.ParseNumber([]byte(value))
	return index.Figures{Records: 3, Count: 2, Excluded: 1, Sum: n, Min: n, Max: n, First: record.Instant{Sec: 1, Nsec: 5}, Last: record.Instant{Sec: 3}, LongestGap: index.Gap{Sec: 1, Nsec: 999_999_995}}
}

func TestFiguresFitExactlyOrNotAtAll(t *testing.T) {
	for value, want := range map[string]bool{
		"0.000000000000000001": true, "0.0000000000000000001": false, "-0.0000000000000000011": false,
		"664613997892457936.451903530140172287": true, "664613997892457936.451903530140172288": false,
		"-664613997892457936.451903530140172288": true, "-664613997892457936.451903530140172289": false,
	} {
		_, fits := fixedpoint.Open(index.Salt{}, new(figures(value)))
		expect.Equal(t, value, fits, want)
	}
	expect.Equal(t, "the bits of the last time", fixedpoint.Time(index.SlotStart(index.Top.End())).BitLen(), fixedpoint.TimeBits)
}

func TestCommitmentsAreAsTheGoldenOnes(t *testing.T) {
	var lines []byte
	for _, f := range []index.Figures{figures("-2.5"), {Records: 1}, figures("0.0000000000000000001")} {
		lines = fmt.Appendf(lines, "%x\n", new(fixedpoint.Commit(index.Salt{1, 15: 2}, f))[:])
	}
	testenv.Golden(t, "testdata/commitments.txt", lines)
}

func BenchmarkCommit(b *testing.B) {
	for f := figures("-2.5"); b.Loop(); {
		fixedpoint.Commit(index.Salt{}, f)
	}
}
