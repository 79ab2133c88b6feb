package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/epochseal/epochseal/internal/test/expect"
)

// releases returns the folders that testdata/README.md describes.
func releases(t *testing.T) []string {
	t.Helper()
	folders, err := filepath.Glob("testdata/release-*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("testdata has no release: %v", err)
	}
	return folders
}

// features is a set of things that users can rely on. Each is one line of text.
type features map[string]bool

func (f features) addf(format string, args ...any) { f[fmt.Sprintf(format, args...)] = true }

// requireReleased fails for each line of a release's list that f lacks. If EPOCHSEAL_TEST_FREEZE
// names a release, it first writes f as that release's list, and fails if that list exists.
func (f features) requireReleased(t *testing.T, list string) {
	t.Helper()
	if release := os.Getenv("EPOCHSEAL_TEST_FREEZE"); release != "" && !t.Failed() {
		file, err := os.OpenFile(filepath.Join("testdata", "release-"+release, list), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		expect.NoError(t, err)
		_, err = fmt.Fprintln(file, strings.Join(slices.Sorted(maps.Keys(f)), "\n"))
		expect.NoError(t, err)
		expect.NoError(t, file.Close())
	}
	for _, release := range releases(t) {
		released, err := os.ReadFile(filepath.Join(release, list))
		expect.NoError(t, err)
		for line := range strings.SplitSeq(strings.TrimSuffix(string(released), "\n"), "\n") {
			if !f[line] {
				t.Errorf("lost or changed since %s: %s", filepath.Base(release), line)
			}
		}
	}
}

func TestReleasedCommandsRemain(t *testing.T) {
	t.Parallel()
	f := features{}
	f.addCommand(newApp(nil, nil, nil).rootCommand())
	f.requireReleased(t, "commands.txt")
}

// addCommand adds a command, each flag that it accepts, and its subcommands.
func (f features) addCommand(command *cobra.Command) {
	path := command.CommandPath()
	f.addf("command %s", path)
	command.InitDefaultHelpFlag()
	command.InitDefaultVersionFlag()
	addFlag := func(flag *pflag.Flag) {
		f.addf("flag %s --%s %s", path, flag.Name, flag.Value.Type())
		if flag.Shorthand != "" {
			f.addf("shorthand %s -%s --%s", path, flag.Shorthand, flag.Name)
		}
	}
	command.LocalFlags().VisitAll(addFlag)
	command.InheritedFlags().VisitAll(addFlag)
	for _, subcommand := range command.Commands() {
		f.addCommand(subcommand)
	}
}
