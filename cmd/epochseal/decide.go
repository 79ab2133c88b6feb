package main

import (
	"context"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/workspace"
)

// decide is node.Decide, and then says that the decision is anchored and who vouches for it.
func (a *app) decide(ctx context.Context, w *workspace.Workspace, options node.Options, decision func(*node.Node) error) error {
	if err := node.Decide(ctx, w, options, decision); err != nil {
		return err
	}
	a.out.Linef("Anchored.")
	a.showVouched(options)
	return nil
}
