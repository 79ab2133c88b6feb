package detect

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

const maxWays = 4

// signs turn a trial's evidence into doubts. A wrong time, station or unit also causes what the later
// rows look for, so only the first row that finds something is heard.
var signs = [][]func(*Trial) []doubt.Doubt{
	{(*Trial).rivalTime, (*Trial).unusedClock},
	{(*Trial).scatteredTime},
	{(*Trial).manyRejects, (*Trial).severalSeries, (*Trial).leftOut, (*Trial).farValues},
	{(*Trial).nothingAggregated},
}

// Doubts returns the signs of a wrong reading in the records so far.
func (t *Trial) Doubts() (doubts []doubt.Doubt) {
	for _, row := range signs {
		for _, sign := range row {
			doubts = append(doubts, sign(t)...)
		}
		if len(doubts) > 0 {
			break
		}
	}
	return doubts
}

func one(sign doubt.Sign, ways []doubt.Way, evidence string, args ...any) []doubt.Doubt {
	return []doubt.Doubt{doubt.New(sign, ways, evidence, args...)}
}

func onLine(line int64) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf(" (line %d)", line)
}

func jsonPath(f *Field) []byte {
	path, _ := json.Marshal(f.Path) // A field's keys are valid UTF-8.
	return path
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
	return one(doubt.Rejects, ways, "%d of %s would be rejected, most as %s%s: %s", rejected, text.Count(t.read, "record"), most, onLine(t.rejects[most].line), why)
}
