package main

import (
	"context"
	"fmt"

	"github.com/epochseal/epochseal/testkit/internal/workload"
)

func (b *bench) largeWindows() workload.Spec { return b.shaped(100, 20, 1000) }
func (b *bench) smallWindows() workload.Spec { return b.shaped(1000, 100, 12) }

func (b *bench) seal(ctx context.Context, spec workload.Spec, target float64) ([]result, error) {
	file, err := b.generate(spec)
	if err != nil {
		return nil, err
	}
	dir := b.Path("sealed")
	return b.againstPlain(ctx, b.afresh("seal", dir, 0, "seal", file), spec, file, dir, target)
}

// againstPlain measures ours and the plain peer on file, and checks that dir has the peer's roots.
func (b *bench) againstPlain(ctx context.Context, ours *contender, spec workload.Spec, file, dir string, target float64) ([]result, error) {
	peer := b.plain(file)
	if err := b.race(ctx, b.repeat, ours, peer); err != nil {
		return nil, err
	}
	r := result{work: fmt.Sprintf("`%s`, %s", ours.name, spec), ours: ours, against: peer, goals: []goal{lessCPU(ours, peer, target)}}
	return []result{r}, b.sameRoots(ctx, dir, peer.roots)
}

// archive seals the records of spec, unmeasured, and returns their file and data folder.
func (b *bench) archive(ctx context.Context, spec workload.Spec) (file, dir string, err error) {
	if file, err = b.generate(spec); err == nil {
		dir = file + ".sealed"
		_, err = b.Run(ctx, b.Epochseal(dir, "seal", file))
	}
	return file, dir, err
}

func (b *bench) verifyLarge(ctx context.Context) ([]result, error) {
	spec := b.largeWindows()
	file, dir, err := b.archive(ctx, spec)
	if err != nil {
		return nil, err
	}
	return b.againstPlain(ctx, b.ours("verify", dir, 0, "verify"), spec, file, dir, 15)
}

func (b *bench) cores(ctx context.Context) ([]result, error) {
	spec := b.largeWindows()
	file, err := b.generate(spec)
	if err != nil {
		return nil, err
	}
	one, two := b.Path("one"), b.Path("two")
	var results []result
	for _, pair := range [][2]*contender{
		{b.afresh("seal", two, 2, "seal", file), b.afresh("one core", one, 1, "seal", file)},
		{b.ours("verify", two, 2, "verify"), b.ours("one core", one, 1, "verify")},
	} {
		if err := b.race(ctx, b.selfRepeat(), pair[:]...); err != nil {
			return nil, err
		}
		results = append(results, result{
			work: fmt.Sprintf("`%s` on two cores, %s", pair[0].name, spec), ours: pair[0], against: pair[1],
			goals: []goal{{figure: ratio(pair[1].usage.Wall, pair[0].usage.Wall), target: 1.7, unit: "×", what: "as fast"}},
		})
	}
	return results, b.checkFile(ctx, file, []string{one, two})
}
