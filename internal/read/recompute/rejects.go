package recompute

import (
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
)

// takeReject adds one of the source's rejects to the entry whose range it is in.
func (c *comparison) takeReject(r record.Reject) error {
	if err := c.compareRejectsBelow(r.Offset); err != nil {
		return err
	}
	switch {
	case len(c.rejects) > 0 && r.Offset >= c.rejects[0].offsetStart:
		// One more than the entry has is enough to show a difference.
		if int64(len(c.rejected)) <= c.rejects[0].records {
			c.rejected = append(c.rejected, r)
		}
	case r.Offset >= c.from && r.Offset < c.settled:
		c.report.Add(finding.Newf(finding.Dropped, c.head.Log, "no entry accounts for the reject (%s) at offset %d", r.Reason, r.Offset))
	default:
		return nil
	}
	if c.result.Records++; r.Reason == record.UnknownSchema {
		c.unknownSchemas++
	}
	return nil
}

// compareRejectsBelow checks the entries of rejects that end below offset.
func (c *comparison) compareRejectsBelow(offset int64) error {
	for len(c.rejects) > 0 && c.rejects[0].offsetEnd < offset {
		claimed, rejected := &c.rejects[0], c.rejected
		c.rejects, c.rejected = c.rejects[1:], nil
		if claimed.offsetStart < c.start || c.hidden.count(claimed.offsetStart, claimed.offsetEnd+1) > 0 {
			continue
		}
		if err := c.compareRejects(claimed, rejected); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) compareRejects(claimed *claim, rejected []record.Reject) error {
	if len(rejected) > 0 {
		if entry, payload := format.SealRejects(rejected); claimed.matches(entry) {
			if _, err := c.packs.writer(claimed.payload).Write(payload); err != nil {
				return err
			}
			return c.packs.recomputed(claimed.payload)
		}
	}
	f := finding.Newf(finding.Invented, c.head.Log, "the entry's %s at offsets %d to %d are not the source's", text.Count(claimed.records, "reject"), claimed.offsetStart, claimed.offsetEnd)
	if int64(len(rejected)) > claimed.records {
		f = finding.Newf(finding.Dropped, c.head.Log, "the source has more rejects at offsets %d to %d than the entry's %d", claimed.offsetStart, claimed.offsetEnd, claimed.records)
	}
	f.Index = new(claimed.index)
	c.report.Add(f)
	return nil
}
