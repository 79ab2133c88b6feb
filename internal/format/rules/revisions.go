package rules

import (
	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/format"
)

// revisions remembers the latest revision of each window of a log, in about 100 bytes that hold
// no pointer. It is the only part of a check that grows with the size of a log.
type revisions struct {
	places map[fingerprint.Wide]uint32
	blocks []*[blockSize]revision // Growing by a block copies nothing.
	packs  []string
}

const blockSize = 64

type revision struct {
	offsetStart, offsetEnd, records int64
	payloadOffset, payloadBytes     int64
	payloadFingerprint              uint64
	pack, number, conflicts         uint32
	removal                         uint32 // the place in the register of the expiry that takes it, or 0
}

// earlier locates the payload of the revision before an amendment.
type earlier struct {
	format.Payload  // without its hash
	hashFingerprint uint64
}

// replace makes e its window's latest revision. It returns the revision that was the latest before.
func (c *revisions) replace(e *format.Entry) (before revision, known bool) {
	w := e.Window
	id := fingerprint.WideOf(w.Key)
	place, known := c.places[id]
	if !known {
		if c.places == nil {
			c.places = map[fingerprint.Wide]uint32{}
		}
		if place = uint32(len(c.places)); place%blockSize == 0 {
			c.blocks = append(c.blocks, new([blockSize]revision))
		}
		c.places[id] = place
	}
	if len(c.packs) == 0 || c.packs[len(c.packs)-1] != e.Payload.Path {
		c.packs = append(c.packs, e.Payload.Path)
	}
	slot := &c.blocks[place/blockSize][place%blockSize]
	before, *slot = *slot, revision{
		w.OffsetStart, w.OffsetEnd, w.Records, e.Payload.Offset, e.Payload.Bytes, fingerprint.Of(e.Payload.SHA256),
		uint32(len(c.packs) - 1), uint32(w.Revision), uint32(w.Conflicts), uint32(e.Payload.Removal),
	}
	return before, known
}

func (c *revisions) payloadOf(r revision) *earlier {
	return &earlier{format.Payload{Path: c.packs[r.pack], Offset: r.payloadOffset, Bytes: r.payloadBytes}, r.payloadFingerprint}
}
