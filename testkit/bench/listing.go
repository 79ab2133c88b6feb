package main

import (
	"context"
	"fmt"
	"strings"
)

// listingMiB is what `windows` and `export` may take for any number of windows, as docs/performance.md states.
const listingMiB = 200

var listings = []string{
	"windows", "export --format csv", "export --format prov", "export --format bundle", "export --format ndjson", "export --format parquet",
}

// listing lists and exports many small windows, in each form.
func (b *bench) listing(ctx context.Context) (results []result, _ error) {
	spec := b.shaped(1000, 300, 2)
	_, dir, err := b.archive(ctx, spec)
	if err != nil {
		return nil, err
	}
	for _, command := range listings {
		ours := b.ours(command, dir, 0, strings.Fields(command)...)
		if err := b.race(ctx, b.repeat, ours); err != nil {
			return nil, err
		}
		bound := goal{figure: float64(ours.usage.Peak) / (1 << 20), target: listingMiB, atMost: true, unit: " MiB", what: "at the peak"}
		results = append(results, result{work: fmt.Sprintf("`%s`, %s", command, spec), ours: ours, goals: []goal{bound}})
	}
	return results, nil
}
