package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
)

// addRegisterFlags adds the flags of the commands that write the register. The result reads the policy once
// flags are parsed.
func addRegisterFlags(command *cobra.Command) func() (node.RegisterOptions, error) {
	var o node.RegisterOptions
	var files requirementFiles
	flags := command.Flags()
	flags.StringVar(&o.Origin, "origin", "", "`name` of a new register, unique in the world (default: from the pipeline's name and key)")
	flags.StringVar(&files.policy, "policy", "", "C2SP tlog-policy `file` of the witnesses to ask for cosignatures")
	flags.StringArrayVar(&o.Attesters.Authorities, "tsa", nil, "`URL` of an RFC 3161 authority to ask for timestamps; may repeat")
	return func() (node.RegisterOptions, error) {
		p, err := files.load()
		o.Attesters.Witnesses = p.Witnesses
		return o, err
	}
}

// addContinuesFlags adds the flags by which a new pipeline succeeds another. The result is nil without them.
func addContinuesFlags(command *cobra.Command) func() (*register.Predecessor, error) {
	var old register.Predecessor
	command.Flags().StringVar(&old.Pipeline, "continues", "", "let this new pipeline succeed the `pipeline` of that name, from where it had settled")
	command.Flags().StringVar(&old.Reason, "reason", "", "`text` that tells auditors why, with --continues")
	return func() (*register.Predecessor, error) {
		supersede, noSuchFlag := command.Flags().GetBool("supersede")
		switch {
		case old.Pipeline != "":
			return &old, nil
		case old.Reason == "" || supersede:
			return nil, nil
		case noSuchFlag == nil:
			return nil, fault.Usagef("--reason goes with --continues, which names the pipeline that this one succeeds, or with --supersede")
		}
		return nil, fault.Usagef("--reason goes with --continues, which names the pipeline that this one succeeds")
	}
}

// onlyLocalLedger reports whether nothing better than the local ledger vouches for what a writer does.
func (a *app) onlyLocalLedger(o node.Options) bool {
	return a.workspace.LocalLedger() && !o.Register.Attested()
}

// showVouched says that a writer's work is anchored and attested, or that only the local ledger vouches for it.
func (a *app) showVouched(o node.Options) {
	if o.Register.Attested() {
		a.out.Linef("Attested.")
	} else if a.onlyLocalLedger(o) {
		a.out.Noticef("Note: %s.", ledger.LocalNotice)
	}
}
