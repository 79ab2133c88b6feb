package verify

import (
	"context"

	"github.com/epochseal/epochseal/internal/format"
)

// findMapping looks through the segments that the filter skipped, oldest first, for as long as the window, which
// is in s, has more records than the mappings so far allow. It reads none of them twice.
func (w *walker) findMapping(ctx context.Context, s *format.Segment, window *format.Window) error {
	for ; w.searched < len(w.skipped) && !w.rules.Allows(window); w.searched++ {
		if err := w.checkSkippedMappings(ctx, w.skipped[w.searched].segment, s); err != nil {
			if err = w.report.AddError(w.id, w.log.ExplainLoss(err)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkSkippedMappings checks the mapping entries of a skipped segment. They count only if the signed head of
// the later segment covers them.
func (w *walker) checkSkippedMappings(ctx context.Context, number int64, later *format.Segment) error {
	s, err := w.log.Segment(ctx, number)
	if err != nil {
		return err
	}
	var mappings []*format.Entry
	for i := range s.Entries {
		if s.Entries[i].Mapping != nil {
			mappings = append(mappings, &s.Entries[i])
		}
	}
	if len(mappings) == 0 {
		return nil
	}
	before := format.Tree{Size: later.First, Frontier: later.Frontier}
	covered := later.Follows(s.Tree)
	if s.Tree.Size < before.Size {
		if covered, err = extends(ctx, w.log, later.Number, headOf(s.Tree), headOf(before), s.Tree, before); err != nil {
			return err
		}
	}
	if !covered {
		w.report.Add(discontinuity(w.id, later.Number))
		w.forked = true
		return nil
	}
	for _, e := range mappings {
		w.pipeline.Check(w.rules, e)
	}
	return nil
}
