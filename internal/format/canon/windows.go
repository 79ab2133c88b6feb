package canon

import (
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// maxStations limits the interned stations that a Decoder keeps from one batch to the next.
const maxStations = 1 << 15

// windowIndex numbers the windows of a batch, and interns the names of their stations.
type windowIndex struct {
	stations map[string]*station
	last     *station
	batch    uint64
	// numbers holds the windows of stations whose records have gone back in time. For other
	// stations only the latest window can match, and station.number finds it without a map lookup.
	numbers map[stationWindow]int32
	earlier []int32 // for each window, the previous window of its station, or -1
}

type stationWindow struct {
	station *station
	start   record.Millis
}

// station is an interned station name, and its state in the current batch.
type station struct {
	name   string
	next   *station // the station that followed this one last time; stations often report in turn
	batch  uint64
	start  record.Millis // of the window of its last record
	number int32         // of that window
	mapped bool          // whether its windows are in numbers
}

func newWindowIndex() windowIndex {
	return windowIndex{stations: map[string]*station{}, last: &station{}, numbers: map[stationWindow]int32{}}
}

func (x *windowIndex) reset() {
	if len(x.stations) > maxStations {
		clear(x.stations)
		x.last = &station{}
	}
	clear(x.numbers)
	x.earlier = x.earlier[:0]
	x.batch++
}

// place returns the index of a record's window in batch.Windows, adding it if it is new.
func (x *windowIndex) place(batch *record.Batch, name []byte, t record.Millis, p *profile.Profile) int32 {
	s := x.intern(name)
	switch {
	case s.batch != x.batch:
		s.batch, s.number, s.mapped = x.batch, -1, false
	case t >= s.start && t < p.WindowEnd(s.start):
		return s.number
	case t < s.start && !s.mapped:
		for n := s.number; n >= 0; n = x.earlier[n] {
			x.numbers[stationWindow{s, batch.Windows[n].Start}] = n
		}
		s.mapped = true
	}
	s.start = p.WindowStart(t)
	number := int32(len(batch.Windows))
	if s.mapped {
		if known, ok := x.numbers[stationWindow{s, s.start}]; ok {
			s.number = known
			return known
		}
		x.numbers[stationWindow{s, s.start}] = number
	}
	batch.Windows = append(batch.Windows, record.Key{Station: s.name, Start: s.start})
	x.earlier = append(x.earlier, s.number)
	s.number = number
	return number
}

func (x *windowIndex) intern(name []byte) *station {
	s := x.last.next
	if s == nil || s.name != string(name) {
		if s = x.stations[string(name)]; s == nil {
			s = &station{name: string(name)}
			x.stations[s.name] = s
		}
		x.last.next = s
	}
	x.last = s
	return s
}
