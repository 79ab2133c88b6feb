package detect

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// Proposal is a way to read an input, and what is known about how it came to be.
type Proposal struct {
	// Profile's list of fields to aggregate counts only if it is Given or Fixed.
	Profile profile.Profile
	// Given holds the user's flags. What they settle is not put in doubt.
	Given profile.Settings
	// Fixed is set if Profile is that of a pipeline that exists.
	Fixed bool
	// KeepsRejects is set if no flag could make records of the input's rejects.
	KeepsRejects bool

	// The rest is set only for a file that is not read as messages.
	Rewritable             bool     // the flags that rewrite records apply
	FirstColumn            string   // of a table
	TimeParts              []string // the fields from which the time was built
	TimeFormat             timeformat.Format
	Zone                   string    // of the file's times that carry none, if it is not the profile's
	ZoneAssumed            bool      // nothing gives that zone
	Stripped               []string  // the fields whose units were taken off
	StationWith, MissingIn []string  // as the flags of these names have them
	Declared               []float64 // the markers that the notes of the file name
	SpareName              string    // a station for records that have none
}

// Trial tries a proposal on any number of records, and gathers evidence in bounded memory.
type Trial struct {
	Proposal
	*Fields
	// Found has the doubts that the reader of the input found meanwhile.
	Found []doubt.Doubt
	zone  *time.Location

	rejects map[record.Reason]*repeated
	read    int64
	screen  screen
	times   timeTally
	rivals  []*rival
	shared  sharedInstants
	series  []*stationSeries
	// measures counts the fields whose ranges are kept for each series.
	measures int
}

// role is what a field does in a trial.
type role struct {
	assigned, isStation, isTime bool
	rival                       *rival
	measure                     int // from 1, if its range is kept for each series
}

// NewTrial returns a trial that has seen no record.
func NewTrial(p Proposal) *Trial {
	zone, _ := profile.LoadZone(cmp.Or(p.Zone, p.Profile.Timezone)) // Both have been checked.
	t := &Trial{Proposal: p, Fields: newFields(shapeSample), zone: cmp.Or(zone, time.UTC), rejects: map[record.Reason]*repeated{}}
	t.firstColumn, t.screen = p.FirstColumn, screen{head: headRecords, block: blockRecords, weight: 1}
	t.watched = slices.Concat(numbersOf(p.Profile.Missing), p.Declared)
	if len(p.Declared) > 0 {
		t.screen.head = math.MaxUint64 // A declared marker may have the shape of any value.
	}
	return t
}

// Check tries p on a sample of JSON records, which may have the Schema Registry prefix. It returns
// a usage error that wraps a doubt.List, or nil.
func Check(sample [][]byte, p profile.Profile, given profile.Settings) error {
	t := NewTrial(Proposal{Profile: p, Given: given})
	for _, value := range stripRegistryPrefix(sample) {
		if value != nil {
			t.Add(0, value, "")
		}
	}
	return doubt.Stop(append(t.Doubts(), t.Unmatched(t.Resolve(given.Aggregate))...))
}

func (t *Trial) reject(reason record.Reason, line int64) {
	if t.rejects[reason] == nil {
		t.rejects[reason] = &repeated{line: line}
	}
	t.rejects[reason].count++
}

// Add adds a JSON record, or the reason why there is none. line is 0 if it has none.
func (t *Trial) Add(line int64, text []byte, reject record.Reason) {
	weight := t.screen.weight
	t.read, t.scattered = t.read+1, weight == 0
	if reject != "" || !t.add(text, line) {
		t.reject(cmp.Or(reject, record.NotJSON), line)
		return
	}
	var station, when *leaf
	for i := range t.leaves {
		l := &t.leaves[i]
		if len(l.text) == 0 {
			continue
		}
		if !l.field.assigned {
			t.assign(l)
		}
		if l.field.isStation {
			station = l
		} else if l.field.isTime {
			when = l
		}
	}
	// A sample from Kafka lacks its keys and timestamps, so nothing is known about what they give.
	fromKey, fromTimestamp := t.Profile.StationFrom == profile.FromKey && !t.Rewritable, t.Profile.TimeFrom == profile.FromTimestamp && !t.Rewritable
	at, reason := t.parseTime(when)
	switch {
	case station == nil && !fromKey:
		t.reject(record.NoStation, line)
	case fromTimestamp:
	case reason != "":
		t.reject(reason, line)
	case weight == 0:
		t.screen.accepted()
	default:
		t.times.add(at.Sec, line)
		t.compareRivals(at, line)
		if !fromKey {
			t.shared.add(station.text, at, t.leaves, line, weight)
			t.addToSeries(station.text, at.Sec)
		}
	}
}

// assign gives a field its role, by its first value.
func (t *Trial) assign(l *leaf) {
	f := l.field
	f.role = role{assigned: true, isStation: f.Name == t.Profile.StationField, isTime: f.Name == t.Profile.TimeField}
	if f.isStation || f.isTime || !t.keeps(f) {
		return
	}
	if f.rival = t.newRival(l); f.rival != nil {
		t.rivals = append(t.rivals, f.rival)
	} else if !f.metadata && t.measures < maxMeasures && l.isNumber {
		t.measures++
		f.measure = t.measures
	}
}

// keeps reports whether f stays in the records.
func (t *Trial) keeps(f *Field) bool { return !within(t.Profile.Drop, f) }

func (t *Trial) parseTime(l *leaf) (record.Instant, record.Reason) {
	switch {
	case l == nil:
		return record.Instant{}, record.NoTime
	case l.isNumber:
		return canon.ParseEpoch(l.text, t.Profile.EpochUnit)
	}
	return canon.ParseTime(l.text, t.zone)
}

// Aggregated returns the fields that would be aggregated: those that were given or are fixed, or
// else those that hold measurements in the records so far.
func (t *Trial) Aggregated() []string {
	switch p := &t.Profile; {
	case t.Fixed:
		return p.Aggregate
	case t.Given.Aggregate != nil:
		return t.Resolve(t.Given.Aggregate)
	default:
		return t.measured(profile.Settings{StationField: p.StationField, TimeField: p.TimeField, Drop: p.Drop, Missing: p.Missing, Salt: t.Given.Salt})
	}
}

// aggregatedFields returns those of Aggregated that the records have.
func (t *Trial) aggregatedFields() []*Field {
	names := t.Aggregated()
	return t.where(func(f *Field) bool { return slices.Contains(names, f.Name) })
}
