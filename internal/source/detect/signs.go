package detect

import (
	"fmt"
	"maps"
	"slices"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

const maxWays = 4

// signs turn a trial's evidence into doubts. An earlier one may be the cause of the later ones. All are
// heard even so, since a user who accepts a reading must know each doubt about it.
var signs = []func(*Trial) []doubt.Doubt{
	(*Trial).rivalTime, (*Trial).impliedZone, (*Trial).scatteredTime, (*Trial).manyRejects,
	(*Trial).severalSeries, (*Trial).leftOut, (*Trial).wrongMarkers, (*Trial).nothingAggregated,
}

// Doubts returns the signs of a wrong reading in the records so far.
func (t *Trial) Doubts() []doubt.Doubt {
	doubts := slices.Clone(t.Found)
	for _, sign := range signs {
		doubts = append(doubts, sign(t)...)
	}
	return doubts
}

func one(sign doubt.Sign, ways []doubt.Way, evidence string, args ...any) []doubt.Doubt {
	return []doubt.Doubt{doubt.New(sign, ways, evidence, args...)}
}

var rejectAdvice = map[record.Reason]string{
	record.BadRow:       "check --separator and --header-line",
	record.BadTime:      "check --time-format",
	record.InvalidUTF8:  "check --encoding",
	record.RepeatedTime: "the order of the rows does not settle which is meant, so check --timezone",
	record.SkippedTime:  "a clock that keeps one offset all year needs that as --timezone",
}

func (t *Trial) manyRejects() []doubt.Doubt {
	var rejected int64
	var most record.Reason
	for _, reason := range slices.Sorted(maps.Keys(t.rejects)) {
		if rejected += t.rejects[reason].count; most == "" || t.rejects[reason].count > t.rejects[most].count {
			most = reason
		}
	}
	// A few rejects are normal in a file of any length, unless they are most of it.
	if t.KeepsRejects || rejected*10 < t.read || rejected < 3 && rejected*2 <= t.read {
		return nil
	}
	var ways []doubt.Way
	if most == record.NoStation && t.SpareName != "" {
		ways = append(ways, doubt.Set(fmt.Sprintf("give the records without a station the name %q", t.SpareName), "station", t.SpareName))
	}
	why := most.Explain()
	if advice := rejectAdvice[most]; advice != "" && t.Rewritable {
		why += "; " + advice
	}
	return one(doubt.Rejects, ways, "%d of %s would be rejected, most as %s%s: %s", rejected, text.Count(t.read, "record"), most, doubt.OnLine(t.rejects[most].line), why)
}
