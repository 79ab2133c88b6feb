package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/prove"
)

// attestedFlags ask for a receipt or bundle that carries an excerpt of the register.
type attestedFlags struct {
	attested bool
	kept     requirementFiles
}

func (f *attestedFlags) addAttestedFlags(command *cobra.Command) {
	addAttestedFlag(command, &f.attested)
	command.Flags().StringArrayVar(&f.kept.heads, "head", nil, "with --attested, also show that history extends the head in this `file`; may repeat")
}

func addAttestedFlag(command *cobra.Command, attested *bool) {
	command.Flags().BoolVar(attested, "attested", false, "carry the register's handovers, cosignatures and timestamps, for those who check offline")
}

// keptHeads reads the files of --head.
func (a *app) keptHeads(f attestedFlags) ([]register.Head, error) {
	if !f.attested {
		if a.typed["head"] {
			return nil, fault.Usagef("--head needs --attested")
		}
		return nil, nil
	}
	policy, err := f.kept.load()
	return policy.Heads, err
}

// noteUnattested says if a proof that was meant to carry attestations has none.
func (a *app) noteUnattested(attested prove.Attested) {
	if len(attested.Excerpt.Attestations) == 0 {
		a.out.Noticef("No witness, authority or auditor has attested this yet, so it carries only the operator's register.")
	}
}
