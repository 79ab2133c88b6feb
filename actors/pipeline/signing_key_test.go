package pipeline_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/epochseal/epochseal/actors/pipeline"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/signertest"
)

func TestABatchOutlastsItsSignersOutage(t *testing.T) {
	signertest.Each(t, func(t *testing.T, keeper signertest.Keeper) {
		c := pipeline.Config{Dir: t.TempDir(), Archive: new(memstore.Archive), SigningKey: keeper.Spec}
		p := open(t, c)
		wantTotals(t, p, pipeline.Totals{Read: 1, Accepted: 1, Windows: 1}, reading(0))
		keeper.Leave()
		_, err := p.Seal(t.Context(), pipeline.Records(reading(120)))
		wantError(t, err, pipeline.ErrUnfinished, "nothing is lost")
		keeper.Return()
		wantTotals(t, p, pipeline.Totals{Read: 2, Accepted: 2, Windows: 2}, reading(240))
		c.PublicKey = p.PublicKey()
		wantVerified(t, c, 3, 0)
		if _, err := os.Stat(filepath.Join(c.Dir, "keys")); err == nil {
			t.Error("a key file was made beside the remote key")
		}
	})
}

func TestAConfigNamesOneKey(t *testing.T) {
	signertest.Isolate(t)
	c := ownStoreAndKey(t)
	c.SigningKey = signertest.VaultSpec
	_, err := pipeline.Open(t.Context(), c)
	wantError(t, err, pipeline.ErrUsage, "not both")
	_, err = pipeline.Open(t.Context(), pipeline.Config{Dir: c.Dir, SigningKey: c.SigningKey})
	wantError(t, err, pipeline.ErrUsage, "VAULT_ADDR is not set")
}
