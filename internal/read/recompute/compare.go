package recompute

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/source"
)

// comparison checks one log against its source. It needs no knowledge of cuts: a revision is right
// exactly if it is the set of its window's records up to its offsetEnd.
type comparison struct {
	*claims
	*run
	rules *window.Rules
	packs *packs
	// from is the first offset asked for, and start the one that reading goes back to.
	from, start int64
	hidden      spans

	holding  map[*history]bool
	buffered int64
	rejected []record.Reject // of the next entry of rejects
}

// sourceRange is a part of the log's offsets that one source holds.
type sourceRange struct {
	span
	source  source.Source
	base    int64 // added to the source's offsets
	topicID string
	// exact is set if the source must end where the range does.
	exact bool
}

// selectWork chooses the entries to recompute: those that reach the offset c.from, and those whose
// pack is lost. It moves c.start back to the first record of any of them.
func (c *comparison) selectWork() {
	c.from = max(c.From, c.FirstOffset)
	c.start = c.from
	wanted := func(one claim) bool { return one.offsetEnd >= c.from || c.packs.lost[one.payload.Path] != nil }
	for _, h := range c.windows {
		if h.selected = slices.ContainsFunc(h.revisions, wanted); h.selected {
			c.start = min(c.start, h.revisions[0].offsetStart)
		} else {
			h.next = len(h.revisions)
		}
	}
	if first := slices.IndexFunc(c.rejects, wanted); first >= 0 {
		c.start = min(c.start, c.rejects[first].offsetStart)
	}
	c.start = max(c.start, c.FirstOffset)
	for _, gap := range c.gaps {
		c.hidden = append(c.hidden, span{gap.OffsetStart, gap.OffsetEnd + 1})
	}
}

func (c *comparison) compare(ctx context.Context, ranges []sourceRange) error {
	decoder, err := canon.NewDecoder(c.Profile)
	if err != nil {
		return err
	}
	for _, s := range ranges {
		if s.start = max(s.start, c.start); s.start < s.end || s.exact && s.start == s.end {
			if err := c.read(ctx, s, decoder); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(c.compareRejectsBelow(math.MaxInt64), c.finishWindows()); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.packs.lost)) {
		if pack := c.packs.lost[name]; pack.filled < pack.size {
			c.report.Add(finding.Newf(finding.Missing, c.head.Log, "%s is lost, and the source does not give all of it; restore it from a backup", name))
		} else if c.packs.restore == nil {
			c.report.Add(finding.Newf(finding.Missing, c.head.Log, "%s is lost; --rebuild restores it", name))
		}
	}
	return nil
}

func (c *comparison) read(ctx context.Context, s sourceRange, decoder *canon.Decoder) error {
	reader, err := s.source.Open(ctx, source.Position{Offset: s.start - s.base, TopicID: s.topicID})
	if err != nil {
		return err
	}
	defer reader.Close()
	var batch record.Batch
	next := s.start
	for next < s.end || s.exact && next == s.end {
		chunk, err := reader.Read(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		decoder.Decode(chunk, s.base, &batch)
		next = batch.Next
		if chunk.Release != nil {
			chunk.Release()
		}
		if err := c.takeBatch(&batch, s.end); err != nil {
			return err
		}
		if c.Progress != nil {
			c.Progress(next-c.start, c.end-c.start)
		}
	}
	if s.exact && next > s.end {
		c.report.Add(finding.Newf(finding.Dropped, c.head.Log, "the file imported at offset %d has more than the %d records that the log took from it", s.base, s.end-s.base))
	}
	return nil
}

func (c *comparison) takeBatch(batch *record.Batch, end int64) error {
	histories := make([]*history, len(batch.Windows))
	for i, key := range batch.Windows {
		histories[i] = c.history(key)
	}
	visible := func(offset int64) bool { return offset < end && !c.hidden.overlap(offset, offset+1) }
	for i := range batch.Records {
		if r := &batch.Records[i]; visible(r.Offset) {
			if err := c.take(histories[r.Window], batch, r); err != nil {
				return err
			}
		}
	}
	for _, reject := range batch.Rejects {
		if visible(reject.Offset) {
			if err := c.takeReject(reject); err != nil {
				return err
			}
		}
	}
	if c.buffered > pruneEvery {
		return c.sweep()
	}
	return nil
}
