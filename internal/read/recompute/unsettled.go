package recompute

import (
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
)

// A signer can leave records out and keep `settled` below them, as a writer does for its open windows.
// This file tells the two apart, for the records that lie before the last one that the log has.

// patience is how long a window may be overdue by the clock before that is reported.
const patience = time.Hour

// unsettled is what a window has in the source past the settled offset and its last revision.
type unsettled struct {
	first int64 // the first record's offset
	// due is when a writer without a backlog would have sealed it.
	due time.Time
	// records counts those that the log lacks. Duplicates among them count too.
	records int64
}

// takeUnsettled notes a record of h that the log need not have yet. arrived is its Kafka timestamp.
func (c *comparison) takeUnsettled(h *history, r *record.Record, line []byte, arrived record.Millis) error {
	if h.unsettled == nil {
		// What the buffer holds so far lies below the settled offset.
		if h.buffer != nil {
			if err := c.flush(h); err != nil || h.failed {
				return err
			}
		}
		span := c.Profile.Window() + c.Profile.Grace()
		h.unsettled = &unsettled{first: r.Offset, due: arrived.Add(span).Time()}
		if len(h.revisions) == 0 {
			h.unsettled.due = min(arrived, h.key.Start).Add(span).Time()
			c.open[h.key.Station] = append(c.open[h.key.Station], h)
		}
	}
	if len(h.revisions) == 0 {
		h.unsettled.records++
		return nil
	}
	c.hold(h, r, line)
	return nil
}

// passBoundaries reports the station's windows that had to seal at this record, and never did.
// The log has a later record, and a writer seals in the order of boundaries.
func (c *comparison) passBoundaries(station string, r *record.Record) {
	if len(c.open[station]) == 0 {
		return
	}
	c.open[station] = slices.DeleteFunc(c.open[station], func(h *history) bool {
		passed := h.key.Start.Add(c.Profile.Window()+c.Profile.Grace()) <= r.Time.Millis()
		if passed {
			c.fail(h, -1, finding.Dropped, "the log lacks the window, which begins at offset %d and had to seal at offset %d, though it has records up to offset %d",
				h.unsettled.first, r.Offset, c.end-1)
		}
		return passed
	})
}

// flush empties the buffer of a window that has no revision left to compare.
func (c *comparison) flush(h *history) error {
	defer c.release(h)
	if h.unsettled == nil {
		return c.requireHeld(h, h.next-1)
	}
	err := c.prune(h, &h.revisions[h.next-1])
	h.unsettled.records += int64(h.buffer.Len())
	return c.unreadable(h, h.next-1, err)
}

// reportUnsettled names a window whose records the log has passed over.
func (c *comparison) reportUnsettled(h *history) {
	u := h.unsettled
	if u == nil || u.records == 0 || h.failed {
		return
	}
	lacks := text.Count(u.records, "record")
	if c.began.Sub(u.due) > patience {
		c.fail(h, -1, finding.NotChecked, "the log lacks %s from offset %d on, though it has later ones, and the window is overdue; check again when the pipeline has caught up", lacks, u.first)
	} else {
		c.fail(h, -1, finding.Unsealed, "the log lacks %s from offset %d on; the window may still be open", lacks, u.first)
	}
}

// hold adds a record to the window's buffer.
func (c *comparison) hold(h *history, r *record.Record, line []byte) {
	if h.buffer == nil {
		h.buffer, c.holding[h] = new(window.Buffer), true
	}
	h.buffer.AddLine(r.Time, line)
	c.buffered += int64(len(line))
}
