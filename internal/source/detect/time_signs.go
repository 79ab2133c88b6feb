package detect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

const (
	hour = 3600
	day  = 24 * hour
	year = 366 * day
)

// timeTally sums up the times of the accepted records, in Unix seconds.
type timeTally struct {
	count, changes, leaps int64 // A leap is a step of over a year.
	last                  int64
	earliest, latest      repeated
	sameClock             bool // all have one time of day
}

func (t *timeTally) add(at, line int64) {
	if t.count++; t.count == 1 {
		t.earliest, t.latest, t.last, t.sameClock = repeated{float64(at), 0, line}, repeated{float64(at), 0, line}, at, true
	}
	if step := at - t.last; step != 0 {
		t.changes++
		t.sameClock = t.sameClock && step%day == 0
		if max(step, -step) > year {
			t.leaps++
		}
	}
	if float64(at) < t.earliest.value {
		t.earliest = repeated{float64(at), 0, line}
	} else if float64(at) > t.latest.value {
		t.latest = repeated{float64(at), 0, line}
	}
	t.last = at
}

// rival is another field that holds times. A lead is how much later it is than the chosen time.
type rival struct {
	*Field
	parser              *timeformat.Parser
	compared, apart     int64 // Apart are those with a lead of over an hour either way.
	changes, last       int64
	leastLead, mostLead int64
	example             string
	exact               bool // whether it needs no zone, as a Unix time does not
}

func (t *Trial) newRival(l *leaf) *rival {
	const maxRivals = 16
	shape := timeformat.ShapeOf(l.text)
	if len(t.rivals) == maxRivals || shape != timeformat.DateTime && (shape != timeformat.Number || !l.field.hasWord(timeWords)) {
		return nil
	}
	var evidence timeformat.Evidence
	evidence.Add(l.text, 0)
	format, err := evidence.Decide(timeformat.Hints{})
	if shape == timeformat.DateTime && t.TimeFormat.OrdersDates() || err != nil {
		format = t.TimeFormat
	}
	zone, inUTC := t.zone, l.field.hasWord(utcWords)
	if inUTC {
		zone = time.UTC
	}
	return &rival{Field: l.field, parser: timeformat.NewParser(format, zone), exact: inUTC || !evidence.Zoneless(format)}
}

func (t *Trial) compareRivals(chosen record.Instant, line int64) {
	for i := range t.leaves {
		l := &t.leaves[i]
		r := l.field.rival
		if r == nil {
			continue
		}
		at, reason := r.parser.Parse(l.text)
		if reason != "" {
			continue
		}
		lead := at.Sec - chosen.Sec
		if r.compared++; r.compared == 1 {
			r.leastLead, r.mostLead = lead, lead
		} else if at.Sec != r.last {
			r.changes++
		}
		r.leastLead, r.mostLead, r.last = min(r.leastLead, lead), max(r.mostLead, lead), at.Sec
		if max(lead, -lead) > hour {
			if r.apart++; r.apart == 1 {
				r.example = fmt.Sprintf("%s against %s%s", canon.AppendTime(nil, chosen), canon.AppendTime(nil, at), doubt.OnLine(line))
			}
		}
	}
}

// disagrees reports whether r tells another time than chosen, for no reason that is usual.
func (t *Trial) disagrees(r *rival, chosen *Field) bool {
	switch {
	case r.apart == 0 || r.apart*2 < r.compared:
		return false
	case r.changes*t.times.count*2 < t.times.changes*(r.compared-1):
		return false // It is a date of the station or of the day, such as that of sunrise.
	case r.mostLead-r.leastLead <= hour && max(r.mostLead, -r.leastLead) <= day+2*hour:
		return false // It is the same time in another zone, or the other end of an interval.
	}
	handledLater := r.hasWord(handlingWords) && r.leastLead >= -hour && len(r.Path) >= len(chosen.Path)
	return !handledLater && !r.hasWord(eventWords)
}

