package listing

import (
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Contents is what the logs hold beside windows, each in the order in which it was read. The slices only grow while
// Removals stays the same, and the caller must not change them.
type Contents struct {
	Removals *register.Removals
	Commits  []Commit
	Rejected []Rejected
	Gaps     []Gap
}

// Commit is a segment, and the pack that it names, unless it has none or all of its payloads were removed.
type Commit struct {
	Log       format.LogID
	Segment   int64
	Pack      string
	PackBytes int64
}

// Rejected is an entry of rejects.
type Rejected struct {
	Log format.LogID
	format.Entry
}

// Gap is a range of offsets that the operator accepted as lost.
type Gap struct {
	Log         string           `json:"log"`
	OffsetStart int64            `json:"offsetStart"`
	OffsetEnd   int64            `json:"offsetEnd"`
	Reason      format.GapReason `json:"reason"`
}

// Contents returns what has been read so far.
func (x *Index) Contents() Contents {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.contents
}

func (x *Index) addContents(id format.LogID, segment *format.Segment) {
	c := &x.contents
	commit := Commit{Log: id, Segment: segment.Number}
	if slices.ContainsFunc(segment.Entries, func(e format.Entry) bool { return e.Payload.Bytes > 0 && e.Payload.Removal == 0 }) {
		commit.Pack, commit.PackBytes = strings.Clone(segment.Pack), segment.PackBytes()
	}
	c.Commits = append(c.Commits, commit)
	for i := range segment.Entries {
		switch e := &segment.Entries[i]; {
		case e.Rejects != nil:
			c.Rejected = append(c.Rejected, Rejected{id, e.Detach()})
			for reason, n := range e.Rejects.Reasons {
				x.rejects[reason] += n
			}
		case e.Gap != nil:
			c.Gaps = append(c.Gaps, Gap{id.String(), e.Gap.OffsetStart, e.Gap.OffsetEnd, e.Gap.Reason})
		}
	}
}
