package statement

import (
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Period is the time from From up to but excluding To. Its times keep their offsets from UTC, so that a
// checker can show them as they were meant, and needs no table of time zones.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Cuts divide it into rows. With none, it has no rows.
	Cuts []time.Time `json:"cuts,omitempty"`
}

func (p Period) bounds() []time.Time {
	return slices.Concat([]time.Time{p.From}, p.Cuts, []time.Time{p.To})
}

func slotOf(t time.Time) int64 { return index.SlotOf(record.InstantOf(t)) }

// Slots returns the period's first slot, and the one after its last.
func (p Period) Slots() (first, end int64) { return slotOf(p.From), slotOf(p.To) }

// Check returns an error of class fault.Usage unless a statement can be made over p.
func (p Period) Check() error {
	if len(p.Cuts) >= MaxRows {
		return fault.Usagef("a statement has up to %d rows; choose a shorter period, or longer rows", MaxRows)
	}
	bounds := p.bounds()
	for i, t := range bounds {
		earlier := t.Truncate(index.SlotLength)
		switch _, offset := t.Zone(); {
		case t.Year() < 1 || t.Year() > 9999:
			return fault.Usagef("a statement's period lies in the years 1 to 9999")
		case !earlier.Equal(t) || offset%60 != 0:
			return fault.Usagef("%s is not on a bound of the index's 15-minute slots; the nearest that are, are %s and %s",
				t.Format(time.RFC3339Nano), nameBound(earlier), nameBound(earlier.Add(index.SlotLength)))
		case i > 0 && !bounds[i-1].Before(t):
			return fault.Usagef("%s is not before %s; a period excludes its end", bounds[i-1].Format(time.RFC3339), t.Format(time.RFC3339))
		}
	}
	return nil
}

// nameBound writes t with its offset, unless RFC 3339 cannot hold that.
func nameBound(t time.Time) string {
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC()
	}
	return t.Format(time.RFC3339)
}

// cover returns the fewest places that cover each row, in order. The period must have passed Check.
func (p Period) cover() (places []index.Place) {
	bounds := p.bounds()
	for i := 1; i < len(bounds); i++ {
		places = append(places, index.Cover(slotOf(bounds[i-1]), slotOf(bounds[i]))...)
	}
	return places
}