func (t *Trial) timeIsSettled() bool {
	return t.Fixed || t.Given.TimeField != "" || t.Profile.TimeFrom == profile.FromTimestamp
}

func (t *Trial) rivalTime() []doubt.Doubt {
	chosen := t.Named(t.Profile.TimeField)
	if t.timeIsSettled() || chosen == nil {
		return nil
	}
	rivals := slices.Clone(t.rivals)
	slices.SortStableFunc(rivals, func(a, b *rival) int { return len(a.Path) - len(b.Path) })
	var evidence string
	var ways []doubt.Way
	for _, r := range rivals {
		var why string
		switch lacking := t.rejects[record.NoTime]; {
		case t.disagrees(r, chosen):
			why = fmt.Sprintf("%q disagrees with it in %d of %s: %s", r.Name, r.apart, text.Count(r.compared, "record"), r.example)
		case lacking != nil && r.present() > chosen.present():
			why = fmt.Sprintf("it is missing from %s%s, and %q from fewer", text.Count(lacking.count, "record"), doubt.OnLine(lacking.line), r.Name)
		case len(chosen.Path) > len(r.Path)+1 && r.present() >= chosen.present():
			why = fmt.Sprintf("that lies deep in a part that later records may lack, while each record has %q", r.Name)
		default:
			continue
		}
		if evidence = cmp.Or(evidence, why); len(ways) < maxWays {
			ways = append(ways, timeWays(r.Field)...)
		}
	}
	if ways == nil {
		return nil
	}
	return one(doubt.RivalTime, ways, "the time was taken from %q, but %s", chosen.Name, evidence)
}

// impliedZone finds an exact time that differs from the chosen one as a zone does, if that has none.
func (t *Trial) impliedZone() []doubt.Doubt {
	const quarter, delay = 15 * 60, 2 * 60
	asOffset := func(lead int64) (int64, bool) {
		offset := int64((time.Duration(lead) * time.Second).Round(quarter * time.Second).Seconds())
		return offset, max(lead-offset, offset-lead) <= delay && max(offset, -offset) <= 14*hour
	}
	for _, r := range t.rivals {
		least, leastFits := asOffset(r.leastLead)
		most, mostFits := asOffset(r.mostLead)
		// Summer time adds an hour, and what is under an hour throughout is rather the end of an interval.
		if !t.ZoneAssumed || !r.exact || !leastFits || !mostFits || most != least && most != least+hour || max(most, -least) < hour || r.hasWord(eventWords) {
			continue
		}
		var ways []doubt.Way
		if least == most {
			_, assumed := time.Unix(r.last, 0).In(t.zone).Zone()
			zone := time.Unix(0, 0).In(time.FixedZone("", assumed-int(least))).Format("-07:00")
			ways = append(ways, doubt.Set("read its times at "+zone+" all year", "timezone", zone))
		}
		return one(doubt.UnusedZone, append(ways, timeWays(r.Field)...), "its times were read as %s, but %q differs from them as if they were local times; give their zone with --timezone", t.zone, r.Name)
	}
	return nil
}

func (t *Trial) scatteredTime() []doubt.Doubt {
	s := &t.times
	// A long record has a leap for each station at most, and yearly values keep their time of day.
	years := int64(s.latest.value-s.earliest.value) / year
	if t.timeIsSettled() || s.sameClock || years < 10 || s.leaps*4 < s.changes && (s.leaps == 0 || s.earliest.value < 0 || s.earliest.value > year) {
		return nil
	}
	var ways []doubt.Way
	for _, r := range t.rivals[:min(len(t.rivals), maxWays)] {
		ways = append(ways, timeWays(r.Field)...)
	}
	date := func(r repeated) string {
		return time.Unix(int64(r.value), 0).UTC().Format(time.DateOnly) + doubt.OnLine(r.line)
	}
	return one(doubt.ScatteredTime, ways, "the times in %q scatter from %s to %s, with %s of over a year; it may be a counter, or need --time-format",
		t.Profile.TimeField, date(s.earliest), date(s.latest), text.Count(s.leaps, "leap"))
}
