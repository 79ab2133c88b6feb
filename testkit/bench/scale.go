package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

// sameCost is the goal that a record costs at most 20% more CPU in the larger case.
func sameCost(larger, smaller *contender, timesTheRecords float64) []goal {
	figure := ratio(larger.usage.CPU, smaller.usage.CPU) / timesTheRecords
	return []goal{{figure: figure, target: 1.2, atMost: true, unit: "×", what: "the CPU per record"}}
}

func (b *bench) moreRecords(ctx context.Context) ([]result, error) {
	smaller := b.shaped(100, 5, 1000)
	larger := smaller
	larger.Windows *= 10
	return b.grow(ctx, "records", larger, smaller)
}

// moreStations gives both cases the same number of records, so that start-up weighs the same in both.
func (b *bench) moreStations(ctx context.Context) ([]result, error) {
	larger := b.shaped(10_000, 10, 12)
	smaller := workload.Spec{Stations: max(1, larger.Stations/10), Windows: 10 * larger.Windows, PerWindow: larger.PerWindow}
	return b.grow(ctx, "stations", larger, smaller)
}

func (b *bench) grow(ctx context.Context, what string, larger, smaller workload.Spec) ([]result, error) {
	var files [2]string
	var seals [2]*contender
	for i, spec := range []workload.Spec{larger, smaller} {
		file, err := b.generate(spec)
		if err != nil {
			return nil, err
		}
		files[i], seals[i] = file, b.afresh(spec.String(), file+".sealed", 0, "seal", file)
	}
	if err := b.race(ctx, b.selfRepeat(), seals[:]...); err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := b.checkFile(ctx, file, []string{file + ".sealed"}); err != nil {
			return nil, err
		}
	}
	return []result{{
		work: fmt.Sprintf("`seal`, ten times the %s, %s", what, larger), ours: seals[0], against: seals[1],
		goals: sameCost(seals[0], seals[1], float64(larger.Count())/float64(smaller.Count())),
	}}, nil
}

// moreHistory seals the same file into two archives, one with ten times the windows of the other.
func (b *bench) moreHistory(ctx context.Context) ([]result, error) {
	short := b.shaped(1000, 100, 2)
	long := short
	long.Windows *= 10
	fresh := workload.Spec{Stations: short.Stations, Windows: short.Windows / 2, PerWindow: 12, First: long.Windows}
	file, err := b.generate(fresh)
	if err != nil {
		return nil, err
	}
	var dirs []string
	var seals []*contender
	for _, history := range []workload.Spec{long, short} {
		_, original, err := b.archive(ctx, history)
		if err == nil {
			// A history grows over many starts, and each start checks in full only what the last one wrote.
			err = b.each(ctx, original, []string{"anchor"})
		}
		if err != nil {
			return nil, err
		}
		dir, name := original+".copy", fmt.Sprintf("after %s windows", rig.Count(history.Stations*history.Windows))
		restore, err := restorer(original, dir)
		if err != nil {
			return nil, err
		}
		dirs, seals = append(dirs, dir), append(seals, b.ours(name, dir, 0, "seal", file).after(restore))
	}
	if err := b.race(ctx, b.selfRepeat(), seals...); err != nil {
		return nil, err
	}
	r := result{work: fmt.Sprintf("`seal` %s, %s", seals[0].name, fresh), ours: seals[0], against: seals[1], goals: sameCost(seals[0], seals[1], 1)}
	return []result{r}, b.checkFile(ctx, file, dirs, "--from", workload.Start(fresh.First).Format(time.RFC3339))
}

// restorer returns a function that makes dir a copy of the data folder original as it is now. Sealing only adds to the archive and
// to the ledger's file, so those are linked. Copying gigabytes would slow the kernel's next writes, and only for the longer history.
func restorer(original, dir string) (func(context.Context) error, error) {
	ledgerFile := filepath.Join(original, "ledger", local.FileName)
	before, err := os.Stat(ledgerFile)
	return func(ctx context.Context) error {
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), os.Truncate(ledgerFile, before.Size())); err != nil {
			return err
		}
		for part, flags := range map[string]string{"archive": "-Rl", "ledger": "-Rl", "keys": "-Rp", "state": "-Rp"} {
			if output, err := exec.CommandContext(ctx, "cp", flags, filepath.Join(original, part), dir).CombinedOutput(); err != nil {
				return fmt.Errorf("copy %s: %w\n%s", original, err, output)
			}
		}
		syscall.Sync()
		return nil
	}, err
}

func (b *bench) lookup(ctx context.Context) ([]result, error) {
	spec := b.shaped(1000, 1000, 2)
	_, dir, err := b.archive(ctx, spec)
	if err != nil {
		return nil, err
	}
	wanted := workload.Spec{Stations: spec.Stations, Windows: 1, PerWindow: spec.PerWindow, First: spec.Windows / 2}
	where := []string{"--station", workload.Station(spec.Stations / 2), "--at", workload.Start(wanted.First).Format(time.RFC3339)}
	var results []result
	for _, command := range []string{"cat", "verify"} {
		ours := b.ours(command, dir, 0, append([]string{command}, where...)...)
		if err := b.race(ctx, b.repeat, ours); err != nil {
			return nil, err
		}
		results = append(results, result{
			work: fmt.Sprintf("`%s --station --at`, one window among %s", command, rig.Count(spec.Stations*spec.Windows)), ours: ours,
			goals: []goal{{figure: 1000 * ours.usage.Wall.Seconds(), target: 1000, atMost: true, unit: " ms", what: "wall"}},
		})
	}
	return results, b.checkFound(ctx, dir, where, wanted, spec.Stations/2)
}

// checkFound fails unless the plain peer finds the same root for the output of cat as for the
// station's records in wanted.
func (b *bench) checkFound(ctx context.Context, dir string, where []string, wanted workload.Spec, station int) error {
	var source []byte
	for number, text := range wanted.Records() {
		if number == station {
			source = append(append(source, text...), '\n')
		}
	}
	payload, _, err := b.Output(ctx, b.Epochseal(dir, slices.Concat([]string{"cat"}, where)...))
	if err != nil {
		return err
	}
	var roots [2]rig.Roots
	for i, records := range [][]byte{payload, source} {
		if err := os.WriteFile(b.Path("window"), records, 0o600); err != nil {
			return err
		}
		if roots[i], _, err = b.Plain(ctx, b.Path("window")); err != nil {
			return err
		}
	}
	return roots[0].Check(roots[1])
}
