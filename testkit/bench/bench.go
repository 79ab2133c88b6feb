package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

type bench struct {
	*rig.Rig
	options
	log io.Writer
	// atRowEnd, if a row sets it, stops what its profiles still need.
	atRowEnd func()
}

// A contender is one program at one piece of work.
type contender struct {
	name string
	// run does the work once. Ours passes flags on to epochseal.
	run func(ctx context.Context, flags ...string) (rig.Usage, error)
	// usage is the median of its runs, and roots is what a peer's last run gave.
	usage rig.Usage
	roots rig.Roots
}

func (b *bench) runRow(ctx context.Context, name string) (results []result, err error) {
	fmt.Fprintln(b.log, name)
	b.atRowEnd = func() {}
	defer func() {
		b.atRowEnd()
		err = errors.Join(err, b.Clear())
	}()
	results, err = rows[name](b, ctx)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(results) && b.profiles != ""; i++ {
		file := filepath.Join(b.profiles, fmt.Sprintf("%s-%d.prof", name, i+1))
		if results[i].profile, err = profile(ctx, results[i].ours, file); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// race runs the contenders in turn, so that a change in the machine's speed meets them all.
func (b *bench) race(ctx context.Context, contenders ...*contender) error {
	return b.raceTimes(ctx, b.repeat, contenders)
}

// raceItself is race for two short runs of ours, whose ratio a few runs would leave to chance.
func (b *bench) raceItself(ctx context.Context, contenders ...*contender) error {
	return b.raceTimes(ctx, b.repeat*b.repeat, contenders)
}

func (b *bench) raceTimes(ctx context.Context, times int, contenders []*contender) error {
	runs := make([][]rig.Usage, len(contenders))
	for range times {
		for i, c := range contenders {
			u, err := c.run(ctx)
			if err != nil {
				return err
			}
			fmt.Fprintf(b.log, "  %s: %s\n", c.name, cost(u))
			runs[i] = append(runs[i], u)
		}
	}
	for i, c := range contenders {
		c.usage = rig.Usage{
			CPU:  median(runs[i], func(u rig.Usage) time.Duration { return u.CPU }),
			Wall: median(runs[i], func(u rig.Usage) time.Duration { return u.Wall }),
			Peak: median(runs[i], func(u rig.Usage) int64 { return u.Peak }),
		}
	}
	return nil
}

func median[T ~int64](runs []rig.Usage, of func(rig.Usage) T) T {
	values := make([]T, len(runs))
	for i, u := range runs {
		values[i] = of(u)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// profile runs c once more, and returns the functions that took the most time.
func profile(ctx context.Context, c *contender, file string) (string, error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.RemoveAll(file)); err != nil {
		return "", err
	}
	if _, err := c.run(ctx, "--cpu-profile", file); err != nil {
		return "", err
	}
	top, err := exec.CommandContext(ctx, "go", "tool", "pprof", "-top", "-nodecount=12", file).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("read %s: %w\n%s", file, err, top)
	}
	_, table, _ := strings.Cut(string(top), "cum%\n")
	return "      flat  flat%   sum%        cum   cum%\n" + strings.ReplaceAll(table, "github.com/epochseal/epochseal/", ""), nil
}

// scaled returns the part of n that -size asks for.
func (b *bench) scaled(n int) int { return max(1, int(math.Round(float64(n)*b.size))) }

// shaped applies -size to the number of windows, and where those run out, to the stations.
func (b *bench) shaped(stations, windows, perWindow int) workload.Spec {
	spec := workload.Spec{Windows: max(2, b.scaled(windows)), PerWindow: perWindow}
	spec.Stations = max(1, min(stations, b.scaled(stations*windows)/spec.Windows))
	return spec
}

// generate writes the records of spec, and returns their file.
func (b *bench) generate(spec workload.Spec) (string, error) {
	file := b.Path(fmt.Sprintf("generated-%d-%d-%d-%d.ndjson", spec.Stations, spec.Windows, spec.PerWindow, spec.First))
	return file, spec.WriteFile(file)
}

// ours runs a command of epochseal on dir as it is, on so many cores or with 0 on all.
func (b *bench) ours(name, dir string, cores int, args ...string) *contender {
	return &contender{name: name, run: func(ctx context.Context, flags ...string) (rig.Usage, error) {
		command := b.Epochseal(dir, slices.Concat(args, flags)...)
		command.Cores = cores
		return b.Run(ctx, command)
	}}
}

// after has prepare called, unmeasured, before each run.
func (c *contender) after(prepare func(context.Context) error) *contender {
	run := c.run
	c.run = func(ctx context.Context, flags ...string) (rig.Usage, error) {
		if err := prepare(ctx); err != nil {
			return rig.Usage{}, err
		}
		return run(ctx, flags...)
	}
	return c
}

// afresh is ours with dir removed before each run.
func (b *bench) afresh(name, dir string, cores int, args ...string) *contender {
	return b.ours(name, dir, cores, args...).after(func(context.Context) error { return os.RemoveAll(dir) })
}

func (b *bench) plain(file string) *contender {
	c := &contender{name: "plain Go"}
	c.run = func(ctx context.Context, _ ...string) (u rig.Usage, err error) {
		c.roots, u, err = b.Plain(ctx, file)
		return u, err
	}
	return c
}

// sameRoots fails unless the windows in dir that flags select have the roots want.
func (b *bench) sameRoots(ctx context.Context, dir string, want rig.Roots, flags ...string) error {
	roots, _, err := b.Sealed(ctx, dir, flags...)
	if err != nil {
		return err
	}
	return roots.Check(want)
}

// checkFile is sameRoots for rows in which the plain peer does not race.
func (b *bench) checkFile(ctx context.Context, file string, dirs []string, flags ...string) error {
	want, _, err := b.Plain(ctx, file)
	for i := 0; err == nil && i < len(dirs); i++ {
		err = b.sameRoots(ctx, dirs[i], want, flags...)
	}
	return err
}
