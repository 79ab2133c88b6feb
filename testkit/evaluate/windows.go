package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/multisha"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

// A sample is one window that the product has sealed, and what checking it costs.
type sample struct {
	dir     string
	records int
	// These are CPU seconds. whole includes the other three, and the aggregates.
	whole, canonical, hashing, tree float64
	process                         rig.Usage
	proofs
}

func (e *evaluation) windows(ctx context.Context) ([]section, error) {
	var samples []sample
	for n := 10; n <= e.largest; n *= 10 {
		s := sample{dir: e.Path("sealed"), records: n}
		if err := errors.Join(e.measure(ctx, &s), e.Clear()); err != nil {
			return nil, fmt.Errorf("%d records: %w", n, err)
		}
		samples = append(samples, s)
	}
	return []section{verification(samples), receipts(samples)}, nil
}

// onWindow returns a command that selects the sample's window, at the time of its middle record.
func (e *evaluation) onWindow(s *sample, command string) rig.Command {
	return e.Epochseal(s.dir, command, "--station", workload.Station(0), "--at", workload.Start(0).Add(workload.Window/2).Format(time.RFC3339))
}

func (e *evaluation) measure(ctx context.Context, s *sample) error {
	file := e.Path("generated.ndjson")
	if err := (workload.Spec{Stations: 1, Windows: 1, PerWindow: s.records}).WriteFile(file); err != nil {
		return err
	}
	// With this much memory the window is sealed once, so verify checks only one revision.
	if _, err := e.Run(ctx, e.Epochseal(s.dir, "seal", "--memory", "1TiB", file)); err != nil {
		return err
	}
	w, err := workspace.OpenExisting(ctx, workspace.Options{Dir: s.dir})
	if err != nil {
		return err
	}
	p, err := w.Catalog.Profile(ctx)
	if err != nil {
		return err
	}
	if s.process, err = e.Run(ctx, e.Epochseal(s.dir, "verify")); err != nil {
		return err
	}
	payload, _, err := e.Output(ctx, e.onWindow(s, "cat"))
	if err != nil {
		return err
	}
	leaves, err := s.timeVerification(p, payload)
	if err != nil {
		return err
	}
	return e.timeProofs(ctx, s, w, leaves)
}

// timeVerification times the verifier's check, and then each of its steps alone. It returns
// the hashes of the records.
func (s *sample) timeVerification(p profile.Profile, payload []byte) ([]format.Hash, error) {
	rules, err := window.NewRules(p)
	if err != nil {
		return nil, err
	}
	checker, err := canon.NewChecker(p)
	if err != nil {
		return nil, err
	}
	key := record.Key{Station: workload.Station(0), Start: record.MillisOf(workload.Start(0))}
	var summary window.Summary
	s.whole = cpuSeconds(func() { summary, err = rules.CheckBytes(key, payload) })
	if err != nil {
		return nil, err
	}
	lines := bytes.Split(bytes.TrimSuffix(payload, []byte("\n")), []byte("\n"))
	s.canonical = cpuSeconds(func() {
		for i := 0; i < len(lines) && err == nil; i++ {
			_, err = checker.Check(lines[i])
		}
	})
	var hasher multisha.Hasher
	var sum, root format.Hash
	leaves, level := make([]format.Hash, len(lines)), make([]format.Hash, (len(lines)+1)/2)
	s.hashing = cpuSeconds(func() {
		hasher.Sum(leaves, []byte{0}, lines)
		sum = sha256.Sum256(payload)
	})
	s.tree = cpuSeconds(func() { root = reduce(&hasher, leaves, level) })
	if err == nil && (len(lines) != s.records || sum != summary.Payload.SHA256 || root != summary.Content.Root) {
		err = errors.New("the steps do not give what the whole check gives")
	}
	return leaves, err
}

// reduce returns the root over leaves, and builds each level in scratch.
func reduce(hasher *multisha.Hasher, leaves, scratch []format.Hash) format.Hash {
	level := leaves
	for n := len(level); n > 1; n = len(level) {
		hasher.SumPairs(scratch, 1, level)
		if n%2 == 1 {
			scratch[n/2] = level[n-1]
		}
		level = scratch[:(n+1)/2]
	}
	return level[0]
}

func seriesOf(name string, samples []sample, y func(sample) float64) series {
	line := series{name: name}
	for _, s := range samples {
		line.points = append(line.points, point{float64(s.records), y(s)})
	}
	return line
}

func verification(samples []sample) section {
	lines := []series{
		seriesOf("Whole check", samples, func(s sample) float64 { return s.whole }),
		seriesOf("Canonicalizing", samples, func(s sample) float64 { return s.canonical }),
		seriesOf("Hashing", samples, func(s sample) float64 { return s.hashing }),
		seriesOf("Tree", samples, func(s sample) float64 { return s.tree }),
		seriesOf("verify as a process", samples, func(s sample) float64 { return s.process.CPU.Seconds() }),
	}
	table := [][]string{{"Records, n"}}
	for _, s := range samples {
		table = append(table, []string{rig.Count(s.records)})
	}
	table = append(table, []string{"**a**"}, []string{"**b**"}, []string{"Greatest error of the fit"})
	for _, line := range lines {
		column := []string{line.name}
		for _, p := range line.points {
			column = append(column, rig.Seconds(p.y))
		}
		a, b, worst := fit(line.points)
		for i, cell := range slices.Concat(column, []string{signedSeconds(a), signedSeconds(b), fmt.Sprintf("%.0f%%", 100*worst)}) {
			table[i] = append(table[i], cell)
		}
	}
	return section{
		name: "verification", table: table, note: "CPU time for generated records, with the fit T(n) = an + b, on " + rig.Machine() + ".",
		charts: []chart{{name: "verification", title: "CPU time to verify one window", xTitle: recordsAxis, yLabel: rig.Seconds, lines: lines}},
	}
}

const recordsAxis = "Generated records in the window"

func signedSeconds(s float64) string {
	if s < 0 {
		return "−" + rig.Seconds(-s)
	}
	return rig.Seconds(s)
}
