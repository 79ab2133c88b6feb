package verify_test

import (
	"os"
	"slices"
	"testing"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	want "github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestAFilteredRunLooksForAMappingOnlyWhenAWindowNeedsOne(t *testing.T) {
	// Segment 1 has the mapping, if there is one. Station a has a window before the one that needs it.
	seal := func(mapped bool) (*archives.Site, *archives.Log) {
		site := archives.New(t)
		log := site.Log(0).Seal(reading("c", 0, "1")).Commit()
		if mapped {
			log.Map(archives.Batches)
		}
		log.SealBatch(reading("c", 120, "1")).Commit().SealBatch(reading("a", 0, "1"), reading("a", 0, "1")).Commit()
		return site, log.SealBatch(reading("a", 120, "1"), reading("a", 121, "2")).Commit()
	}
	kinds := func(site *archives.Site, f archive.Filter) (kinds []string) {
		report, err := verify.Run(t.Context(), verify.Options{Catalog: site.Catalog, Keys: []string{site.Signer.Public}, Pinned: true, Filter: f})
		if class := fault.ClassOf(err); class != fault.None && class != fault.Evidence {
			t.Fatal(err)
		}
		for _, f := range report.Findings() {
			kinds = append(kinds, string(f.Kind))
		}
		return kinds
	}
	honest, log := seal(true)
	want.Equal(t, "a window that needs no mapping", kinds(honest, at("a", 0)), []string{"not-read"})
	want.Equal(t, "a window that needs it", kinds(honest, archive.Filter{Station: "a"}), []string{"not-read", "mapped"})

	lying, _ := seal(false)
	want.Equal(t, "a log without one", kinds(lying, archive.Filter{Station: "a"}), []string{"invalid"})
	segment := log.ID.SegmentName(1)
	want.NoError(t, os.Remove(lying.Path(segment)))
	want.NoError(t, os.WriteFile(lying.Path(segment), testenv.Must(os.ReadFile(honest.Path(segment))), 0o644))
	if got := kinds(lying, archive.Filter{Station: "a"}); !slices.Contains(got, "invalid") || slices.Contains(got, "mapped") {
		t.Errorf("a mapping from another history gives %q", got)
	}
}
