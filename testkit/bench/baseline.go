package main

import (
	"context"
	"fmt"

	"github.com/epochseal/epochseal/testkit/internal/workload"
)

// baselineTarget is the most CPU time that sealing may take, as a multiple of the earlier version's.
const baselineTarget = 1.05

func (b *bench) sealAgainstBaseline(ctx context.Context) (results []result, _ error) {
	for _, spec := range []workload.Spec{b.largeWindows(), b.smallWindows()} {
		file, err := b.generate(spec)
		if err != nil {
			return nil, err
		}
		r, err := b.againstBaseline(ctx, fmt.Sprint("`seal`, ", spec), "seal", file)
		if err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

func (b *bench) runAgainstBaseline(ctx context.Context) ([]result, error) {
	spec := b.topicWindows()
	broker, err := b.startBroker(ctx, map[string]workload.Spec{measuredTopic: spec})
	if err != nil {
		return nil, err
	}
	r, err := b.againstBaseline(ctx, fmt.Sprint("`run --until-end` on Apache Kafka, ", spec), runToEnd(broker)...)
	return []result{r}, err
}

// againstBaseline gives the same command to the product and to the earlier version, and checks that they seal the same roots.
func (b *bench) againstBaseline(ctx context.Context, work string, args ...string) (result, error) {
	earlierRig := *b.Rig
	earlierRig.Product = []string{b.baseline}
	dir, earlierDir := b.Path("sealed"), b.Path("baseline")
	ours, earlier := b.afresh(args[0], dir, 0, args...), (&bench{Rig: &earlierRig}).afresh("baseline", earlierDir, 0, args...)
	if err := b.race(ctx, b.selfRepeat(), ours, earlier); err != nil {
		return result{}, err
	}
	want, _, err := earlierRig.Sealed(ctx, earlierDir)
	if err != nil {
		return result{}, err
	}
	cpu := goal{figure: ratio(ours.usage.CPU, earlier.usage.CPU), target: baselineTarget, atMost: true, unit: "×", what: "the CPU"}
	return result{work: work, ours: ours, against: earlier, goals: []goal{cpu}}, b.sameRoots(ctx, dir, want)
}
