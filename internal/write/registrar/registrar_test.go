package registrar_test

import (
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/write/registrar"
)

func TestAStateIsBoundToARegisterOnlyOnceThatNamesALog(t *testing.T) {
	wrong, right := archives.New(t), archives.New(t)
	right.Signer = archives.Key(2)
	log := wrong.Log(0)
	right.Log(0).Commit()
	join(t, right)
	first := join(t, wrong)
	moved := func() error {
		_, err := (&registrar.Registrar{Catalog: right.Catalog, State: first.State}).Load(t.Context())
		return err
	}
	expect.NoError(t, moved())

	log.Commit()
	expect.NoError(t, first.Summarize(t.Context(), signerOf(wrong)))
	expect.Fault(t, moved(), fault.Evidence, "is behind")
}
