package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// checkPredecessor compares a successor's start with the pipeline that it continues, as far as the archive has that.
func (r *run) checkPredecessor(ctx context.Context) error {
	continues := r.register.Start().Continues
	if continues == nil {
		return nil
	}
	old := archive.Catalog{Archive: r.Catalog.Archive, Pipeline: continues.Pipeline}
	var ends []string
	for _, ended := range r.register.Chain[0].Logs {
		end := fmt.Sprintf("%s at %s", ended.ID(), text.Count(ended.Size, "entry"))
		switch header, err := old.Log(ended.ID()).Header(ctx, ended.Segments-1); {
		case errors.Is(err, fs.ErrNotExist) || fault.Permanent(err):
			end += " (which this archive lacks)"
		case err != nil:
			return err
		case header.Head.Head != ended.Head():
			r.report.Add(finding.Newf(finding.Forked, ended.ID(), "pipeline %s has another head of size %d than the one from which this pipeline continues it", old.Pipeline, ended.Size))
		}
		ends = append(ends, end)
	}
	r.report.Add(finding.Newf(finding.Predecessor, format.LogID{}, "this pipeline continues %s, which has the earlier records; the operator's reason: %s; its logs stood so: %s",
		old.Pipeline, text.Safe(continues.Reason), cmp.Or(strings.Join(ends, ", "), "there were none")))

	// An honest successor that began before the old pipeline's handover can follow it to the new key. A thief's cannot.
	chain := NewRegister(old, r.register.Keys.Unretired())
	if err := chain.Read(ctx); err != nil {
		return err
	}
	first, _ := trust.ParseKey(r.register.Start().Key) // The entry was checked when it was read.
	if later := chain.After(first); later != nil && !slices.ContainsFunc(later, r.register.Names) {
		r.report.Add(finding.Newf(finding.WrongKey, format.LogID{}, "it was started with a key that pipeline %s has retired, and has not been handed over to a later key of that pipeline", old.Pipeline))
	}
	return nil
}
