package prove

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/archive/forest"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/statement"
)

// FalseClaim says why a statement's claims are false.
type FalseClaim struct {
	Reasons []string `json:"reasons"`
	// Breaches are the first few of each kind.
	Breaches []Breach `json:"breaches"`
	// SummaryTime is that of the summary by which they are false.
	SummaryTime time.Time `json:"summaryTime"`
}

func (f *FalseClaim) Error() string { return "the claim is false: " + strings.Join(f.Reasons, "; ") }

// Breach is a time that breaks a claim.
type Breach struct {
	Kind BreachKind `json:"kind"`
	// Time is that of the value, or the one at which a gap begins. Until is set only for a gap, and Value only otherwise.
	Time  time.Time `json:"time"`
	Until time.Time `json:"until,omitzero"`
	Value string    `json:"value,omitzero"`
}

// BreachKind says how a claim is broken.
type BreachKind string

// The kinds of breach.
const (
	OutOfRange BreachKind = "out-of-range"
	LongGap    BreachKind = "gap"
	Excluded   BreachKind = "excluded"
)

const breachesPerKind = 5

// breachSearch goes through a period's values in order, and skips those whose figures show that they hold no news.
type breachSearch struct {
	statement.Claims
	found  []Breach
	counts map[BreachKind]int
	last   record.Instant // of the last value, or the period's start
}

func (m *maker) explain(ctx context.Context, tree *forest.Tree, reasons []string, total *index.Figures) error {
	search := breachSearch{Claims: m.Claims, counts: map[BreachKind]int{}, last: record.InstantOf(m.Period.From)}
	first, end := m.Period.Slots()
	if err := tree.Values(ctx, first, end, search.skip, search.visit); err != nil {
		return err
	}
	if total.Count > 0 {
		search.reach(record.InstantOf(m.Period.To))
	}
	slices.SortStableFunc(search.found, func(a, b Breach) int { return a.Time.Compare(b.Time) })
	return fault.Evidencef("%w", &FalseClaim{reasons, search.found, m.summary.Entry.Time})
}

func (s *breachSearch) wants(kind BreachKind) bool { return s.counts[kind] < breachesPerKind }

func (s *breachSearch) add(b Breach) {
	if s.wants(b.Kind) {
		s.found = append(s.found, b)
		s.counts[b.Kind]++
	}
}

// reach notes the gap that ends at t.
func (s *breachSearch) reach(t record.Instant) {
	if s.TooLong(index.Between(s.last, t)) {
		s.add(Breach{Kind: LongGap, Time: s.last.Time(), Until: t.Time()})
	}
	s.last = t
}

func (s *breachSearch) skip(f *index.Figures) bool {
	if f.Count > 0 && s.wants(OutOfRange) && s.Outside(f.Min, f.Max) || s.wants(LongGap) && s.TooLong(f.LongestGap) ||
		s.wants(Excluded) && f.Excluded > 0 && !s.AllowExcluded {
		return false
	}
	if f.Count > 0 {
		s.reach(f.First)
		s.last = f.Last
	}
	return true
}

func (s *breachSearch) visit(t record.Instant, v index.Value) {
	if v.Excluded && !s.AllowExcluded {
		s.add(Breach{Kind: Excluded, Time: t.Time(), Value: v.Number.String()})
	}
	if !v.Counts {
		return
	}
	s.reach(t)
	if s.Outside(v.Number, v.Number) {
		s.add(Breach{Kind: OutOfRange, Time: t.Time(), Value: v.Number.String()})
	}
}

// Describe words the refusal for people, with its times in the given zone.
func (f *FalseClaim) Describe(zone *time.Location) string {
	lines := []string{"REFUSED: " + strings.Join(f.Reasons, "; ") + "."}
	if len(f.Breaches) > 0 {
		lines = append(lines, fmt.Sprintf("The first times that break the claim, up to %d of each kind:", breachesPerKind))
	}
	for _, b := range f.Breaches {
		what := b.Value + " is out of range"
		switch b.Kind {
		case Excluded:
			what = b.Value + " is excluded by a correction"
		case LongGap:
			what = fmt.Sprintf("no value for %s, until %s", index.Between(record.InstantOf(b.Time), record.InstantOf(b.Until)), b.Until.In(zone).Format(time.RFC3339Nano))
		}
		lines = append(lines, fmt.Sprintf("  %s  %s", b.Time.In(zone).Format(time.RFC3339Nano), what))
	}
	return strings.Join(lines, "\n")
}
