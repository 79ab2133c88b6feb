package verify

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sort"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// digested is what a full run keeps of a segment, to check the log's hints with.
type digested struct {
	end      int64  // the log's size after it
	rows     uint64 // the sum of rowFingerprint
	rejected int64
	gaps     int64
	// erased has the indexes of the entries that no longer show what a hint may have seen in them.
	erased []int64
}

// rowFingerprint covers what a reader takes a table's word for. Readers check in which segment an entry is.
func rowFingerprint(row hint.Row) uint64 {
	if row.Subject == hint.SegmentEnds {
		return 0
	}
	return fingerprint.Of([3]int64{row.Subject, row.Place, row.Index})
}

func digest(s *format.Segment) digested {
	sum, rows := hint.Digest(s)
	d := digested{end: s.Head.Size, rejected: sum.Rejected, gaps: sum.Gaps}
	for _, row := range rows {
		d.rows += rowFingerprint(row)
	}
	for i := range s.Entries {
		if s.Entries[i].Erased() {
			d.erased = append(d.erased, s.Entries[i].Index)
		}
	}
	return d
}

// checkHints compares each table that a reader would take with the log, if a full run has found nothing wrong with that.
// One that is missing, unsigned or about another history misleads nobody.
func (r *run) checkHints(ctx context.Context) error {
	if r.filtered || r.report.Verdict() != finding.Passed {
		return nil
	}
	for _, id := range slices.SortedFunc(maps.Keys(r.logs), format.LogID.Compare) {
		state := r.logs[id]
		ranges := hint.Cover(int64(len(state.digests)))
		if len(ranges) == 0 {
			continue
		}
		keys, unlisted := r.Catalog.WithListedKeys(ctx, r.keys)
		if unlisted != nil {
			keys = r.keys
		}
		for ; len(ranges) > 0 && ctx.Err() == nil; ranges = append(ranges[:len(ranges)-1], ranges[len(ranges)-1].Parts()...) {
			of := ranges[len(ranges)-1]
			if t, unusable := state.log.Hints().SignedBy(keys).Table(ctx, of); unusable == nil {
				r.judgeTable(id, of, t.Signer, compareTable(ctx, t, state.digests[of.First:of.End]))
			}
		}
	}
	return ctx.Err()
}

// judgeTable reports the outcome of compareTable.
func (r *run) judgeTable(log format.LogID, of hint.Range, signer trust.Key, err error) {
	kind := finding.Invalid
	if !r.keys.Has(signer) {
		kind = finding.WrongKey
	}
	switch {
	case errors.Is(err, hint.ErrFalse):
		r.report.Add(finding.Newf(kind, log, "this hint is signed, but is not true of the log, so commands that go by it may miss a window; delete it").In(of.Name(log)))
	case err != nil:
		// Readers still take its other pages.
		r.report.Add(finding.Newf(finding.NotRead, log, "this hint could not be checked: %v; delete it", err).In(of.Name(log)))
	}
}

// compareTable fails with hint.ErrFalse if a table says anything else than the segments that it covers.
func compareTable(ctx context.Context, t *archive.Table, segments []digested) error {
	sums := make([]uint64, len(segments))
	var revisions int64
	for row, err := range t.Between(ctx, hint.Lowest, hint.Highest) {
		if err != nil {
			return err
		}
		i := sort.Search(len(segments), func(i int) bool { return segments[i].end > row.Index })
		if i == len(segments) || row.Index < t.Before.Size {
			return hint.ErrFalse
		}
		if _, erased := slices.BinarySearch(segments[i].erased, row.Index); !erased {
			sums[i] += rowFingerprint(row)
		}
		if row.Subject >= hint.FirstStation {
			revisions++
			if row.Place < int64(t.FirstStart) || row.Place > int64(t.LastStart) {
				return hint.ErrFalse
			}
		}
	}
	rejected, gaps := t.Rejected, t.Gaps
	for i, d := range segments {
		if sums[i] != d.rows {
			return hint.ErrFalse
		}
		rejected, gaps = rejected-d.rejected, gaps-d.gaps
	}
	if revisions != t.Revisions || gaps != 0 || rejected != 0 {
		return hint.ErrFalse
	}
	return nil
}
