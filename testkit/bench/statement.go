package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/epochseal/epochseal/testkit/internal/workload"
)

func stating(station int, from, to time.Time, file string) []string {
	return []string{
		"statement", "--station", workload.Station(station), "--field", "temperature", "--from", from.Format(time.RFC3339), "--to", to.Format(time.RFC3339),
		"--between", "-15,35", "--max-gap", "1h", "-o", file,
	}
}

// tenYears measures the statement over the period of under ten years that takes the most nodes.
func (b *bench) tenYears(ctx context.Context) ([]result, error) {
	const slot, middle = 15 * time.Minute, 1 << 21
	from, to := time.Unix(0, 0).UTC().Add((middle-1<<17+1)*slot), time.Unix(0, 0).UTC().Add((middle+1<<17+1<<16-1)*slot)
	spec := workload.Spec{Stations: b.scaled(4), Windows: 12 * 366 * 12, PerWindow: 8}
	dir, err := b.indexed(ctx, spec)
	if err != nil {
		return nil, err
	}
	file, key, cosignature := b.Path("statement.json"), filepath.Join(dir, "keys", "signer.pub"), b.Path("cosignature.json")
	err = b.each(ctx, dir, []string{"keygen", "--auditor", b.Path("auditor.key")}, []string{"verify", "--key", key, "--cosign", b.Path("auditor.key"), "-o", cosignature},
		[]string{"attest", cosignature}, stating(0, from, to, file))
	if err != nil {
		return nil, err
	}
	check, start := b.ours("verify", dir, 0, "verify", file, "--key", key, "--auditor", b.Path("auditor.pub")), b.ours("version", dir, 0, "version")
	if err := b.race(ctx, 10*b.selfRepeat(), check, start); err != nil {
		return nil, err
	}
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	return []result{{work: "`verify` of an audited statement over 9.3 years, with 34 nodes", ours: check, against: start, goals: []goal{
		{figure: float64(info.Size()) / 1000, target: 24, atMost: true, unit: " kB", what: "in size"},
		{figure: 1000 * (check.usage.CPU - start.usage.CPU).Seconds(), target: 5, atMost: true, unit: " ms", what: "more CPU"},
	}}}, nil
}

// makeStatement measures a statement over nearly all of an archive of a million windows, beside a running service.
func (b *bench) makeStatement(ctx context.Context) (results []result, _ error) {
	for _, spec := range []workload.Spec{b.shaped(1000, 1000, 2), b.shaped(10_000, 100, 2)} {
		dir, err := b.indexed(ctx, spec)
		if err != nil {
			return nil, err
		}
		stop, err := b.startService(ctx, dir)
		if err != nil {
			return nil, err
		}
		file := b.Path("statement.json")
		ours := b.ours("statement", dir, 0, stating(spec.Stations/2, workload.Start(0).Add(15*time.Minute), workload.Start(spec.Windows).Add(-15*time.Minute), file)...)
		if err := errors.Join(b.race(ctx, b.selfRepeat(), ours), stop(), b.each(ctx, dir, []string{"verify", file})); err != nil {
			return nil, err
		}
		results = append(results, result{
			work: fmt.Sprintf("`statement` beside `run`, %s", spec), ours: ours,
			goals: []goal{{figure: 1000 * ours.usage.CPU.Seconds(), target: 1000, atMost: true, unit: " ms", what: "CPU"}},
		})
	}
	return results, nil
}

// startService starts run on dir, and waits until it has published its status.
func (b *bench) startService(ctx context.Context, dir string) (stop func() error, _ error) {
	args := b.Epochseal(dir, "run", "--anchor", "heads").Args
	service := exec.CommandContext(ctx, args[0], args[1:]...)
	if err := service.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- service.Wait() }()
	for {
		if _, err := os.Stat(filepath.Join(dir, "status.json")); err == nil {
			return func() error { return errors.Join(service.Process.Signal(syscall.SIGTERM), <-ended) }, nil
		}
		select {
		case err := <-ended:
			return nil, errors.Join(errors.New("the service ended by itself"), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
