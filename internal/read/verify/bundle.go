package verify

import (
	"context"
	"errors"
	"io"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/messages"
)

// Bundle checks the bundle in file as Run checks an archive. It ignores the Catalog and Filter
// of o, and trusts the keys in the bundle unless keys are pinned. Progress counts bytes.
func Bundle(ctx context.Context, file io.ReaderAt, size int64, o Options) (*finding.Report, error) {
	reader, err := bundle.Open(file, size)
	if err != nil {
		return nil, err
	}
	o.Catalog.Pipeline = reader.Header.Pipeline
	if !o.Pinned {
		o.Keys = reader.Header.Keys
	}
	r := newRun(o)
	r.total.Store(size)
	return r.report, r.report.Finish(r.checkBundle(ctx, reader))
}

func (r *run) checkBundle(ctx context.Context, reader *bundle.Reader) error {
	if err := r.trustKeys(); err != nil {
		return err
	}
	if err := r.identifyLedger(ctx); err != nil {
		return err
	}
	options := bundle.Options{Keys: r.keys, RequireAnchored: r.RequireAnchored, Progress: r.advance}
	if r.Ledger != nil {
		options.FindAnchor = r.findAnchor
	}
	return reader.Check(ctx, options, r.report)
}

func (r *run) findAnchor(ctx context.Context, head format.SignedHead, claimed *messages.Anchor) (*messages.Anchor, error) {
	found, err := ledger.FindAnchor(ctx, r.Ledger, head, claimed, r.keys)
	switch {
	case errors.Is(err, ledger.ErrForked):
		err = finding.Newf(finding.Forked, head.Log, "%v", err)
	case errors.Is(err, ledger.ErrNoTransaction):
		err = finding.Newf(finding.Missing, head.Log, "%v", err)
	}
	return found, err
}
