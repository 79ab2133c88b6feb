package recompute

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
)

// pruneEvery is how many bytes of records are buffered between two sweeps for duplicates. With
// duplicates removed, the comparison holds no more records than the writer once did.
const pruneEvery = 256 << 20

// history is one window: its revisions, and the source's records since the last one compared.
type history struct {
	key       record.Key
	revisions []claim
	next      int  // the revision that the records belong to, if there is one left
	selected  bool // whether its revisions are recomputed
	failed    bool // it has been reported, and is left alone
	// first and last are the offsets of its records seen so far.
	first, last int64
	buffer      *window.Buffer
	unsettled   *unsettled
	// before is the history that an expiry ended. erased is set if an erasure has ended any.
	before *history
	erased bool
}

// take gives a window one record, and first compares each revision that ended before it.
func (c *comparison) take(h *history, r *record.Record, line []byte, arrived record.Millis) error {
	if !h.selected && r.Offset < c.from {
		return nil
	}
	for !h.failed && h.next < len(h.revisions) && h.revisions[h.next].offsetEnd < r.Offset {
		if err := c.compareRevision(h); err != nil {
			return err
		}
	}
	if h.failed {
		return nil
	}
	if h.next == len(h.revisions) && r.Offset >= c.settled {
		return c.takeUnsettled(h, r, line, arrived)
	}
	c.hold(h, r, line)
	c.result.Records++
	h.last = r.Offset
	if h.first < 0 {
		h.first = r.Offset
	}
	return nil
}

func (c *comparison) release(h *history) {
	if h.buffer != nil {
		h.buffer.Release()
		h.buffer = nil
		delete(c.holding, h)
	}
}

// compareRevision checks the next revision against the records since the one before.
func (c *comparison) compareRevision(h *history) error {
	number, claimed := h.next, &h.revisions[h.next]
	// Without the payload, the next revision needs this one's records from the buffer.
	if h.next++; !h.expired() || h.next == len(h.revisions) {
		defer c.release(h)
	}
	h.buffer = cmp.Or(h.buffer, new(window.Buffer))
	newFrom, before := claimed.offsetStart, (*claim)(nil)
	if number > 0 {
		before = &h.revisions[number-1]
		newFrom = before.offsetEnd + 1
	}
	if h.expired() && c.hidden.count(claimed.offsetStart, claimed.offsetEnd+1) > 0 {
		h.failed = true
		c.release(h)
		return nil
	}
	if c.hidden.count(newFrom, claimed.offsetEnd+1) > 0 {
		return c.comparePart(h, number, before, newFrom)
	}
	var summary window.Summary
	err := c.withPayload(before, func(previous io.Reader) (err error) {
		summary, err = c.rules.With(c.plan.Mappings.At(claimed.offsetEnd).Aggregate).Seal(h.buffer, previous, c.packs.writer(claimed.payload))
		return err
	})
	if err != nil {
		return c.unreadable(h, number, err)
	}
	recomputed := format.Window{
		Key: h.key, End: c.Profile.WindowEnd(h.key.Start), Topic: c.Topic, Partition: c.Partition,
		Revision: int64(number), OffsetStart: h.first, OffsetEnd: h.last, Content: summary.Content,
	}
	if claimed.matches(recomputed.Entry(summary.Payload)) {
		c.result.Revisions++
		return c.packs.recomputed(claimed.payload)
	}
	return c.explain(h, number, &recomputed)
}

