package pipeline_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/epochseal/epochseal/actors/pipeline"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestAProgramSaltsANewPipelineAndNoOther(t *testing.T) {
	t.Parallel()
	c := ownStoreAndKey(t)
	c.Profile.Salt = true
	p := open(t, c)
	wantTotals(t, p, pipeline.Totals{Read: 1, Accepted: 1, Windows: 1}, reading(0))
	p.Close()
	c.Profile.Salt = false
	p = open(t, c)
	wantTotals(t, p, pipeline.Totals{Read: 2, Accepted: 1, Duplicates: 1, Windows: 1}, reading(0), reading(1))
	p.Close()
	wantVerified(t, c, 2, 0)
	stored := testenv.Must(archive.Catalog{Archive: c.Archive, Pipeline: "weather"}.Profile(t.Context()))
	expect.Equal(t, "salted", stored.Salted(), true)

	c = ownStoreAndKey(t)
	open(t, c).Close()
	c.Profile.Salt, c.Logger = true, slog.New(slog.DiscardHandler)
	_, err := pipeline.Open(t.Context(), c)
	wantError(t, err, pipeline.ErrUsage, "salt is off, not on")
}

// This is promise P1. Two archives have one secret. One gets seeded random records once and in order, and the
// other gets them shuffled, repeated, respelled and in several batches.
func TestSaltedRootsDependOnlyOnTheSetOfRecords(t *testing.T) {
	t.Parallel()
	const stations, batches = 40, 4
	random := rand.New(rand.NewPCG(2024, 1))
	var distinct, delivered [][]byte
	for station := range stations {
		for range 1 + random.IntN(20) {
			name, minute, value := fmt.Sprint("s", station), random.IntN(24)*10, random.IntN(3)
			own := []string{"", "", `,"~salt":"mine"`, `,"é":1`}[random.IntN(4)]
			plain := archives.Reading(name, minute, fmt.Sprint(value, own))
			respelled := fmt.Sprintf(`{ "time": %d%s, "temperature": %d.0, "station": %q }`, archives.Start.Add(time.Duration(minute)*time.Minute).Unix(), own, value, name)
			distinct = append(distinct, []byte(plain))
			for range 1 + random.IntN(3) {
				delivered = append(delivered, []byte([]string{plain, respelled}[random.IntN(2)]))
			}
		}
	}
	random.Shuffle(len(delivered), func(i, j int) { delivered[i], delivered[j] = delivered[j], delivered[i] })
	slices.SortFunc(distinct, bytes.Compare)
	distinct = slices.CompactFunc(distinct, bytes.Equal)

	roots := func(batches ...[][]byte) map[record.Key]format.Hash {
		site, c := archives.New(t), ownStoreAndKey(t)
		site.Salt()
		stored := format.Canonical(archive.StoredProfile{Version: 2, Profile: site.Profile})
		c.Archive = site.Catalog.Archive
		expect.NoError(t, c.Archive.Create(t.Context(), format.ProfileName(archives.Pipeline), bytes.NewReader(stored), int64(len(stored))))
		p := open(t, c)
		for _, batch := range batches {
			testenv.Must(p.Seal(t.Context(), pipeline.Records(batch...)))
		}
		wantVerified(t, c, int64(len(distinct)), 0)
		latest := map[record.Key]format.Hash{}
		for _, w := range testenv.Must(site.Catalog.Find(t.Context(), archive.Filter{}, false)) {
			latest[w.Window.Key] = w.Window.Root
		}
		return latest
	}
	expect.Equal(t, "the latest roots", roots(slices.Collect(slices.Chunk(delivered, len(delivered)/batches+1))...), roots(distinct))
}
