package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/seal"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/read/excluding"
)

// addSupersedeFlags adds --supersede and --by to a command that has --reason. The result is nil without --supersede.
func (a *app) addSupersedeFlags(command *cobra.Command) func(dryRun bool) (*seal.Superseding, error) {
	var words excluding.Words
	supersede := command.Flags().Bool("supersede", false, "exclude the older records that these files replace; needs --reason")
	onlyTyped(command, "supersede")
	addByFlag(command, &words.By)
	reason := command.Flags().Lookup("reason")
	reason.Usage += " or --supersede"
	return func(dryRun bool) (*seal.Superseding, error) {
		if !*supersede {
			if a.typed["by"] {
				return nil, fault.Usagef("--by goes with --supersede, which excludes the older records that the files replace")
			}
			return nil, nil
		}
		// A reason from the environment or a config file is that of --continues.
		if a.typed["reason"] {
			words.Reason = reason.Value.String()
		}
		if err := words.Check(); err != nil && (!dryRun || a.typed["reason"]) {
			return nil, err
		}
		shown := &planOutput{output: a.out, dryRun: dryRun, nothing: "The files replace no record that still counts."}
		planned := func(ctx context.Context, plan *excluding.Plan, caveats excluding.Caveats) error {
			a.showCaveats(caveats)
			return shown.preview(ctx, plan)
		}
		return &seal.Superseding{Words: words, Planned: planned, Written: shown.written}, nil
	}
}

func (a *app) showCaveats(c excluding.Caveats) {
	if c == (excluding.Caveats{}) {
		return
	}
	a.out.Object(struct {
		Kind string `json:"kind"`
		excluding.Caveats
	}{"caveats", c})
	if c.KeptOut > 0 {
		a.out.Noticef("What `epochseal correct` excluded stays excluded, for %s of these files; `epochseal correct --undo` takes that back.", text.Count(c.KeptOut, "record"))
	}
	if c.NotInherited > 0 {
		a.out.Noticef("The files replace %s that `epochseal correct` excluded. The replacements count; if they are wrong too, correct them again.", text.Count(c.NotInherited, "record"))
	}
	if c.Undecided > 0 {
		a.out.Noticef("The files contradict each other or themselves at %s, where all their values count. Seal one edition at a time, the newest last.", text.Count(c.Undecided, "instant"))
	}
}
