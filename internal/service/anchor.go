package service

import (
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/node"
	"github.com/epochseal/epochseal/internal/stage"
	"github.com/epochseal/epochseal/internal/workspace"
)

// Anchor finishes anchoring what the archive holds. It needs no signing key, since heads
// are signed when they are committed.
func Anchor(ctx context.Context, w *workspace.Workspace, o node.Options, progress func(done, total int64)) (_ stage.AnchorStatus, err error) {
	n, err := node.Open(ctx, w, o)
	if err != nil {
		return stage.AnchorStatus{}, err
	}
	defer func() { err = errors.Join(err, n.Close(context.WithoutCancel(ctx))) }()
	if err := n.CheckLedger(ctx); err != nil {
		return stage.AnchorStatus{}, err
	}
	err = n.WaitForAnchor(ctx, progress)
	return n.Anchor().Status(), err
}
