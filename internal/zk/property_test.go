package zk

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

// solver is a proving key without the cryptography: it has a proof exactly if the circuit is solved.
type solver struct{}

func (solver) ID() format.HexHash { return format.HexHash{} }

func (solver) Prove(in statement.Instance, secrets []statement.Secret) ([]byte, error) {
	if !(attempt{in, secrets}).solved() {
		return nil, nil
	}
	return in.Context[:], nil
}

func (solver) Verify(in statement.Instance, proof []byte) bool {
	return bytes.Equal(proof, in.Context[:])
}

const generatedHours = 12

// generate seals and indexes a generated station with silences, conflicts, markers of missing values and a correction.
func generate(t testing.TB) *archives.Site {
	site, random := archives.New(t), rand.New(rand.NewPCG(1, 5))
	site.Profile.Missing = []string{"-999"}
	log, all := site.Log(0), []string(nil)
	for hour := range generatedHours {
		var records []string
		for range []int{9, 0, 3, 1, 12}[hour%5] {
			value := []string{"-999", fmt.Sprint(random.IntN(20) - 10), fmt.Sprintf("%d.%03d1", random.IntN(40)-20, random.IntN(1000))}[min(random.IntN(6), 2)]
			records = append(records, archives.Reading("meter", 60*hour+random.IntN(60), value))
		}
		if all = append(all, records...); records != nil {
			log.Seal(records...)
		}
	}
	site.Register().Start(nil).IndexZK([]string{"temperature"}, []string{"temperature"}).Correct(register.Correction{}, all[len(all)-1]).Summarize(archives.States(log.Commit()))
	return site
}

func request(site *archives.Site, first, end int) prove.StatementRequest {
	slot := func(n int) time.Time { return archives.Start.Add(time.Duration(n) * index.SlotLength) }
	return prove.StatementRequest{Station: "meter", Field: "temperature", Period: statement.Period{From: slot(first), To: slot(end)}, Keys: site.Keys()}
}

// drawClaims draws claims that are on the edge of the figures, or one step to either side.
func drawClaims(t *rapid.T, f messages.Figures) (c statement.Claims) {
	step := func(label string) int { return rapid.SampledFrom([]int{0, 0, 1, -1}).Draw(t, label) }
	near := func(label, figure string) aggregate.Number {
		size := rapid.SampledFrom([]string{"0.000000000000000001", "0.0000000000000000001", "1"}).Draw(t, "size")
		return number(cmp.Or(figure, "0")).Plus(number([]string{"-" + size, "0", size}[step(label)+1]))
	}
	if low, high := near("low", f.Min), near("high", f.Max); rapid.Bool().Draw(t, "between") && !high.Less(low) {
		c.Between = &[2]aggregate.Number{low, high}
	}
	if rapid.Bool().Draw(t, "max-gap") {
		c.MaxGapMillis = f.LongestGapMillis + int64(step("gap"))
	}
	c.AllowExcluded = rapid.Bool().Draw(t, "allow-excluded")
	return c
}

func TestAProofExistsExactlyWhenThePlainCheckerAccepts(t *testing.T) {
	t.Parallel()
	site, ctx, verdicts := generate(t), t.Context(), map[bool]int{}
	testenv.CheckSlow(t, 20, func(t *rapid.T) {
		first := rapid.IntRange(-2, 4*generatedHours).Draw(t, "first")
		s := testenv.Must(prove.Statement(ctx, site.Catalog, request(site, first, first+rapid.IntRange(1, 20).Draw(t, "slots"))))
		if len(s.Nodes) > fewNodes {
			t.Skip("the period takes too many nodes")
		}
		figures := testenv.Must(s.Check(ctx, site.Keys(), nil)).Figures
		s.Claims = drawClaims(t, figures)
		_, plainErr := s.Check(ctx, site.Keys(), nil)

		want := messages.Figures{Records: figures.Records, Count: figures.Count, Conflicts: figures.Conflicts, Excluded: figures.Excluded}
		revealSum := rapid.Bool().Draw(t, "reveal")
		if revealSum {
			want.Sum, want.Mean = figures.Sum, figures.Mean
		}
		if err := s.Hide(solver{}, revealSum); err != nil {
			t.Fatal(err)
		}
		proven, err := s.Check(ctx, site.Keys(), solver{})
		if (err == nil) != (plainErr == nil) || err == nil && proven.Figures != want {
			t.Fatalf("the plain checker says %v, and the other %v, of %+v", plainErr, err, proven)
		}
		verdicts[err == nil]++
	})
	if min(verdicts[true], verdicts[false]) < (verdicts[true]+verdicts[false])/7 {
		t.Errorf("the claims were too seldom true, or too seldom false: %v", verdicts)
	}
}
