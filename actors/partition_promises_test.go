package actors_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

func drawStream(t *rapid.T) (profile.Profile, []observation, *rand.Rand) {
	p := fixture.Profile()
	lengths := []time.Duration{1500 * time.Millisecond, 7 * time.Minute, 2 * time.Hour, 25 * time.Hour}
	p.WindowMillis = rapid.SampledFrom(lengths).Draw(t, "window").Milliseconds()
	p.GraceMillis = rapid.SampledFrom([]int64{0, p.WindowMillis / 10, 2 * p.WindowMillis}).Draw(t, "grace")
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	return p, stream(random, p, rapid.IntRange(1, 50).Draw(t, "count")), random
}

// sealInFiles splits messages into files of random lengths, and seals them in batches of
// random sizes. It calls each with a file's first offset and messages once it is sealed.
func (r *partitionRig) sealInFiles(random *rand.Rand, all [][]observation, each func(int64, [][]observation)) (totals control.Totals) {
	var offset int64
	for rest := all; len(rest) > 0; {
		file := rest[:1+random.IntN(len(rest))]
		var lines []string
		for _, message := range file {
			lines = append(lines, spell(random, message, r.conversion.Decoding != nil))
		}
		if status := r.sealFile(lines, 1+random.IntN(len(file))); !status.AlreadySealed {
			each(offset, file)
			offset += int64(len(file))
			totals.Add(status.Totals)
		}
		rest = rest[len(file):]
	}
	return totals
}

// drawBatched decides whether the rig's messages hold several records.
func (r *partitionRig) drawBatched(t *rapid.T) bool {
	if rapid.Bool().Draw(t, "batched") {
		r.conversion = eachElement
	}
	return r.conversion.Decoding != nil
}

func TestLatestRootsDependOnlyOnTheSetOfRecords(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		p, all, random := drawStream(t)
		plain, disturbed := newPartitionRig(t, format.FilesTopic), newPartitionRig(t, format.FilesTopic)
		plain.profile, disturbed.profile = p, p
		plain.sealInFiles(random, inMessages(random, all, false, false), func(int64, [][]observation) {})

		repeated := slices.Concat(all, all[:random.IntN(len(all))])
		random.Shuffle(len(repeated), func(i, j int) { repeated[i], repeated[j] = repeated[j], repeated[i] })
		disturbed.budget = rapid.SampledFrom([]int64{1, 10_000, 1 << 30}).Draw(t, "budget")
		disturbed.sealInFiles(random, inMessages(random, repeated, disturbed.drawBatched(t), false), func(int64, [][]observation) {})
		if want, got := plain.latestRoots(), disturbed.latestRoots(); !maps.Equal(want, got) {
			t.Fatalf("roots differ:\n%s", cmp.Diff(want, got))
		}
	})
}

// The model puts every record in a window or among the rejects. A log that equals the model's has
// therefore dropped no record.
func TestEveryRecordIsAccountedForAndNothingCommittedChanges(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		p, all, random := drawStream(t)
		r, m := newPartitionRig(t, format.FilesTopic), newModel(p)
		r.profile = p
		var before []string
		want, distinct := control.Totals{}, map[observation]bool{}
		var settled int64
		totals := r.sealInFiles(random, inMessages(random, all, r.drawBatched(t), true), func(first int64, file [][]observation) {
			for i, message := range file {
				m.add(first+int64(i), message...)
				if broken(message) {
					want.Read, want.Rejected = want.Read+1, want.Rejected+1
					continue
				}
				for _, o := range message {
					if want.Read++; distinct[o] {
						want.Duplicates++
					} else {
						want.Accepted, distinct[o] = want.Accepted+1, true
					}
				}
			}
			settled += int64(len(file))
			m.cut()
			after := r.described()
			if len(after) < len(before) || !slices.Equal(after[:len(before)], before) {
				t.Fatalf("a later file changed what was committed:\n%s", cmp.Diff(before, after))
			}
			before = after
		})
		if diff := cmp.Diff(m.log, before); diff != "" {
			t.Fatalf("the log is not the model's (-model +log):\n%s", diff)
		}
		for _, w := range m.windows {
			want.Windows += int64(w.revisions)
		}
		if segments := r.segments(); totals != want || segments[len(segments)-1].Head.Settled != settled {
			t.Fatalf("totals are %+v and settled is %d; want %+v", totals, segments[len(segments)-1].Head.Settled, want)
		}
	})
}
