package verify

import (
	"hash/maphash"

	"github.com/epochseal/epochseal/internal/format"
)

// chain remembers the latest revision of each window of a log, in about 100 bytes that hold
// no pointer. This is the only part of a run that grows with the size of a log.
type chain struct {
	places map[windowPrint]uint32
	blocks []*[chainBlock]revision // in blocks, so that growing copies nothing
	packs  []string
	// holed is set once entries were lost, after which revisions need not be consecutive.
	holed bool
}

const chainBlock = 64

// windowPrint has 96 bits, so that even a billion windows all differ.
type windowPrint [3]uint32

type revision struct {
	offsetStart, offsetEnd, records int64
	payloadOffset, payloadBytes     int64
	payloadPrint                    uint64
	pack, number, conflicts         uint32
}

// earlier locates the payload of the revision before an amendment.
type earlier struct {
	format.Payload        // without its hash
	print          uint64 // of its hash
}

// replace makes e its window's latest revision, and returns the one that was.
func (c *chain) replace(e *format.Entry) (before revision, known bool) {
	w := e.Window
	low := printOf(w.Key)
	id := windowPrint{uint32(low), uint32(low >> 32), uint32(maphash.Comparable(secondSeed, w.Key))}
	place, known := c.places[id]
	if !known {
		if c.places == nil {
			c.places = map[windowPrint]uint32{}
		}
		if place = uint32(len(c.places)); place%chainBlock == 0 {
			c.blocks = append(c.blocks, new([chainBlock]revision))
		}
		c.places[id] = place
	}
	if len(c.packs) == 0 || c.packs[len(c.packs)-1] != e.Payload.Path {
		c.packs = append(c.packs, e.Payload.Path)
	}
	slot := &c.blocks[place/chainBlock][place%chainBlock]
	before, *slot = *slot, revision{
		w.OffsetStart, w.OffsetEnd, w.Records, e.Payload.Offset, e.Payload.Bytes, printOf(e.Payload.SHA256),
		uint32(len(c.packs) - 1), uint32(w.Revision), uint32(w.Conflicts),
	}
	return before, known
}

func (c *chain) payloadOf(r revision) *earlier {
	return &earlier{format.Payload{Path: c.packs[r.pack], Offset: r.payloadOffset, Bytes: r.payloadBytes}, r.payloadPrint}
}
