package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/demo"
	"github.com/epochseal/epochseal/internal/app/web"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo [FILE...]",
		Short: "See the whole story, with everything embedded",
		Long: `See a statement about a fridge that holds, one that is refused, and a forged one that is caught.
Then send readings through an embedded Kafka broker, shuffled, with duplicates and a late one. Watch
them being sealed, anchored and audited, and see verify catch one changed temperature. An auditor cosigns,
and that exposes an operator who seals another history with the same key.

The readings are generated, or come from the files given, and then no statement is made. The demo works in a temporary
folder, or in --dir if that is given and empty. It never uses --archive, --ledger or --signing-key.`,
		Example: `  epochseal demo
  epochseal demo --serve
  epochseal demo readings.csv --dir demo-data`,
	}
	settings, reading := addProfileFlags(command), a.addReadingFlags(command)
	page := a.addHTTPFlags(command, web.DefaultAddress, "the page of --serve")
	serve := command.Flags().Bool("serve", false, "afterwards, show the demo's data on the web page")
	command.RunE = func(command *cobra.Command, paths []string) error {
		ctx := command.Context()
		o := demo.Options{Settings: settings(), Say: a.narrator(), Logger: a.logger}
		if !command.Flags().Changed("log-level") {
			o.Logger, _ = newLogger(a.out.stderr, a.logFormat, slog.LevelWarn.String())
		}
		reading.Given = o.Settings
		if len(paths) > 0 {
			set, err := file.Open(ctx, a.inputArguments(paths), *reading)
			if err != nil {
				return err
			}
			defer set.Close()
			a.out.printFiles(set.Files)
			o.Files = set.Files
		}
		return a.inDemoDir(command.Flags().Changed("dir"), func(dir string) error {
			o.Dir = dir
			if err := demo.Run(ctx, o); err != nil || !*serve {
				return err
			}
			return a.serveDemo(ctx, dir, page())
		})
	}
	a.offerWaysOut(command)
	return command
}

// inDemoDir calls run with a new or empty folder, so that generated readings never enter a real
// pipeline.
func (a *app) inDemoDir(given bool, run func(dir string) error) error {
	if given {
		const untyped = "%s, the --dir that EPOCHSEAL_DIR or --config names,"
		switch files, _ := os.ReadDir(a.workspace.Dir); {
		case len(files) > 0 && a.typed["dir"]:
			return fault.Usagef("--dir %s is not empty; name a new folder, or leave --dir out for a temporary one", a.workspace.Dir)
		case len(files) > 0:
			return fault.Usagef(untyped+" is not empty; name a new folder with --dir", a.workspace.Dir)
		case !a.typed["dir"]:
			a.out.Noticef("Note: "+untyped+" will keep the demo's pipeline and key; empty it before you seal real records there.", a.workspace.Dir)
		}
		return run(a.workspace.Dir)
	}
	dir, err := os.MkdirTemp("", "epochseal-demo-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return run(dir)
}

func (a *app) narrator() func(step, line string) {
	var steps int
	var current string
	return func(step, line string) {
		if step != current {
			if steps++; steps > 1 {
				a.out.Linef("")
			}
			current = step
			a.out.Linef("%d. %s", steps, step)
		}
		a.out.Linef("   %s", line)
		a.out.Object(map[string]string{"step": step, "text": line})
	}
}

func (a *app) serveDemo(ctx context.Context, dir string, o web.Options) error {
	w, err := workspace.Open(ctx, workspace.Options{Dir: dir})
	if err != nil {
		return err
	}
	public, err := w.OperatorKeys(ctx)
	if err != nil {
		return err
	}
	a.out.Linef("\nTo verify in the browser, paste the demo's public key: %s", public[0])
	return a.serve(ctx, w, o)
}
