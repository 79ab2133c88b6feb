package drift

import (
	"bytes"
	"iter"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
)

const (
	// maxStations is how many stations of a log are watched. Any other costs one look-up for each window.
	maxStations = 512
	// A station makes room for another once it has sealed nothing for a day, and for silentWindows.
	silentDay     = 24 * time.Hour
	silentWindows = 3
	// habitWindows is how many windows must have a field that is not in each of a station's readings,
	// before the station counts as having it.
	habitWindows = 3
)

// fields follows which aggregated fields the stations of one log have. It learns the fields from
// the checkpoints, since they may grow over the log's life.
type fields struct {
	numbers  map[string]int // by the field's JSON text
	names    []string
	stations map[string]*station
}

type station struct {
	forgetAt time.Time
	habits   []habit // by the number of the field
}

// habit is how one station has had one field, counted in the station's windows.
type habit struct {
	present uint8 // up to habitWindows
	// absent counts the latest windows without the field. Pause is the most that the field has come back after.
	absent, pause uint8
}

// maxPause keeps a field that began late, or that was once away for long, within reach of a warning.
const maxPause = 100

func (h *habit) add(count, instants int64) {
	if count == 0 {
		h.absent = min(h.absent, math.MaxUint8-1) + 1
		return
	}
	h.pause, h.absent, h.present = min(max(h.pause, h.absent), maxPause), 0, min(h.present+1, habitWindows)
	if count >= instants {
		h.present = habitWindows
	}
}

func (f *fields) add(segment *format.Segment, now time.Time) {
	if f.stations == nil {
		f.numbers, f.stations = map[string]int{}, map[string]*station{}
	}
	maps.DeleteFunc(f.stations, func(_ string, s *station) bool { return now.After(s.forgetAt) })
	for i := range segment.Entries {
		// An amendment tells of the past.
		if w := segment.Entries[i].Window; w != nil && w.Revision == 0 {
			f.addWindow(w, now)
		}
	}
}

func (f *fields) addWindow(w *format.Window, now time.Time) {
	s := f.stations[w.Station]
	if s == nil {
		if len(f.stations) == maxStations {
			return
		}
		s = new(station)
		f.stations[strings.Clone(w.Station)] = s
	}
	s.forgetAt = now.Add(max(silentDay, silentWindows*time.Duration(w.End-w.Start)*time.Millisecond))
	for label, count := range counts(w.Aggregates) {
		number, known := f.numbers[string(label)]
		if !known {
			name, err := jsontext.AppendUnquote(nil, label)
			if err != nil || len(f.names) == profile.MaxFields {
				continue
			}
			number, f.names = len(f.names), append(f.names, string(name))
			f.numbers[string(label)] = number
		}
		if number >= len(s.habits) {
			s.habits = append(s.habits, make([]habit, len(f.names)-len(s.habits))...)
		}
		s.habits[number].add(count, w.Records-w.Conflicts)
	}
}

// counts yields each field's quoted name and count, from the canonical text of a checkpoint's
// aggregates. A name cannot hold the marker, whose quotes would be escaped, and no value holds a brace.
func counts(aggregates []byte) iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		for rest := aggregates; len(rest) > 0; {
			label, after, found := bytes.Cut(rest[1:], []byte(`:{"count":`))
			var count int64
			for i := 0; i < len(after) && after[i]-'0' <= 9; i++ {
				count = count*10 + int64(after[i]-'0')
			}
			if !found || !yield(label, count) {
				return
			}
			_, rest, _ = bytes.Cut(after, []byte("}"))
		}
	}
}

// stationCount counts the stations that have had a field, and those of them that now lack it.
type stationCount struct{ had, lack int64 }

// missing leaves out the odd broken sensor, which a large fleet always has.
func (c stationCount) missing() bool { return c.lack > 0 && 2*c.lack >= c.had }

func (f *fields) findings() map[string]stationCount {
	byNumber := make([]stationCount, len(f.names))
	for _, s := range f.stations {
		for number, h := range s.habits {
			if h.present == habitWindows {
				byNumber[number].had++
				if h.absent > 2*h.pause {
					byNumber[number].lack++
				}
			}
		}
	}
	byName := make(map[string]stationCount, len(f.names))
	for number, name := range f.names {
		byName[name] = byNumber[number]
	}
	return byName
}
