package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/epochseal/epochseal/testkit/internal/workload"
)

// overheadMiB is what the process may hold beyond --memory, as docs/performance.md states.
const overheadMiB = 384

// A worstInput would use much memory without --memory.
type worstInput struct {
	name string
	spec workload.Spec
}

func (b *bench) worstInputs() []worstInput {
	newestFirst := b.shaped(1000, 500, 12)
	newestFirst.NewestFirst = true
	return []worstInput{
		{"all stations open", workload.Spec{Stations: b.scaled(1_000_000), Windows: 1, PerWindow: 1}},
		{"one window", workload.Spec{Stations: 1, Windows: 1, PerWindow: b.scaled(10_000_000)}},
		{"newest first", newestFirst},
	}
}

func (b *bench) sealMemory(ctx context.Context) ([]result, error) {
	return b.withinBound(ctx, func(spec workload.Spec) ([]string, error) {
		file, err := b.generate(spec)
		return []string{"seal", file}, err
	})
}

// runMemory reads from kfake in this process, so that the row needs no Java. Announcing each window takes most of its time, so it
// works at a quarter of the size and of the memory.
func (b *bench) runMemory(ctx context.Context) ([]result, error) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(b.Path("broker")))
	if err != nil {
		return nil, err
	}
	b.atRowEnd = broker.Close
	quarter, address, topics := *b, broker.ListenAddrs()[0], 0
	quarter.size, quarter.memoryMiB = b.size/4, max(1, b.memoryMiB/4)
	return quarter.withinBound(ctx, func(spec workload.Spec) ([]string, error) {
		topics++
		topic := fmt.Sprint(measuredTopic, "-", topics)
		return []string{"run", "--until-end", "--brokers", address, "--topics", topic}, produce(ctx, address, topic, spec)
	})
}

// withinBound seals each of the worst inputs with the command line that prepare returns for it.
func (b *bench) withinBound(ctx context.Context, prepare func(workload.Spec) ([]string, error)) (results []result, _ error) {
	for _, input := range b.worstInputs() {
		args, err := prepare(input.spec)
		if err != nil {
			return nil, err
		}
		r, err := b.sealWithin(ctx, input, args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.name, err)
		}
		results = append(results, r)
	}
	return results, nil
}

func (b *bench) sealWithin(ctx context.Context, input worstInput, args []string) (result, error) {
	dir, memory, spec := b.Path("sealed"), fmt.Sprintf("%dMiB", b.memoryMiB), input.spec
	seal, verify := b.afresh(input.name, dir, 0, append(args, "--memory", memory)...), b.ours("its `verify`", dir, 0, "verify")
	if err := b.race(ctx, b.repeat, seal, verify); err != nil {
		return result{}, err
	}
	roots, records, err := b.Sealed(ctx, dir)
	if err == nil && (records != spec.Count() || len(roots) != spec.Stations*spec.Windows) {
		err = fmt.Errorf("%s came out as %d records in %d windows", spec, records, len(roots))
	}
	bound := goal{figure: float64(seal.usage.Peak) / (1 << 20), target: float64(b.memoryMiB + overheadMiB), atMost: true, unit: " MiB", what: "at the peak"}
	return result{work: fmt.Sprintf("`%s --memory %s`, %s, %s", args[0], memory, input.name, spec), ours: seal, against: verify, goals: []goal{bound}}, err
}
