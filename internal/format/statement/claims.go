package statement

import (
	"fmt"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Claims are what a statement asserts of its period. With none, it only states the figures.
type Claims struct {
	// Between is the least and the greatest value allowed, or nil.
	Between *[2]aggregate.Number `json:"between,omitzero"`
	// MaxGapMillis is the longest time allowed without a value, or 0.
	MaxGapMillis int64 `json:"maxGapMillis,omitzero"`
	// AllowExcluded lets the claims hold although corrections leave values out.
	AllowExcluded bool `json:"allowExcluded,omitzero"`
}

// Any reports whether anything is claimed.
func (c Claims) Any() bool { return c.Between != nil || c.MaxGapMillis > 0 }

// Check returns an error of class fault.Usage if the claims make no sense.
func (c Claims) Check() error {
	switch {
	case c.Between != nil && c.Between[1].Less(c.Between[0]):
		return fault.Usagef("%s %s,%s: give the lower bound first", fault.Flag("between"), c.Between[0], c.Between[1])
	case c.MaxGapMillis < 0 || c.MaxGapMillis > format.MaxNumber:
		return fault.Usagef("%s: give a positive duration, such as 15m", fault.Flag("max-gap"))
	}
	return nil
}

// Outside reports whether any value from least to most breaks the claimed range.
func (c Claims) Outside(least, most aggregate.Number) bool {
	return c.Between != nil && (least.Less(c.Between[0]) || c.Between[1].Less(most))
}

// TooLong reports whether a gap is longer than is claimed.
func (c Claims) TooLong(gap index.Gap) bool {
	return c.MaxGapMillis > 0 && gap.Exceeds(index.GapOfMillis(c.MaxGapMillis))
}

// Refute returns each reason for which the claims are false of a period with these figures. It is the one copy of that
// rule. If hidden is set, the reasons show no figure but the counts.
func (c Claims) Refute(p Period, f *index.Figures, hidden bool) (reasons []string) {
	refute := func(hiding, showing string) {
		if reasons = append(reasons, showing); hidden {
			reasons[len(reasons)-1] = hiding
		}
	}
	if f.Count > 0 && c.Outside(f.Min, f.Max) {
		claimed := fmt.Sprintf("from %s to %s", c.Between[0], c.Between[1])
		refute("not all values are "+claimed, fmt.Sprintf("the values range from %s to %s, not only %s", f.Min, f.Max, claimed))
	}
	if gap := f.LongestGapWithin(record.InstantOf(p.From), record.InstantOf(p.To)); f.Count > 0 && c.TooLong(gap) {
		claimed := index.GapOfMillis(c.MaxGapMillis)
		refute(fmt.Sprintf("a gap is over %s", claimed), fmt.Sprintf("the longest gap is %s, which is over %s", gap, claimed))
	}
	return append(reasons, c.refuteCounts(f)...)
}

// refuteCounts returns the reasons that follow from the counts alone, which a zero-knowledge statement shows too.
func (c Claims) refuteCounts(f *index.Figures) (reasons []string) {
	if !c.Any() {
		return nil
	}
	if f.Count == 0 {
		reasons = append(reasons, "the period has no value")
	}
	if f.Removed > 0 {
		reasons = append(reasons, "the records of "+text.Count(f.Removed, "slot")+" were removed")
	}
	if f.Excluded > 0 && !c.AllowExcluded {
		reasons = append(reasons, "corrections exclude "+text.Count(f.Excluded, "value")+", which the claim does not allow")
	}
	return reasons
}
