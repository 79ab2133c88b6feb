// Package release builds the last released binary from the repository's history, for tests and benchmarks to compare with.
package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Commit is the last release.
const Commit = "3cc915b"

// ErrNoHistory is what Build returns in a shallow clone, or in a copy of the source without its history.
var ErrNoHistory = errors.New("the history of this checkout lacks the release, commit " + Commit + "; use a full clone")

// Build writes the release's binary to the absolute path file. checkout is the root of the repository.
func Build(ctx context.Context, checkout, file string) error {
	if exec.CommandContext(ctx, "git", "-C", checkout, "cat-file", "-e", Commit+"^{commit}").Run() != nil {
		return ErrNoHistory
	}
	source, err := os.MkdirTemp("", "epochseal-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(source)
	for _, args := range [][]string{
		{"git", "-C", checkout, "archive", "--output", filepath.Join(source, "source.tar"), Commit},
		{"tar", "-C", source, "-xf", filepath.Join(source, "source.tar")},
		// Without the folder's name in it, what was compiled once is found in Go's cache.
		{"go", "build", "-C", source, "-trimpath", "-buildvcs=false", "-o", file, "./cmd/epochseal"},
	} {
		step := exec.CommandContext(ctx, args[0], args[1:]...)
		step.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := step.CombinedOutput(); err != nil {
			return fmt.Errorf("build the release: %s: %w\n%s", args[0], err, output)
		}
	}
	return nil
}
