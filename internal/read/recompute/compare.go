package recompute

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/decode"
)

// comparison checks one log against its source. It needs no knowledge of cuts: a revision is right
// exactly if it is the set of its window's records up to its offsetEnd.
type comparison struct {
	*claims
	*run
	secret *canon.Secret
	rules  *window.Rules
	packs  *packs
	plan   *decode.Plan
	// from is the first offset asked for, and start the one that reading goes back to.
	from, start int64
	hidden      spans
	// hiddenOnTrust is set if only a gap entry explains why the source lacks some offsets.
	hiddenOnTrust bool
	removed       int64 // records of the source whose windows were removed
	uncompared    int64 // records that may lie at hidden offsets
	// settled is the offset below which the log must account for every record of the source at hand.
	settled int64
	// open holds each station's windows that were never sealed, and whose boundary has not come.
	open map[string][]*history

	holding        map[*history]bool
	buffered       int64
	rejected       []record.Reject // of the next entry of rejects
	unknownSchemas int64           // messages that are rejects for lack of a schema entry
}

// sourceRange is a part of the log's offsets that one source holds.
type sourceRange struct {
	span
	source  source.Source
	base    int64 // added to the source's offsets
	topicID string
	// exact is set if the source must end where the range does, and the log must account for all of it.
	exact bool
}

// selectWork chooses the entries to recompute: those that reach the offset c.from, and those whose
// pack is lost. It moves c.start back to the first record of any of them.
func (c *comparison) selectWork() {
	c.from = max(c.From, c.FirstOffset)
	c.start = c.from
	wanted := func(one claim) bool { return one.offsetEnd >= c.from || c.packs.lost[one.payload.Path] != nil }
	for _, h := range c.histories {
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
}

func (c *comparison) compare(ctx context.Context, ranges []sourceRange) error {
	decoder, err := canon.NewDecoder(c.Profile, c.secret)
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
	c.reportUncompared()
	c.reportRemoved()
	if c.unknownSchemas > 0 {
		f := finding.Newf(finding.Mapped, c.head.Log, "that the registry had no usable schema for %s is the operator's word; `epochseal cat --rejects` shows them",
			text.Count(c.unknownSchemas, "message"))
		f.Alike = "unknown schemas in " + f.Origin
		c.report.Add(f)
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
	c.settled = c.head.Settled
	if s.exact {
		c.settled = s.end
	}
	var batch record.Batch
	next := s.start
	for next < s.end || s.exact && next == s.end {
		chunk, err := reader.Read(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		if lost, ok := errors.AsType[*source.GapError](err); ok && lost.Oversize {
			return c.passOversize(ctx, s, span{s.base + lost.Need.Offset, s.base + lost.Have.Offset}, decoder)
		}
		if err != nil {
			return err
		}
		for part := range decoder.Batches(c.plan.Converter(), chunk, s.base, &batch) {
			if next, err = part.Next, c.takeBatch(part, s, chunk); err != nil {
				break
			}
		}
		if chunk.Release != nil {
			chunk.Release()
		}
		if err != nil {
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

// passOversize goes on reading s behind a batch that is too large to read.
func (c *comparison) passOversize(ctx context.Context, s sourceRange, batch span, decoder *canon.Decoder) error {
	c.hidden = append(c.hidden, batch)
	if g := c.gapAt(batch.start); g == nil || g.OffsetEnd != batch.end-1 {
		c.report.Add(finding.Newf(finding.NotChecked, c.head.Log, "the source's batch at offsets %d to %d is too large to read, and no gap accounts for it", batch.start, batch.end-1))
	}
	s.start = batch.end
	if s.start >= s.end {
		return nil
	}
	return c.read(ctx, s, decoder)
}

func (c *comparison) takeBatch(batch *record.Batch, s sourceRange, chunk *record.Chunk) error {
	histories := make([]*history, len(batch.Windows))
	for i, key := range batch.Windows {
		histories[i] = c.history(key)
	}
	messages := chunk.Messages
	for rest := batch.Records; len(rest) > 0 && rest[0].Offset < s.end; {
		n := 1
		for n < len(rest) && rest[n].Offset == rest[0].Offset {
			n++
		}
		for s.base+messages[0].Offset < rest[0].Offset {
			messages = messages[1:]
		}
		if err := c.takeMessage(batch, rest[:n], histories, messages[0].Timestamp); err != nil {
			return err
		}
		rest = rest[n:]
	}
	for _, reject := range batch.Rejects {
		if reject.Offset < s.end && !c.excused(reject.Offset, c.rejects) {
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

// takeMessage takes all records of one message before any of them ends a revision or is a boundary, as a writer does.
func (c *comparison) takeMessage(batch *record.Batch, records []record.Record, histories []*history, arrived record.Millis) error {
	taken := records[:0]
	for _, r := range records {
		if h := c.at(histories[r.Window], r.Offset); h == nil {
			c.removed++
		} else if !c.excused(r.Offset, h.revisions) {
			if err := c.take(h, &r, batch.Data[r.Start:r.End], arrived); err != nil {
				return err
			}
			taken = append(taken, r)
		}
	}
	for i := range taken {
		r, h := &taken[i], c.at(histories[taken[i].Window], taken[i].Offset)
		c.passBoundaries(h.key.Station, r)
		if !h.failed && h.next < len(h.revisions) && h.revisions[h.next].offsetEnd == r.Offset {
			if err := c.compareRevision(h); err != nil {
				return err
			}
		}
	}
	return nil
}
