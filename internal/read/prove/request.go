package prove

import (
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/statement"
)

// Cuts returns the times that divide a period into rows, by "day" or "month" as clocks in zone show them.
func Cuts(p statement.Period, by string, zone *time.Location) (cuts []time.Time, _ error) {
	if by != "day" && by != "month" {
		return nil, fault.Usagef("%s %q: use day or month", fault.Flag("by"), by)
	}
	year, month, day := p.From.In(zone).Date()
	for n := 1; len(cuts) < statement.MaxRows; n++ {
		cut := archive.StartOfDay(year, month, day+n, zone)
		if by == "month" {
			cut = archive.StartOfDay(year, month+time.Month(n), 1, zone)
		}
		if !cut.Before(p.To) {
			break
		}
		cuts = append(cuts, cut)
	}
	// A zone can skip a whole day.
	return slices.CompactFunc(cuts, time.Time.Equal), nil
}

// ParseBetween reads a range of values as people type it, such as "-2.5,8".
func ParseBetween(text string) (*[2]aggregate.Number, error) {
	low, high, _ := strings.Cut(text, ",")
	between := new([2]aggregate.Number)
	for i, bound := range []string{low, high} {
		if between[i].UnmarshalText([]byte(strings.TrimPrefix(strings.TrimSpace(bound), "+"))) != nil {
			return nil, fault.Usagef("%s %q: give two numbers with a comma between them and a point before any fraction, as in -2.5,8", fault.Flag("between"), text)
		}
	}
	return between, nil
}
