// Package rig builds the product and its peers, and runs them as measured processes.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Usage is what a whole process cost.
type Usage struct {
	CPU, Wall time.Duration
	Peak      int64 // resident bytes
}

// Rig is a temporary folder with the programs in it, and room for their data.
type Rig struct {
	// Source is the root of the module.
	Source string
	// Product is the command that starts epochseal.
	Product []string
	dir     string
}

// New builds the programs. With product set, that command stands for epochseal. The caller
// must call Close.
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
	if build.Dir = r.Source; len(product) == 0 {
		build.Args, r.Product = append(build.Args, "./cmd/epochseal"), []string{filepath.Join(r.dir, "epochseal")}
	}
	if output, err := build.CombinedOutput(); err != nil {
		return nil, errors.Join(fmt.Errorf("build: %w\n%s", err, output), r.Close())
	}
	return r, r.Clear()
}

// Close removes the programs and all data.
func (r *Rig) Close() error { return os.RemoveAll(r.dir) }

// Path names a file or folder among the data.
func (r *Rig) Path(name string) string { return filepath.Join(r.dir, "data", name) }

// Clear removes all data.
func (r *Rig) Clear() error {
	return errors.Join(os.RemoveAll(r.Path("")), os.Mkdir(r.Path(""), 0o700))
}

// Command is a process to measure.
type Command struct {
	Args []string
	// Cores is how many cores it may use, or 0 for all.
	Cores  int
	Stdout io.Writer
}

// Epochseal returns the command that runs the product on the data folder dir.
func (r *Rig) Epochseal(dir string, args ...string) Command {
	return Command{Args: slices.Concat(r.Product, args, []string{"--dir", dir})}
}

// Run fails unless c ends with status 0. No EPOCHSEAL_ variable reaches it, so the product
// has its defaults.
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

// Output is Run for a command whose output is wanted.
func (r *Rig) Output(ctx context.Context, c Command) ([]byte, Usage, error) {
	var out bytes.Buffer
	c.Stdout = &out
	u, err := r.Run(ctx, c)
	return out.Bytes(), u, err
}
