package export_test

import (
	"testing"

	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/test/archives"
)

func TestProvLeadsFromACorrectedMeanToTheSealedOneAndTheReason(t *testing.T) {
	site, wrong := archives.New(t), archives.Reading("a", 1, "90")
	log := site.Log(0)
	log.Seal(archives.Reading("a", 0, "2"), wrong).Commit()
	site.Register().Start(nil).Summarize(archives.States(log)).Correct(register.Correction{}, wrong)

	g := parse(written(t, export.Prov, export.Selection{Catalog: site.Catalog}, 1))
	corrected := g.all("es:CorrectedAggregate")
	same(t, g.follow(corrected, "es:mean"), []string{"2"})
	same(t, g.follow(corrected, "es:excluded"), []string{"1"})
	same(t, g.follow(corrected, "es:corrects", "es:mean"), []string{"46"})
	same(t, g.follow(corrected, "prov:wasDerivedFrom", "es:reason"), []string{"the probe was outside"})
	same(t, g.follow(g.all("es:Aggregate"), "es:mean"), []string{"46"})
}
