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

// longPeriod is the one of under ten years that takes the most nodes.
func longPeriod() (from, to time.Time) {
	const slot, middle = 15 * time.Minute, 1 << 21
	epoch := time.Unix(0, 0).UTC()
	return epoch.Add((middle - 1<<17 + 1) * slot), epoch.Add((middle + 1<<17 + 1<<16 - 1) * slot)
}

// audited returns a data folder that spans longPeriod, after the given commands and an audit, and the flags of whoever trusts that audit.
func (b *bench) audited(ctx context.Context, commands ...[]string) (dir string, trust []string, _ error) {
	dir, err := b.indexed(ctx, workload.Spec{Stations: b.scaled(4), Windows: 12 * 366 * 12, PerWindow: 8})
	if err != nil {
		return "", nil, err
	}
	key, cosignature := filepath.Join(dir, "keys", "signer.pub"), b.Path("cosignature.json")
	commands = append(commands, []string{"keygen", "--auditor", b.Path("auditor.key")},
		[]string{"verify", "--key", key, "--cosign", b.Path("auditor.key"), "-o", cosignature}, []string{"attest", cosignature})
	return dir, []string{"--key", key, "--auditor", b.Path("auditor.pub")}, b.each(ctx, dir, commands...)
}

// checkStatement measures the size of a statement over longPeriod, and what its check takes beyond starting the process.
func (b *bench) checkStatement(ctx context.Context, dir, kind, file string, targetMillis float64, flags ...string) (result, error) {
	check, start := b.ours("verify", dir, 0, append([]string{"verify", file}, flags...)...), b.ours("version", dir, 0, "version")
	if err := b.race(ctx, 10*b.selfRepeat(), check, start); err != nil {
		return result{}, err
	}
	info, err := os.Stat(file)
	if err != nil {
		return result{}, err
	}
	return result{work: "`verify` of an audited " + kind + " over 9.3 years, with 34 nodes", ours: check, against: start, goals: []goal{
		{figure: float64(info.Size()) / 1000, target: 24, atMost: true, unit: " kB", what: "in size"},
		{figure: 1000 * (check.usage.CPU - start.usage.CPU).Seconds(), target: targetMillis, atMost: true, unit: " ms", what: "more CPU"},
	}}, nil
}

func (b *bench) tenYears(ctx context.Context) ([]result, error) {
	from, to := longPeriod()
	file := b.Path("statement.json")
	dir, trust, err := b.audited(ctx)
	if err == nil {
		err = b.each(ctx, dir, stating(0, from, to, file))
	}
	if err != nil {
		return nil, err
	}
	check, err := b.checkStatement(ctx, dir, "statement", file, 5, trust...)
	return []result{check}, err
}

// zeroKnowledge measures a proof of all that can be claimed. The circuit has the same size for any period.
func (b *bench) zeroKnowledge(ctx context.Context) ([]result, error) {
	from, to := longPeriod()
	file, keys := b.Path("statement.json"), b.Path("recipient")
	dir, trust, err := b.audited(ctx, []string{"index", "--zk", "temperature", "--anchor", "heads"}, []string{"zk-setup", "-o", keys})
	if err != nil {
		return nil, err
	}
	prove := b.ours("statement", dir, 0, append(stating(0, from, to, file), "--zk", "--zk-key", keys+".proving", "--reveal", "sum")...)
	if err := b.race(ctx, b.repeat, prove); err != nil {
		return nil, err
	}
	check, err := b.checkStatement(ctx, dir, "zero-knowledge statement", file, 20, append(trust, "--zk-key", keys+".verifying")...)
	return []result{{work: "`statement --zk` of a range, a gap and a sum over 9.3 years", ours: prove, goals: []goal{
		{figure: prove.usage.CPU.Seconds(), target: 5, atMost: true, unit: " s", what: "CPU"},
		{figure: float64(prove.usage.Peak) / (1 << 20), target: 1024, atMost: true, unit: " MiB", what: "at the peak"},
	}}, check}, err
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
