package pipeline_test

import (
	"testing"

	"github.com/epochseal/epochseal/actors/pipeline"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/attesttest"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/persistence/verify"
)

func TestAProgramHasItsRecordsAttestedAndRequiresThat(t *testing.T) {
	t.Parallel()
	witness, authority, c := attesttest.NewWitness(t, "north"), attesttest.NewAuthority(t), ownStoreAndKey(t)
	c.Origin, c.Policy, c.TimestampAuthorities = archives.Origin, witness.Line()+"quorum north\n", []string{authority.URL}
	p := open(t, c)
	_, err := p.Seal(t.Context(), pipeline.Records(reading(0)))
	wantError(t, err, pipeline.ErrUnfinished, p.RegisterKey())

	o := verify.Options{PublicKeys: []string{c.PublicKey}, RequireAnchored: true}
	o.Require = messages.Requirements{Policy: "log " + p.RegisterKey() + "\n" + c.Policy, TimestampAuthorities: []string{string(authority.CAPEM())}}
	_, err = verify.Archive(t.Context(), c.Archive, o)
	wantError(t, err, verify.ErrEvidence, "")

	witness.Trust(c.Origin, p.RegisterKey())
	wantTotals(t, p, pipeline.Totals{Read: 1, Accepted: 1, Windows: 1}, reading(120))
	witness.SetAway(true)
	_, err = verify.Archive(t.Context(), c.Archive, o)
	wantError(t, err, verify.ErrUnfinished, "")
	o.NoWitnessQueries = true
	report, err := verify.Archive(t.Context(), c.Archive, o)
	expect.NoError(t, err)
	expect.Equal(t, "the trust", report.Assurances, []messages.Assurance{messages.Signed, messages.Witnessed, messages.Timestamped})

	for _, malformed := range []messages.Requirements{{Policy: " "}, {Auditors: []string{""}}, {Heads: []string{""}}, {TimestampAuthorities: []string{""}}} {
		_, err = verify.Archive(t.Context(), c.Archive, verify.Options{PublicKeys: o.PublicKeys, Require: malformed})
		wantError(t, err, verify.ErrUsage, "")
	}
}
