package node

import (
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	// hintCheckEvery is how often a service looks whether a log's hints are due. It asks the ledger less often.
	hintCheckEvery  = 5 * time.Second
	anchorHintEvery = 30 * time.Second
)

// updateHints writes the hints that the logs lack, and with anchors also those for the ledger. It does nothing on a
// node whose key does not count.
func (n *Node) updateHints(ctx context.Context, anchors bool) error {
	if n.cannotRegister() != nil || n.Signer.Public == "" {
		return nil //nolint:nilerr // RegisterProblem reports the cause.
	}
	if err := n.hints.UpdateLogs(ctx, n.Signer); err != nil || !anchors {
		return err
	}
	keys, err := n.StatedKeys(ctx)
	if err != nil {
		return err
	}
	return n.hints.UpdateAnchors(ctx, n.Ledger, keys.UpToHandover(), n.Signer)
}

// followHints returns the step of the actor that keeps the hints up to date. It leaves the ledger alone unless the
// anchor actor has had something confirmed, and has no problem.
func (n *Node) followHints(anchor control.Anchor) func(context.Context) error {
	var confirmed int64
	asked := n.Settings.Clock.Now()
	return func(ctx context.Context) error {
		status := anchor.Status()
		due := status.Problem == nil && status.Confirmed != confirmed && n.Settings.Clock.Since(asked) >= anchorHintEvery
		if due {
			confirmed, asked = status.Confirmed, n.Settings.Clock.Now()
		}
		return n.updateHints(ctx, due)
	}
}
