// Package rig builds the product and its peers, and runs them as measured processes.
package rig

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Main is the main function of the program name. It cancels run's context on SIGINT or SIGTERM.
func Main(name string, run func(ctx context.Context, args []string, stdout, stderr io.Writer) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

// Usage is what a whole process cost.
type Usage struct {
	CPU, Wall time.Duration
	Peak      int64 // resident bytes
}

// Rig is a temporary folder that holds the built programs and their data.
type Rig struct {
	// Source is the root of the module.
	Source string
	// Product is the command that starts epochseal.
	Product []string
	dir     string
}

// New builds the meter, the plain peer and epochseal. If product is given, that command is used
// instead of building epochseal. The caller must call Close.
func New(ctx context.Context, product ...string) (*Rig, error) {
	module, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return nil, fmt.Errorf("find the source; run this inside the repository: %w", err)
	}
	r := &Rig{Source: strings.TrimSpace(string(module)), Product: product}
	if r.dir, err = os.MkdirTemp("", "epochseal-bench-"); err != nil {
		return nil, err
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", r.dir, "./testkit/internal/rig/meter", "./testkit/bench/plain")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as for a release
	build.Dir = r.Source
	if len(product) == 0 {
		build.Args, r.Product = append(build.Args, "./cmd/epochseal"), []string{filepath.Join(r.dir, "epochseal")}
	}
	if output, err := build.CombinedOutput(); err != nil {
		return nil, errors.Join(fmt.Errorf("build: %w\n%s", err, output), r.Close())
	}
	return r, r.Clear()
}

// Close removes the programs and all data.
func (r *Rig) Close() error { return os.RemoveAll(r.dir) }

// Path returns the path of name in the folder that Clear empties.
func (r *Rig) Path(name string) string { return filepath.Join(r.dir, "data", name) }

// Clear removes all data.
func (r *Rig) Clear() error {
	return errors.Join(os.RemoveAll(r.Path("")), os.Mkdir(r.Path(""), 0o700))
}

// Command is a process to measure.
type Command struct {
	Args []string
	// Cores is how many cores the process may use, or 0 for all.
	Cores  int
	Stdout io.Writer
}

// Epochseal returns the command that runs the product on the data folder dir.
func (r *Rig) Epochseal(dir string, args ...string) Command {
	return Command{Args: slices.Concat(r.Product, args, []string{"--dir", dir})}
}

// Run runs c under the meter, and fails unless c ends with status 0. It removes all EPOCHSEAL_
// variables from the environment, so that the product uses its defaults.
func (r *Rig) Run(ctx context.Context, c Command) (u Usage, err error) {
	report, reporter, err := os.Pipe()
	if err != nil {
		return u, err
	}
	defer report.Close()
	var stderr bytes.Buffer
	meter := exec.CommandContext(ctx, filepath.Join(r.dir, "meter"), append([]string{"-cores", strconv.Itoa(c.Cores)}, c.Args...)...)
	meter.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "EPOCHSEAL_") })
	meter.Stdout, meter.Stderr, meter.ExtraFiles = c.Stdout, &stderr, []*os.File{reporter}
	meter.Cancel = func() error { return meter.Process.Signal(syscall.SIGTERM) }
	if err := errors.Join(meter.Run(), reporter.Close()); err != nil {
		return u, fmt.Errorf("%s: %w\n%s", strings.Join(c.Args, " "), err, &stderr)
	}
	_, err = fmt.Fscan(report, &u.CPU, &u.Wall, &u.Peak)
	return u, err
}

// Output is like Run, and also returns the standard output.
func (r *Rig) Output(ctx context.Context, c Command) ([]byte, Usage, error) {
	var out bytes.Buffer
	c.Stdout = &out
	u, err := r.Run(ctx, c)
	return out.Bytes(), u, err
}
