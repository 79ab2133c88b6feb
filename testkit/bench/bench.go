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
	// atRowEnd stops a server that a row started. It is called after the profiles, which need the server.
	atRowEnd func()
	// streamsPeer has been measured for an earlier row, or is nil. Its run takes minutes.
	streamsPeer *contender
}

// A contender is one program with the work on which it is measured.
type contender struct {
	name string
	// run does the work once. A contender that runs epochseal adds flags to its command line.
	run func(ctx context.Context, flags ...string) (rig.Usage, error)
	// usage is the median of the runs. roots is the result of the last run, and only peers set it.
	usage rig.Usage
	roots rig.Roots
}

func (b *bench) runTable(ctx context.Context, t table) (results []result, _ error) {
	for _, name := range t.rows {
		more, err := b.runRow(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		results = append(results, more...)
	}
	return results, nil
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

// race runs the contenders in turn so many times, and stores the median usage of each. Taking
// turns makes a change in the machine's speed affect them all alike.
func (b *bench) race(ctx context.Context, times int, contenders ...*contender) error {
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

// selfRepeat is the number of runs where epochseal is compared with itself. Those runs are short,
// so their ratio needs more of them.
func (o options) selfRepeat() int { return o.repeat * o.repeat }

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

// scaled multiplies n by -size, and returns at least 1.
func (b *bench) scaled(n int) int { return max(1, int(math.Round(float64(n)*b.size))) }

// shaped scales a workload by -size. It reduces the windows first, down to two, and then the stations.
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

// ours returns a contender that runs epochseal on the data folder dir. If cores is 0, it uses all cores.
func (b *bench) ours(name, dir string, cores int, args ...string) *contender {
	return &contender{name: name, run: func(ctx context.Context, flags ...string) (rig.Usage, error) {
		command := b.Epochseal(dir, slices.Concat(args, flags)...)
		command.Cores = cores
		return b.Run(ctx, command)
	}}
}

// after makes c call prepare before each run. The call is not measured.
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

// afresh is like ours, but removes dir before each run.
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

// sameRoots fails unless want equals the roots in dir. The flags select windows, as for `epochseal windows`.
func (b *bench) sameRoots(ctx context.Context, dir string, want rig.Roots, flags ...string) error {
	roots, _, err := b.Sealed(ctx, dir, flags...)
	if err != nil {
		return err
	}
	return roots.Check(want)
}

// checkFile runs the plain peer on file, and fails unless each of dirs has the same roots.
func (b *bench) checkFile(ctx context.Context, file string, dirs []string, flags ...string) error {
	want, _, err := b.Plain(ctx, file)
	for i := 0; err == nil && i < len(dirs); i++ {
		err = b.sameRoots(ctx, dirs[i], want, flags...)
	}
	return err
}
