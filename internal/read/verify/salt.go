package verify

import (
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/rules"
)

// saltSecret returns the secret that p names. If the archive has lost it, the error is a Finding.
func saltSecret(ctx context.Context, c archive.Catalog, p *profile.Profile) (*canon.Secret, error) {
	secret, err := c.SaltSecret(ctx, p)
	if damage, lost := errors.AsType[archive.Damage](err); lost {
		return nil, finding.Newf(finding.Altered, format.LogID{}, "the secret %w", damage.Problem).In(damage.Object)
	}
	return secret, err
}

// learnSecret has a log's rules recompute each record's salt, unless there are none or they do already.
func learnSecret(ctx context.Context, c archive.Catalog, log *rules.Log) error {
	if !log.LacksSecret() {
		return nil
	}
	secret, err := saltSecret(ctx, c, &log.Profile.Profile)
	if err != nil {
		return err
	}
	return log.UseSecret(secret)
}

// SupplySecret implements bundle.Outside.
func (x *excerpt) SupplySecret(ctx context.Context, log *rules.Log) error {
	if !x.archiveIsEvidence() {
		return nil
	}
	return x.supplySecret(ctx, log)
}

// supplySecret is learnSecret for a run. It reports a lost secret once, and the run goes on without it.
func (r *run) supplySecret(ctx context.Context, log *rules.Log) error {
	if r.secretLost {
		return nil
	}
	return r.noteLostSecret(learnSecret(ctx, r.Catalog, log))
}

func (r *run) noteLostSecret(err error) error {
	f, lost := errors.AsType[finding.Finding](err)
	if !lost {
		return err
	}
	r.report.Add(f)
	r.secretLost = true
	return nil
}

// checkSalt recomputes the salt of a receipt's record, if the archive is evidence.
func (r *run) checkSalt(ctx context.Context, record string, proven *receipt.Proven) error {
	if !r.archiveIsEvidence() || !proven.Profile.Salted() {
		return nil
	}
	secret, err := saltSecret(ctx, r.Catalog, &proven.Profile)
	if err != nil {
		return r.noteLostSecret(err)
	}
	checker, err := canon.NewCheckerWithSecret(proven.Profile, secret)
	if err != nil {
		return err
	}
	if _, err := checker.Check([]byte(record)); err != nil {
		r.report.Add(finding.Newf(finding.Invalid, proven.Head.Log, "%v", err).At(&proven.Checkpoint))
	}
	return nil
}
