package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/format"
)

// version is set by `make dist`.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	if version == "" {
		return "(devel)"
	}
	return version
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of the program and of its format",
		Example: "  epochseal version --json",
		Args:    cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			a.out.Linef("epochseal %s, format %d, %s, %s", buildVersion(), format.Version, runtime.Version(), platform)
			a.out.Object(map[string]any{"version": buildVersion(), "format": format.Version, "go": runtime.Version(), "platform": platform})
		},
	}
}
