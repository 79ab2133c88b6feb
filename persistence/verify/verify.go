// Package verify checks an archive against the operator's public key and a ledger, as
// `epochseal verify` does. It only reads, and works beside a running pipeline.
package verify

import (
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/persistence"
)

// Every error of this package matches exactly one of these under errors.Is. They are the same
// values in all of epochseal's packages.
var (
	// ErrEvidence means that the archive does not hold. The report says where.
	ErrEvidence = fault.ErrEvidence
	// ErrUsage means that the options are wrong, or select nothing to check.
	ErrUsage = fault.ErrUsage
	// ErrUnfinished means that something could not be read or checked. The rest may hold.
	ErrUnfinished = fault.ErrUnfinished
)

// Options say what to check, and against what. Only PublicKeys is required.
type Options struct {
	// PublicKeys are the keys to trust, each as the text of a signer.pub.
	PublicKeys []string
	// Pipeline defaults to the archive's only one, or else "weather".
	Pipeline string
	// Ledger is a folder, or MultiChain's RPC URL with its credentials. Without a ledger, a log
	// that was cut short, removed or signed twice goes unnoticed.
	Ledger string
	// RequireAnchored makes it a failure that an entry is not covered by a confirmed head, or by an attester
	// of Require. It needs one of the two.
	RequireAnchored bool
	// Require says who must vouch beside the operator. Witnesses that have a URL in its policy are asked for
	// their newest heads, unless NoWitnessQueries is set.
	Require          messages.Requirements
	NoWitnessQueries bool

	// Station, From and To narrow the check to one station's windows, and to those that overlap
	// the time from From up to but excluding To. Each that is zero sets no limit.
	Station  string
	From, To time.Time
}

// Report is the result of checking an archive.
type Report = messages.Report

// Archive checks that no sealed record was changed, dropped or added, and that every aggregate
// is right. The error is nil only if all of that holds. With an error, the report has what was found.
func Archive(ctx context.Context, archive persistence.Archive, o Options) (Report, error) {
	options, err := o.open(ctx, archive)
	if err != nil {
		return finding.Public(nil, err)
	}
	return finding.Public(verify.Run(ctx, options))
}

func (o Options) open(ctx context.Context, archive persistence.Archive) (options verify.Options, err error) {
	keys, err := trust.Parse(o.PublicKeys...)
	if err != nil {
		return options, err
	}
	required, err := attestation.ParsePolicy(o.Require)
	switch {
	case err != nil:
		return options, err
	case archive == nil:
		return options, fault.Usagef("the archive is nil; open one with persistence.OpenArchive")
	case o.RequireAnchored && o.Ledger == "" && !required.NeedsAttesters():
		return options, fault.Usagef("RequireAnchored needs the ledger; set Ledger")
	case !o.To.IsZero() && !o.From.Before(o.To):
		return options, fault.Usagef("From is not before To; To is exclusive")
	}
	w, err := workspace.OpenToRead(ctx, workspace.Options{Store: archive, Ledger: o.Ledger, Pipeline: o.Pipeline})
	if err != nil {
		return options, err
	}
	options = verify.Options{Catalog: w.Catalog, Keys: keys.Public(), Pinned: true, RequireAnchored: o.RequireAnchored, Require: required, Offline: o.NoWitnessQueries}
	options.Filter.Station, options.Filter.From, options.Filter.To = o.Station, bound(o.From), bound(o.To)
	if o.Ledger != "" {
		options.Ledger, err = w.OpenExistingLedger(ctx)
	}
	return options, verify.LedgerUnreadable(err)
}

func bound(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}
