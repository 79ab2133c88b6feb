package verify

import (
	"context"
	"io"

	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Bundle checks the bundle in file as Run checks an archive. It ignores the Filter of o,
// and trusts the keys in the bundle unless keys are pinned. Progress counts bytes.
func Bundle(ctx context.Context, file io.ReaderAt, size int64, o Options) (*finding.Report, error) {
	reader, err := bundle.Open(file, size)
	if err != nil {
		return nil, err
	}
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
	if err := r.readChain(ctx, reader.Header.Pipeline); err != nil {
		return err
	}
	if err := r.startProof(ctx, reader.Header.Pipeline); err != nil {
		return err
	}
	outside := &excerpt{run: r, itemKey: func(key record.Key) string { return ledger.StationKey(r.Catalog.Pipeline, key.Station) }}
	if _, err := reader.Check(ctx, bundle.Options{Keys: r.keys, RequireAnchored: r.pipeline.RequireAnchored, Outside: outside, Progress: r.advance}, r.report); err != nil {
		return err
	}
	if summary := r.report.Summary(); summary.Anchored > 0 {
		r.noteAnchored(outside.anchoredAt, summary.Anchored == summary.Revisions)
	}
	return outside.finish(ctx)
}
