package recompute

import (
	"context"
	"crypto/sha256"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
)

// claims is what a log says about its source.
type claims struct {
	format.ProfileEntry
	head      format.Head
	topicID   string
	importing bool
	// end is the offset after the last record that the log says anything about.
	end       int64
	windows   map[record.Key]*history // the last history of each
	histories []*history
	rejects   []claim
	imports   []*format.Import
	gaps      []*gap
	decodings []format.Entry
	// packs has those that still hold a payload.
	packs    map[string]packClaim
	removals *register.Removals
	// stragglers counts the revisions that continue an erased one.
	stragglers int64
}

// packClaim is a pack's size, and the places in it of removed payloads.
type packClaim struct {
	size   int64
	blanks []span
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
func readClaims(ctx context.Context, log archive.Log, head *format.Head, removals *register.Removals) (*claims, error) {
	c := &claims{windows: map[record.Key]*history{}, packs: map[string]packClaim{}, removals: removals}
	for segment, err := range log.Segments(ctx, 0) {
		if err == nil {
			err = removals.MarkAll(segment)
		}
		if err != nil {
			return nil, err
		}
		c.head.Log = log.ID
		pack, kept := packClaim{size: segment.PackBytes()}, false
		for i := range segment.Entries {
			c.add(&segment.Entries[i])
			if p := segment.Entries[i].Payload; p.Removal != 0 {
				pack.blanks = append(pack.blanks, span{p.Offset, p.Offset + p.Bytes})
			} else if p.Bytes > 0 {
				kept = true
			}
		}
		if kept {
			c.packs[segment.Pack] = pack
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
		if h, w := c.historyOf(e), e.Window; h != nil {
			h.revisions = append(h.revisions, claimOf(w.OffsetStart, w.OffsetEnd, w.Records))
		}
	case format.KindErased:
		if erased, _ := c.removals.Erased(c.head.Log, e.Index); erased.Import != nil {
			c.imports = append(c.imports, erased.Import.File())
		} else {
			c.end = max(c.end, erased.Window.OffsetEnd+1)
		}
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
		_, h.erased = c.removals.ErasedThrough(c.head.Log, key)
		c.windows[key], c.histories = h, append(c.histories, h)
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
