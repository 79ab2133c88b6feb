package main

import (
	"context"
	"fmt"

	"github.com/epochseal/epochseal/testkit/internal/workload"
)

// overheadMiB is what the process may hold beyond --memory, as docs/performance.md states.
const overheadMiB = 384

// memory seals the three inputs that would use the most memory without --memory.
func (b *bench) memory(ctx context.Context) ([]result, error) {
	newestFirst := b.shaped(1000, 500, 12)
	newestFirst.NewestFirst = true
	var results []result
	for _, c := range []struct {
		name string
		spec workload.Spec
	}{
		{"all stations open", workload.Spec{Stations: b.scaled(1_000_000), Windows: 1, PerWindow: 1}},
		{"one window", workload.Spec{Stations: 1, Windows: 1, PerWindow: b.scaled(10_000_000)}},
		{"newest first", newestFirst},
	} {
		r, err := b.sealWithin(ctx, c.name, c.spec)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		results = append(results, r)
	}
	return results, nil
}

func (b *bench) sealWithin(ctx context.Context, name string, spec workload.Spec) (result, error) {
	file, err := b.generate(spec)
	if err != nil {
		return result{}, err
	}
	dir, memory := b.Path("sealed"), fmt.Sprintf("%dMiB", b.memoryMiB)
	seal, verify := b.afresh(name, dir, 0, "seal", "--memory", memory, file), b.ours("its `verify`", dir, 0, "verify")
	if err := b.race(ctx, b.repeat, seal, verify); err != nil {
		return result{}, err
	}
	roots, records, err := b.Sealed(ctx, dir)
	if err == nil && (records != spec.Count() || len(roots) != spec.Stations*spec.Windows) {
		err = fmt.Errorf("%s came out as %d records in %d windows", spec, records, len(roots))
	}
	bound := goal{figure: float64(seal.usage.Peak) / (1 << 20), target: float64(b.memoryMiB + overheadMiB), atMost: true, unit: " MiB", what: "at the peak"}
	return result{work: fmt.Sprintf("`seal --memory %s`, %s, %s", memory, name, spec), ours: seal, against: verify, goals: []goal{bound}}, err
}
