package node

import (
	"context"
	"sync"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/stage"
)

// anchorSlot holds the anchor actor while this node runs it.
type anchorSlot struct {
	mu    sync.Mutex
	actor stage.Anchor
}

// StartAnchor starts the anchor actor, unless it runs already, and returns it.
func (n *Node) StartAnchor() stage.Anchor {
	n.anchor.mu.Lock()
	defer n.anchor.mu.Unlock()
	if n.anchor.actor == nil {
		n.anchor.actor = n.Actors.StartAnchor(stage.AnchorConfig{
			Catalog: n.Catalog, Ledger: n.Ledger, State: n.State,
			Policy: n.Settings.Anchor.Policy, Clock: n.Settings.Clock, Logger: n.Settings.Logger,
		})
	}
	return n.anchor.actor
}

// Anchor returns the anchor actor, or nil if this node does not run it.
func (n *Node) Anchor() stage.Anchor {
	n.anchor.mu.Lock()
	defer n.anchor.mu.Unlock()
	return n.anchor.actor
}

// StopAnchor stops the anchor actor if it runs.
func (n *Node) StopAnchor(ctx context.Context) error {
	n.anchor.mu.Lock()
	anchor := n.anchor.actor
	n.anchor.actor = nil
	n.anchor.mu.Unlock()
	if anchor == nil {
		return nil
	}
	return anchor.Stop(ctx)
}

func (n *Node) notifyAnchor(head format.Head) {
	if anchor := n.Anchor(); anchor != nil {
		anchor.Notify(head)
	}
}
