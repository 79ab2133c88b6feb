package drift

import "github.com/epochseal/epochseal/internal/format"

const (
	// usualOffsets is about how far back the usual share looks.
	usualOffsets = 100_000
	// calmOffsets is how many offsets at the usual share end a rise.
	calmOffsets = 200
	// A rise is a jump once it has this many rejects: fewRejects in a topic that has had none, and
	// otherwise manyRejects for each partition, which chance does not bring together.
	fewRejects  = 3
	manyRejects = 20
)

// stretch counts the rejects in a run of offsets.
type stretch struct{ rejected, offsets int64 }

func (s *stretch) add(other stretch) {
	s.rejected, s.offsets = s.rejected+other.rejected, s.offsets+other.offsets
}

// exceeds reports whether s has twice the usual share and five points more, or only rejects. A short
// past says little, so its share is drawn towards one half.
func (s stretch) exceeds(usual stretch) bool {
	limit := min(1, 2*float64(usual.rejected+2)/float64(usual.offsets+4)+0.05)
	return s.rejected > 0 && float64(s.rejected) >= limit*float64(s.offsets)
}

// rejects follows the share of rejects in one log. It counts offsets rather than sealed records,
// since a reject is committed within --idle, and a record only when its window seals.
type rejects struct {
	begun bool
	next  int64 // the rejects below this offset are known
	// rise runs from a reject up to next, for as long as it exceeds usual. Its latest part is tail.
	usual, rise, tail stretch
}

func (r *rejects) add(segment *format.Segment) {
	var rejected, first int64
	for i := range segment.Entries {
		switch entry := &segment.Entries[i]; {
		case entry.Profile != nil:
			r.begun, r.next = true, entry.Profile.FirstOffset
		case entry.Gap != nil:
			r.next = max(r.next, entry.Gap.OffsetEnd+1)
		case entry.Rejects != nil:
			if rejected == 0 {
				first = entry.Rejects.OffsetStart
			}
			rejected += entry.Rejects.RecordCount
		}
	}
	// A cut takes all the rejects that were read. Without one, some may wait above the settled offset.
	end := segment.Head.Settled
	if rejected > 0 {
		end = segment.ReadTo
	}
	if !r.begun {
		r.begun, r.next = true, end
		return
	}
	if rejected > 0 {
		r.advance(first, 0)
	}
	r.advance(end, rejected)
}

// advance takes in the offsets up to end, which have this many rejects.
func (r *rejects) advance(end, rejected int64) {
	s := stretch{rejected, max(end-r.next, rejected)}
	r.next = max(r.next, end)
	r.rise.add(s)
	r.tail.add(s)
	long := r.tail.offsets >= calmOffsets
	if r.rise.exceeds(r.usual) && (!long || r.tail.exceeds(r.usual)) {
		if long {
			r.tail = stretch{}
		}
		return
	}
	// A jump that has ended must not become the usual share.
	if r.rise.rejected-s.rejected >= manyRejects {
		r.rise = s
	}
	r.usual.add(r.rise)
	r.rise, r.tail = stretch{}, stretch{}
	for r.usual.offsets > usualOffsets {
		r.usual = stretch{r.usual.rejected / 2, r.usual.offsets / 2}
	}
}

// rejectFindings sum up logs, of which rising have a rise.
type rejectFindings struct {
	usual, rise stretch
	rising      int64
}

func (r *rejects) findings() rejectFindings {
	return rejectFindings{r.usual, r.rise, min(1, r.rise.rejected)}
}

func (f *rejectFindings) add(other rejectFindings) {
	f.usual.add(other.usual)
	f.rise.add(other.rise)
	f.rising += other.rising
}

func (f *rejectFindings) jumped() bool {
	enough := manyRejects * f.rising
	if f.usual.rejected == 0 {
		enough = fewRejects
	}
	return f.rise.rejected >= enough && f.rise.exceeds(f.usual)
}