// explain says how a revision differs from its recomputation.
func (c *comparison) explain(h *history, number int, recomputed *format.Window) error {
	claimed := &h.revisions[number]
	if err := c.prune(h, claimed); fault.ClassOf(err) == fault.Evidence || h.expired() {
		c.fail(h, number, finding.Invalid, "the source gives another checkpoint, with %s", text.Count(recomputed.Records, "record"))
		return nil
	} else if err != nil {
		return err
	}
	dropped := int64(h.buffer.Len())
	invented := claimed.records - (recomputed.Records - dropped)
	if dropped > 0 {
		c.failDropped(h, number)
	}
	if invented > 0 {
		c.fail(h, number, finding.Invented, "the payload has %s that the source does not have up to offset %d", text.Count(invented, "record"), claimed.offsetEnd)
	}
	if dropped == 0 && invented <= 0 {
		c.fail(h, number, finding.Invalid, "the source gives another checkpoint: its records are at offsets %d to %d, and the entry says %d to %d",
			h.first, h.last, claimed.offsetStart, claimed.offsetEnd)
	}
	return nil
}

// requireHeld checks that the revision with this number has every record in h's buffer. For -1, which
// means no revision, the buffer must be empty.
func (c *comparison) requireHeld(h *history, number int) error {
	var holder *claim
	if number >= 0 {
		holder = &h.revisions[number]
	}
	if err := c.prune(h, holder); err != nil {
		return c.unreadable(h, number, err)
	}
	if h.buffer.Len() > 0 {
		c.failDropped(h, number)
	}
	return nil
}

func (c *comparison) prune(h *history, holder *claim) error {
	if h.buffer.Len() == 0 {
		return nil
	}
	return c.withPayload(holder, func(payload io.Reader) error { return c.rules.Prune(h.buffer, payload) })
}

// sweep drops the duplicates that windows have buffered.
func (c *comparison) sweep() error {
	c.buffered = 0
	for h := range c.holding {
		var err error
		switch {
		case h.next == len(h.revisions):
			err = c.flush(h)
		case h.next > 0:
			err = c.unreadable(h, h.next, c.prune(h, &h.revisions[h.next-1]))
		default:
			err = c.prune(h, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finishWindows compares what is left at the end of the source: revisions whose last record never
// came, and records after a window's last revision.
func (c *comparison) finishWindows() error {
	slices.SortStableFunc(c.histories, func(a, b *history) int { return a.key.Compare(b.key) })
	for _, h := range c.histories {
		for !h.failed && h.next < len(h.revisions) {
			if err := c.compareRevision(h); err != nil {
				return err
			}
		}
		if h.buffer != nil && !h.failed {
			if err := c.flush(h); err != nil {
				return err
			}
		}
		c.release(h)
		c.reportUnsettled(h)
	}
	return nil
}

// withPayload lets use read the claim's payload, or nothing for a nil claim or one that was removed.
func (c *comparison) withPayload(of *claim, use func(io.Reader) error) error {
	if of == nil || of.payload.Removal != 0 {
		return use(nil)
	}
	payload, err := c.packs.open(of.payload)
	if err != nil {
		return err
	}
	defer payload.Close()
	useErr := use(payload)
	_, restErr := io.Copy(io.Discard, payload) // Its hash is checked at the end.
	return cmp.Or(useErr, restErr)
}

// unreadable reports a damaged payload, which ends the comparison of its window. It returns any other
// error.
func (c *comparison) unreadable(h *history, number int, err error) error {
	if fault.ClassOf(err) != fault.Evidence {
		return err
	}
	kind := finding.Altered
	if errors.Is(err, fs.ErrNotExist) {
		kind = finding.Missing
	}
	c.fail(h, number, kind, "it cannot be compared with the source: %v", err)
	return nil
}

func (c *comparison) failDropped(h *history, number int) {
	for _, line := range h.buffer.All() {
		c.fail(h, number, finding.Dropped, "the log lacks %s that the source has at offsets up to %d, such as %.200s",
			text.Count(h.buffer.Len(), "record"), h.last, bytes.TrimSpace(line))
		return
	}
}

func (c *comparison) fail(h *history, number int, kind finding.Kind, detail string, args ...any) {
	h.failed = true
	f := finding.Newf(kind, c.head.Log, detail, args...)
	f.Station, f.WindowStart = h.key.Station, h.key.Start.String()
	if number >= 0 {
		f.Index, f.Revision = new(h.revisions[number].index), new(int64(number))
	}
	c.report.Add(f)
}
