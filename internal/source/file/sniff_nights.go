package file

import (
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// maxNightTimes bounds the times that are remembered from the nights in which clocks go back.
const maxNightTimes = 100_000

// nights counts how often each series has each time of those nights.
type nights struct {
	counts map[night]map[time.Time]int
	times  int
}

type night struct {
	series string
	date   time.Time
}

// addNight counts the time that was added last.
func (s *sniffer) addNight(field fieldReader) {
	at, n := s.times.Night, &s.nights
	if at.IsZero() || len(s.joined) == 0 || n.times == maxNightTimes {
		return
	}
	key := night{date: at.Truncate(24 * time.Hour)}
	for _, name := range []string{s.reading.StationField, s.reading.QuantityField} {
		if path, err := profile.ParsePath(name); err == nil {
			text := field(path)
			key.series += string(text[:min(len(text), record.MaxStationBytes)]) + "\x00"
		}
	}
	if n.counts[key] == nil {
		n.counts[key] = map[time.Time]int{}
	}
	n.counts[key][at]++
	n.times++
}

// repeatedHour returns the earliest time that a series has twice, in a night in which it repeats no more
// than one hour and has other times only once. The result is zero if there is none.
func (n *nights) repeatedHour() (earliest time.Time) {
	for _, counts := range n.counts {
		twice := slices.DeleteFunc(slices.SortedFunc(maps.Keys(counts), time.Time.Compare), func(at time.Time) bool { return counts[at] != 2 })
		if len(twice) > 0 && twice[len(twice)-1].Sub(twice[0]) <= time.Hour && slices.Contains(slices.Collect(maps.Values(counts)), 1) &&
			(earliest.IsZero() || twice[0].Before(earliest)) {
			earliest = twice[0]
		}
	}
	return earliest
}

// checkNights doubts times that were read at a fixed offset, though they repeat an hour as local clocks do.
func (s *sniffer) checkNights(zone *time.Location) {
	const maxWays = 4
	at := s.nights.repeatedHour()
	if at.IsZero() {
		return
	}
	var ways []doubt.Way
	for _, home := range homesOf(at.Year()) {
		if _, reason := canon.ParseTime([]byte(at.Format("2006-01-02T15:04:05")), home); reason == record.RepeatedTime && len(ways) < maxWays {
			ways = append(ways, doubt.Set("read its times as clocks show them in "+home.String(), "timezone", home.String()))
		}
	}
	s.doubtf(doubt.UnusedZone, ways, "its times were read as %s, but %s comes twice, in a night in which clocks go back; if they are local times, give their zone with --timezone",
		zone, at.Format(time.DateTime))
}
