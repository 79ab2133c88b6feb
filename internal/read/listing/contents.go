package listing

import (
	"strings"

	"github.com/epochseal/epochseal/internal/format"
)

// Contents is what the logs hold beside windows, each in the order in which it was read. The slices only grow, and
// the caller must not change them.
type Contents struct {
	Commits  []Commit
	Rejected []Rejected
	Gaps     []Gap
}

// Commit is a segment, and the pack that it names, if any.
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
	c.Commits = append(c.Commits, Commit{id, segment.Number, strings.Clone(segment.Pack), segment.PackBytes()})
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
