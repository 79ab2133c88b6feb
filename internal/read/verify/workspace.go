package verify

import (
	"context"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/workspace"
)

// OptionsFor returns the options that check all of a workspace's pipeline: against the keys
// in keyFiles, or the operator's if there are none, and against its ledger unless offline.
func OptionsFor(ctx context.Context, w *workspace.Workspace, keyFiles []string, offline bool) (o Options, err error) {
	o = Options{Catalog: w.Catalog, Pinned: len(keyFiles) > 0}
	if o.Pinned {
		o.Keys, err = keyfile.LoadPublic(keyFiles...)
	} else {
		o.Keys, err = w.OperatorKeys(ctx)
	}
	if err != nil || offline {
		return o, err
	}
	if w.Options.Ledger != "" {
		if _, err := w.Options.NamedLedger(); err != nil {
			return o, unreachable(err)
		}
	}
	o.Ledger, err = w.OpenLedger(ctx)
	return o, err
}
