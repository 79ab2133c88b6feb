package recompute

import (
	"io"
	"slices"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
)

// A gap is the signer's own word, so it hides nothing that the source still has. Only the source
// decides which offsets cannot be compared, and those have room for one message each.

// gap is a gap entry at its place in the log.
type gap struct {
	*format.Gap
	index int64
	// abandons is set if the gap ends an import, whose file still has its offsets.
	abandons bool
	refuted  bool
}

// gapAt returns the gap that has the offset, or nil.
func (c *comparison) gapAt(offset int64) *gap {
	if i := slices.IndexFunc(c.gaps, func(g *gap) bool { return g.OffsetStart <= offset && offset <= g.OffsetEnd }); i >= 0 {
		return c.gaps[i]
	}
	return nil
}

// excused reports whether a gap accounts for the source's record at offset. entries are those that
// could hold the record. One that came before the gap must still have it.
func (c *comparison) excused(offset int64, entries []claim) bool {
	g := c.gapAt(offset)
	if g == nil {
		return false
	}
	if !g.abandons && !g.refuted {
		g.refuted = true
		f := finding.Newf(finding.Dropped, c.head.Log, "offsets %d to %d are said to be lost (%.40s), but the source has a record at offset %d", g.OffsetStart, g.OffsetEnd, g.Reason, offset)
		f.Index = new(g.index)
		c.report.Add(f)
	}
	return !slices.ContainsFunc(entries, func(e claim) bool { return e.index < g.index && e.offsetStart <= offset && offset <= e.offsetEnd })
}

// comparePart checks a revision of which some offsets, from newFrom on, are hidden. It must have the
// records that the source still has, and no more others than there are hidden offsets.
func (c *comparison) comparePart(h *history, number int, before *claim, newFrom int64) error {
	claimed := &h.revisions[number]
	h.first = claimed.offsetStart
	if err := c.checkSalts(claimed); err != nil {
		return c.unreadable(h, number, err)
	}
	if err := c.prune(h, before); err != nil {
		return c.unreadable(h, number, err)
	}
	uncompared := claimed.records - int64(h.buffer.Len())
	if before != nil {
		uncompared -= before.records
	}
	if err := c.requireHeld(h, number); err != nil || h.failed {
		return err
	}
	c.uncompared += uncompared
	if room := c.hidden.count(newFrom, claimed.offsetEnd+1); uncompared > room*c.plan.Mappings.MostRecords(claimed.offsetEnd) {
		c.fail(h, number, finding.Invented, "the payload has %s that the source does not, and only %s of its range cannot be read", text.Count(uncompared, "record"), text.Count(room, "offset"))
	} else if c.hidden.count(claimed.offsetEnd, claimed.offsetEnd+1) == 0 && h.last != claimed.offsetEnd {
		c.fail(h, number, finding.Invented, "its last record is said to be at offset %d, where the source has none of this window", claimed.offsetEnd)
	}
	return nil
}

// checkSalts reads a payload that the source cannot give in full, and whose salts would otherwise go unchecked.
func (c *comparison) checkSalts(of *claim) error {
	if !c.Profile.Salted() {
		return nil
	}
	return c.withPayload(of, func(payload io.Reader) error {
		for _, err := range c.rules.Lines(payload) {
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// reportUncompared accounts for the records that only hidden offsets can explain.
func (c *comparison) reportUncompared() {
	c.result.Uncompared += c.uncompared
	records := text.Count(c.uncompared, "record")
	if room := c.hidden.count(c.FirstOffset, c.end); c.uncompared > room*c.plan.Mappings.MostRecords(c.end-1) {
		c.report.Add(finding.Newf(finding.Invented, c.head.Log, "it has %s that the source does not, and only %s cannot be read", records, text.Count(room, "offset")))
	} else if c.uncompared > 0 && c.hiddenOnTrust {
		c.report.Add(finding.Newf(finding.NotChecked, c.head.Log, "%s cannot be compared, and only the log's own gap or erasure says why", records))
	}
}
