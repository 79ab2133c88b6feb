package recompute

import (
	"context"
	"crypto/sha256"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// claims is what a log says about its source.
type claims struct {
	format.ProfileEntry
	head      format.Head
	topicID   string
	importing bool
	// end is the offset after the last record that the log says anything about.
	end       int64
	windows   map[record.Key]*history
	rejects   []claim
	imports   []*format.Import
	gaps      []*gap
	decodings []format.Entry
	packSizes map[string]int64
}

// claim is a compact form of an entry that commits to a payload.
type claim struct {
	index                  int64
	hash                   format.Hash
	offsetStart, offsetEnd int64
	records                int64
	payload                format.Payload
}

func (c *claim) matches(entry format.Entry) bool { return c.hash == sha256.Sum256(entry.Raw) }

// readClaims reads the log's segments: all of them, or if head is set, those up to it.
func readClaims(ctx context.Context, log archive.Log, head *format.Head) (*claims, error) {
	c := &claims{windows: map[record.Key]*history{}, packSizes: map[string]int64{}}
	for segment, err := range log.Segments(ctx, 0) {
		if err != nil {
			return nil, err
		}
		for i := range segment.Entries {
			c.add(&segment.Entries[i])
		}
		if segment.Pack != "" {
			c.packSizes[segment.Pack] = segment.PackBytes()
		}
		c.head, c.topicID, c.importing = segment.Head.Head, segment.TopicID, segment.Importing
		c.end = max(c.end, c.head.Settled)
		if head != nil && c.head == *head {
			break
		}
	}
	switch {
	case head != nil && c.head != *head:
		return nil, fault.Evidencef("log %s changed while it was being checked", log.ID)
	case !profile.KnownVersion(c.Version):
		return nil, fault.Haltf("log %s has no profile entry that this version can read", log.ID)
	}
	return c, nil
}

func (c *claims) add(e *format.Entry) {
	claimOf := func(offsetStart, offsetEnd, records int64) claim {
		c.end = max(c.end, offsetEnd+1)
		return claim{e.Index, sha256.Sum256(e.Raw), offsetStart, offsetEnd, records, e.Payload}
	}
	switch e.Kind {
	case format.KindProfile:
		c.ProfileEntry = *e.Profile
	case format.KindWindow:
		w := e.Window
		h := c.history(w.Key)
		h.revisions = append(h.revisions, claimOf(w.OffsetStart, w.OffsetEnd, w.Records))
	case format.KindRejects:
		c.rejects = append(c.rejects, claimOf(e.Rejects.OffsetStart, e.Rejects.OffsetEnd, e.Rejects.RecordCount))
	case format.KindImport:
		c.imports = append(c.imports, e.Import)
	case format.KindMapping, format.KindSchema:
		c.decodings = append(c.decodings, e.Detach())
	case format.KindGap:
		c.gaps = append(c.gaps, &gap{Gap: e.Gap, index: e.Index})
	}
}

func (c *claims) history(key record.Key) *history {
	h := c.windows[key]
	if h == nil {
		h = &history{key: key, first: -1, last: -1}
		c.windows[key] = h
	}
	return h
}

// span is the offsets from start up to but excluding end.
type span struct{ start, end int64 }

// spans are offsets that cannot be compared, because the source cannot give them. They do not overlap.
type spans []span

// count returns how many of the offsets from start up to but excluding end are in s.
func (s spans) count(start, end int64) (n int64) {
	for _, one := range s {
		n += max(0, min(one.end, end)-max(one.start, start))
	}
	return n
}
