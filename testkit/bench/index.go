package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

const twoFields = "temperature,humidity"

// each runs commands on a data folder, unmeasured.
func (b *bench) each(ctx context.Context, dir string, commands ...[]string) error {
	for _, args := range commands {
		if _, err := b.Run(ctx, b.Epochseal(dir, args...)); err != nil {
			return err
		}
	}
	return nil
}

// sealing seals a file into a pipeline that aggregates two fields. Its ledger gets only heads, so that the ledger's cost
// does not hide that of the index.
func sealing(file string) []string {
	return []string{"seal", file, "--aggregate", twoFields, "--anchor", "heads"}
}

func indexing(fields string) []string {
	return []string{"index", "--fields", fields, "--anchor", "heads"}
}

// indexed seals and indexes the records of spec, unmeasured, and returns the data folder.
func (b *bench) indexed(ctx context.Context, spec workload.Spec) (string, error) {
	file, err := b.generate(spec)
	if err != nil {
		return "", err
	}
	return file + ".sealed", errors.Join(b.each(ctx, file+".sealed", sealing(file), indexing(twoFields)), os.Remove(file))
}

func (b *bench) indexHistory(ctx context.Context) (results []result, _ error) {
	for _, spec := range []workload.Spec{b.largeWindows(), b.smallWindows(), b.shaped(1000, 300, 2)} {
		_, dir, err := b.archive(ctx, spec)
		if err != nil {
			return nil, err
		}
		restore := func(ctx context.Context) error { return copyFolder(ctx, dir, dir+".copy") }
		ours, verify := b.ours("index", dir+".copy", 0, "index", "--fields", "temperature").after(restore), b.ours("verify", dir, 0, "verify")
		if err := b.race(ctx, b.repeat, ours, verify); err != nil {
			return nil, err
		}
		if err := b.each(ctx, dir+".copy", []string{"verify"}); err != nil {
			return nil, err
		}
		results = append(results, result{
			work: fmt.Sprintf("`index`, one field, %s", spec), ours: ours, against: verify,
			goals: []goal{{figure: ratio(ours.usage.CPU, verify.usage.CPU), target: 2, atMost: true, unit: "×", what: "the CPU"}},
		})
	}
	return results, nil
}

// keepUp measures the summary that follows one more window of each station, after a long history and a short one.
func (b *bench) keepUp(ctx context.Context) ([]result, error) {
	short := b.shaped(10_000, 10, 12)
	long := short
	long.Windows += 4 * (short.Windows * 9 / 4) // Both then end at the same place in a unit of the index.
	var summaries []*contender
	var goals []goal
	for _, history := range []workload.Spec{long, short} {
		dir, err := b.indexed(ctx, history)
		if err != nil {
			return nil, err
		}
		next := workload.Spec{Stations: history.Stations, Windows: 1, PerWindow: history.PerWindow, First: history.Windows}
		share, err := b.sealInShares(ctx, dir, next)
		if err != nil {
			return nil, err
		}
		if history == long {
			goals = []goal{{figure: share, target: 1, atMost: true, unit: "×", what: "the checkpoints' bytes, in 12 summaries"}}
		}
		name := fmt.Sprintf("after %s windows", rig.Count(history.Stations*history.Windows))
		summaries = append(summaries, b.ours(name, dir+".copy", 0, "index", "--anchor", "heads").after(func(ctx context.Context) error { return unsummed(ctx, dir) }))
	}
	if err := b.race(ctx, b.repeat, summaries...); err != nil {
		return nil, err
	}
	return []result{{
		work: fmt.Sprintf("A summary of one more window of %s stations with two fields, %s", rig.Count(long.Stations), summaries[0].name),
		ours: summaries[0], against: summaries[1],
		goals: append([]goal{{figure: ratio(summaries[0].usage.CPU, summaries[1].usage.CPU), target: 1.5, atMost: true, unit: "×", what: "the CPU"}}, goals...),
	}}, nil
}

// sealInShares seals spec into a copy of dir, a twelfth of the stations at a time, as a service sums up windows that end
// at different times. It returns the bytes that the index grew by, as a share of those that the log did.
func (b *bench) sealInShares(ctx context.Context, dir string, spec workload.Spec) (float64, error) {
	shares := make([][]byte, min(12, spec.Stations))
	for station, text := range spec.Records() {
		shares[station%len(shares)] = append(append(shares[station%len(shares)], text...), '\n')
	}
	grown, file := dir+".grown", b.Path("share.ndjson")
	err := copyFolder(ctx, dir, grown)
	for i := 0; i < len(shares) && err == nil; i++ {
		if err = os.WriteFile(file, shares[i], 0o600); err == nil {
			err = b.each(ctx, grown, sealing(file))
		}
	}
	growth := func(folder string) int64 {
		return folderBytes(archived(grown, folder)) - folderBytes(archived(dir, folder))
	}
	return ratio(growth("index"), growth("logs")), err
}

func archived(dir, folder string) string { return filepath.Join(dir, "archive", "weather", folder) }

// folderBytes counts what it can read.
func folderBytes(folder string) (total int64) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); entry.IsDir() {
			total += folderBytes(filepath.Join(folder, entry.Name()))
		} else if err == nil {
			total += info.Size()
		}
	}
	return total
}

// unsummed makes a copy of dir that has what sealInShares has sealed, and no summary of it.
func unsummed(ctx context.Context, dir string) error {
	err := copyFolder(ctx, dir, dir+".copy")
	for _, folder := range []string{"logs", "packs"} {
		err = errors.Join(err, copyFolder(ctx, archived(dir+".grown", folder), archived(dir+".copy", folder)))
	}
	return err
}

// copyFolder preserves file modes, so the private key stays private. It syncs, so that the writes
// do not slow the next measurement.
func copyFolder(ctx context.Context, from, to string) error {
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, "cp", "-Rp", from, to).CombinedOutput(); err != nil {
		return fmt.Errorf("copy %s: %w\n%s", from, err, output)
	}
	syscall.Sync()
	return nil
}
