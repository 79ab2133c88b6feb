package main

import (
	"context"
	"fmt"

	"github.com/epochseal/epochseal/internal/test/release"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

// earlier returns a bench whose product is the binary of -baseline, or else the last release.
func (b *bench) earlier(ctx context.Context) (*bench, error) {
	binary := b.baseline
	if binary == "" {
		binary = b.Path("release")
		if err := release.Build(ctx, b.Source, binary); err != nil {
			return nil, fmt.Errorf("%w, or name a binary with -baseline", err)
		}
	}
	r := *b.Rig
	r.Product = []string{binary}
	return &bench{Rig: &r}, nil
}

const baselineName = "the release"

func (b *bench) sealAgainstBaseline(ctx context.Context) (results []result, _ error) {
	earlier, err := b.earlier(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range []struct {
		spec   workload.Spec
		target float64
	}{{b.smallWindows(), 1.7}, {b.largeWindows(), 1.2}} {
		file, err := b.generate(c.spec)
		if err != nil {
			return nil, err
		}
		sealed, err := b.againstBaseline(ctx, earlier, fmt.Sprint("`seal`, ", c.spec), c.target, "seal", file)
		if err != nil {
			return nil, err
		}
		ours, theirs := b.ours("verify", b.Path("sealed"), 0, "verify"), earlier.ours(baselineName, b.Path("baseline"), 0, "verify")
		if err := b.race(ctx, b.selfRepeat(), ours, theirs); err != nil {
			return nil, err
		}
		results = append(results, sealed, result{work: fmt.Sprint("`verify`, ", c.spec), ours: ours, against: theirs, goals: []goal{lessCPU(ours, theirs, 1)}})
	}
	return results, nil
}

func (b *bench) runAgainstBaseline(ctx context.Context) ([]result, error) {
	earlier, err := b.earlier(ctx)
	if err != nil {
		return nil, err
	}
	spec := b.topicWindows()
	broker, err := b.startBroker(ctx)
	if err == nil {
		err = produce(ctx, broker, measuredTopic, spec)
	}
	if err != nil {
		return nil, err
	}
	r, err := b.againstBaseline(ctx, earlier, fmt.Sprint("`run --until-end` on Apache Kafka, ", spec), 1, runToEnd(broker)...)
	return []result{r}, err
}

// againstBaseline gives the same command to the product and to the earlier version, and checks that they seal the same roots.
func (b *bench) againstBaseline(ctx context.Context, earlier *bench, work string, target float64, args ...string) (result, error) {
	dir, earlierDir := b.Path("sealed"), b.Path("baseline")
	ours, theirs := b.afresh(args[0], dir, 0, args...), earlier.afresh(baselineName, earlierDir, 0, args...)
	if err := b.race(ctx, b.selfRepeat(), ours, theirs); err != nil {
		return result{}, err
	}
	want, _, err := earlier.Sealed(ctx, earlierDir)
	if err != nil {
		return result{}, err
	}
	return result{work: work, ours: ours, against: theirs, goals: []goal{lessCPU(ours, theirs, target)}}, b.sameRoots(ctx, dir, want)
}
