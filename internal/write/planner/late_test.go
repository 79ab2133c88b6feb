package planner_test

import (
	"fmt"
	"testing"

	"github.com/epochseal/epochseal/internal/write/planner"
)

// trickleLate gives the partition a record for another old window in each minute from 1000 up to end, and returns the
// minutes at which the clock cut.
func (p *partition) trickleLate(end int, amending bool) (cuts []int) {
	p.route(900, reading{"timely", 900})
	p.seal(p.Cut(p.Open()))
	for now := 1000; now < end; now++ {
		r := reading{fmt.Sprint("s", now), 0}
		if amending {
			p.latest[r.key()] = planner.Latest{Revisions: 1}
		}
		p.route(now, r)
		if due := p.Due(minutes(now)); len(due.Windows) > 0 {
			cuts = append(cuts, now)
			p.seal(p.Cut(due.Windows))
		}
	}
	return cuts
}

func TestLateWindowsAreCutAtOnceEightTimesAndThenTogether(t *testing.T) {
	for _, amending := range []bool{true, false} {
		cuts := newPartition(0, 0).trickleLate(1070, amending)
		expect(t, fmt.Sprint("cuts, amending: ", amending), fmt.Sprint(cuts), "[1002 1003 1004 1005 1006 1007 1008 1009 1022 1042 1062]")
	}
}

func TestLateWindowsHoldNoOtherCutBackAndJoinIt(t *testing.T) {
	for name, c := range map[string]struct {
		reading reading
		due     string
	}{
		"the newest window": {reading{"punctual", 900}, "s1008@0 s1009@0 punctual@900"},
		"a reject":          {reject, "s1008@0 s1009@0"},
	} {
		p := newPartition(0, 0)
		p.trickleLate(1010, true)
		p.route(1010, c.reading)
		expect(t, name+", early", names(p.Due(minutes(1010+idle)-1).Windows), "")
		expect(t, name, names(p.Due(minutes(1010+idle)).Windows), c.due)
	}
}

func TestAClockThatIsPutBackDelaysLateWindowsByOneIntervalAtMost(t *testing.T) {
	p := newPartition(0, 0)
	p.trickleLate(1010, true)
	p.seal(p.Cut(p.Open()))
	p.latest[reading{"a", 0}.key()] = planner.Latest{Revisions: 1}
	p.route(500, reading{"a", 0})
	expect(t, "at first", names(p.Due(minutes(500+idle)).Windows), "")
	expect(t, "an interval later", names(p.Due(minutes(500+idle+20)).Windows), "a@0")
}
