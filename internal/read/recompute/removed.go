package recompute

import (
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
)

// An expired window keeps its checkpoints, which are recomputed from the source alone. An erased one has nothing to
// compare. A late record starts either afresh, so one window can have several histories, one after another.

// expired reports whether the payloads of h's first revisions are gone.
func (h *history) expired() bool { return len(h.revisions) > 0 && h.revisions[0].payload.Removal != 0 }

// historyOf returns the history that a checkpoint belongs to, or nil if its earlier revisions are erased.
func (c *claims) historyOf(e *format.Entry) *history {
	h := c.history(e.Window.Key)
	switch {
	case e.Window.Revision > 0 && len(h.revisions) == 0 && e.FollowsErasure:
		c.stragglers++
		return nil
	case e.Window.Revision == 0 && h.expired():
		delete(c.windows, h.key)
		c.history(h.key).before = h
	}
	return c.windows[h.key]
}

// at returns the history that the window's record at offset belongs to, or nil if it went with a removal. A record
// that follows the last removed revision may have been a duplicate, which can no longer be told.
func (c *claims) at(h *history, offset int64) *history {
	for h.before != nil && offset < h.revisions[0].offsetStart {
		h = h.before
	}
	if h.erased && (len(h.revisions) == 0 || offset < h.revisions[0].offsetStart) {
		return nil
	}
	if h.expired() && offset > h.revisions[len(h.revisions)-1].offsetEnd {
		return nil
	}
	return h
}

func (c *comparison) reportRemoved() {
	if c.removed > 0 {
		c.report.Add(finding.Newf(finding.NotRecomputed, c.head.Log, "%s of the source cannot be compared, since their windows were removed", text.Count(c.removed, "record")))
	}
	if c.stragglers > 0 {
		c.report.Add(finding.Newf(finding.NotChecked, c.head.Log, "%s cannot be compared, since the revisions before are erased; run that erasure again", text.Count(c.stragglers, "revision")))
	}
}
