package main

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/epochseal/epochseal/internal/base/fault"
)

var (
	ledgerFlags   = []string{"ledger", "ledger-user", "ledger-password", "ledger-conf"}
	pipelineFlags = slices.Concat([]string{"archive", "pipeline"}, ledgerFlags)
)

// unusedGlobalFlags lists, for each command, the global flags that it has no use for.
var unusedGlobalFlags = map[string][]string{
	"cat":       append([]string{"signing-key"}, ledgerFlags...),
	"statement": append([]string{"signing-key"}, ledgerFlags...),
	"compact":   append([]string{"signing-key"}, ledgerFlags...),
	"attest":    append([]string{"signing-key"}, ledgerFlags...),
	"produce":   append([]string{"signing-key"}, ledgerFlags...),
	"demo":      append([]string{"signing-key"}, pipelineFlags...),
	"keygen":    pipelineFlags,
	"version":   append([]string{"dir", "signing-key"}, pipelineFlags...),
}

// noteUnused says which of the named flags were typed though they have no effect. It is no error,
// since scripts pass the same flags to every command.
func (a *app) noteUnused(when string, names ...string) {
	for _, name := range names {
		if a.typed[name] {
			a.out.Noticef("Note: --%s has no effect %s.", name, when)
		}
	}
}

func flagNames(visit func(func(*pflag.Flag))) (names []string) {
	visit(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// refuseEmptyFlags keeps a shell variable that is not set from switching a safeguard off.
func refuseEmptyFlags(command *cobra.Command) error {
	for _, name := range []string{"policy", "cosign", "save-head", "origin", "continues"} {
		if flag := command.Flags().Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fault.Usagef("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}
