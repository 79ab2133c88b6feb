package file

import (
	"bytes"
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

const hourLayout = "2006-01-02T15"

// nights counts how often each series has each time of those nights.
type nights struct {
	counts   map[night]map[time.Time]int
	times    int
	seriesOf func(fieldReader) string
}

type night struct {
	series string
	date   time.Time
}

// add counts a record's time, which is zero outside those nights.
func (n *nights) add(at time.Time, field fieldReader) {
	if at.IsZero() || n.times == maxNightTimes {
		return
	}
	key := night{n.seriesOf(field), at.Truncate(24 * time.Hour)}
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
func (s *sniffer) checkNights() {
	const maxWays = 4
	at := s.nights.repeatedHour()
	if at.IsZero() {
		return
	}
	var ways []doubt.Way
	for _, home := range homesOf(at.Year()) {
		if _, reason := canon.ParseTime([]byte(at.Format("2006-01-02T15:04:05")), home); reason == record.RepeatedTime && len(ways) < maxWays {
			ways = append(ways, zoneWay(home.String()))
		}
	}
	s.doubtf(doubt.UnusedZone, ways, "its times were read as %s, but %s comes twice, in a night in which clocks go back; if they are local times, give their zone with --timezone",
		s.reading.Timezone, at.Format(time.DateTime))
}

// watchNights returns a function to call with each frame of a file whose times Sniff only sampled, and one
// that then returns the doubts. They do nothing if s is nil.
func (s *sniffer) watchNights() (watch func(frame), found func() []doubt.Doubt, _ error) {
	if s == nil {
		return func(frame) {}, func() []doubt.Doubt { return nil }, nil
	}
	zone, _ := profile.LoadZone(s.reading.Timezone) // Sniff has loaded it.
	add, err := s.beginSurvey(zone)
	var plainHour []byte // that of the last time, if it is in no such night, as most are
	watch = func(f frame) {
		if len(plainHour) > 0 && bytes.Contains(f.text, plainHour) {
			return
		}
		add(f)
		if s.times.Night.IsZero() && len(s.joined) >= len(hourLayout) {
			plainHour = append(plainHour[:0], s.joined[:len(hourLayout)]...)
		} else {
			plainHour = plainHour[:0]
		}
	}
	return watch, func() []doubt.Doubt {
		s.doubts = nil
		s.checkNights()
		return s.doubts
	}, err
}
