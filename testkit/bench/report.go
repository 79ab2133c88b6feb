package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/testkit/internal/rig"
)

// A result is a line of the report.
type result struct {
	work    string
	ours    *contender
	against *contender // nil if the goal is not a ratio
	goals   []goal
	profile string
}

// A goal is a measured figure and its target. The target is a minimum, unless atMost is set. A minimum of 0 is no target.
type goal struct {
	figure, target float64
	atMost         bool
	unit           string // printed after the figure and the target
	what           string // printed after the figure
}

func (g goal) missed() bool {
	if g.atMost {
		return !(g.figure <= g.target)
	}
	return !(g.figure >= g.target)
}

func (g goal) verdict() string {
	if g.target == 0 && !g.atMost {
		return "none"
	}
	target := map[bool]string{false: "≥ ", true: "≤ "}[g.atMost] + trimmed(g.target) + g.unit
	if !g.missed() {
		return target + ": met"
	}
	return fmt.Sprintf("%s: **missed by %.0f%%**", target, math.Ceil(100*math.Abs(g.figure-g.target)/g.target))
}

func trimmed(x float64) string {
	if text := rig.Figure(x); strings.Contains(text, ".") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return rig.Figure(x)
}

func (r result) missed() bool { return slices.ContainsFunc(r.goals, goal.missed) }

func ratio[T ~int64](a, b T) float64 { return float64(a) / float64(b) }

func lessCPU(ours, peer *contender, target float64) goal {
	return goal{figure: ratio(peer.usage.CPU, ours.usage.CPU), target: target, unit: "×", what: "less CPU"}
}

func cost(u rig.Usage) string {
	return fmt.Sprintf("%s, %s, %s", rig.Duration(u.CPU), rig.Duration(u.Wall), rig.MiB(u.Peak))
}

func (r result) cells() []string {
	against := "–"
	if r.against != nil {
		against = r.against.name + ": " + cost(r.against.usage)
	}
	var figures, verdicts []string
	for _, g := range r.goals {
		figures, verdicts = append(figures, "**"+rig.Figure(g.figure)+g.unit+"** "+g.what), append(verdicts, g.verdict())
	}
	return []string{r.work, cost(r.ours.usage), against, strings.Join(figures, "<br>"), strings.Join(verdicts, "<br>")}
}

func (b *bench) report(results []result) string {
	table := [][]string{{"Work (stations × windows × records)", "Ours: CPU, wall, peak memory", "Against", "Result", "Target"}}
	for _, r := range results {
		table = append(table, r.cells())
	}
	runs := fmt.Sprintf("median of %d runs, or of %d against itself", b.repeat, b.selfRepeat())
	if b.repeat == 1 {
		runs = "one run"
	}
	return fmt.Sprintf("Generated records at %g%% of full size, %s, on %s.\n\n%s", 100*b.size, runs, rig.Machine(), rig.Table(table))
}

func profilesOfMissed(results []result) string {
	var profiles strings.Builder
	for _, r := range results {
		if r.missed() && r.profile != "" {
			fmt.Fprintf(&profiles, "\nCPU profile of %s:\n\n```\n%s```\n", r.work, r.profile)
		}
	}
	return profiles.String()
}
