package node

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/write/anchoring/worker"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/logwriter"
)

const (
	// chainCheckTimeout is how long a silent chain can delay the start of sealing.
	chainCheckTimeout = 2 * time.Second
	waitLogEvery      = 10 * time.Second
)

// anchorSlot holds the anchor actor while this node runs it.
type anchorSlot struct {
	mu    sync.Mutex
	actor control.Anchor
	keys  []string // set by CheckLedger
}

// StartAnchor starts the anchor actor, unless it runs already, and returns it.
func (n *Node) StartAnchor() control.Anchor {
	n.anchor.mu.Lock()
	defer n.anchor.mu.Unlock()
	if n.anchor.actor == nil {
		n.anchor.actor = n.Actors.StartAnchor(control.AnchorConfig{
			Catalog: n.Catalog, Ledger: n.Ledger, State: n.State, PublicKeys: n.anchor.keys, CheckHead: n.CheckHead,
			Policy: n.Settings.Anchor.Policy, Clock: n.Settings.Clock, Logger: n.Settings.Logger,
		})
	}
	return n.anchor.actor
}

// CheckHead returns an error for a head in the archive that the node must not publish. A node
// without any key cannot tell heads apart, and leaves that to auditors.
func (n *Node) CheckHead(head format.SignedHead) error {
	if len(n.guard.Keys.Public()) == 0 {
		return nil
	}
	return n.guard.CheckHead(n.State, head)
}

// Anchor returns the anchor actor, or nil if this node does not run it.
func (n *Node) Anchor() control.Anchor {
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

// CheckLedger refuses another chain than the pipeline's, and an archive that is behind the
// ledger or has forked from it. A ledger that does not answer in time passes: the anchor
// actor makes the same check before it publishes anything.
func (n *Node) CheckLedger(ctx context.Context) error {
	public, err := n.OperatorKeys(ctx)
	if err != nil {
		return err
	}
	if n.Signer.Public == "" {
		if err := n.trustOwnKeys(); err != nil {
			return err
		}
	}
	public = append(public, n.guard.Keys.Public()...)
	trusted, err := n.Catalog.TrustedKeys(ctx, public...)
	if err != nil {
		return err
	}
	n.anchor.mu.Lock()
	n.anchor.keys = public
	n.anchor.mu.Unlock()
	parent := ctx
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	survey := ledger.Survey{Keys: trusted, Depth: 1}
	if !n.Options.LocalLedger() {
		silence := time.AfterFunc(chainCheckTimeout, cancel)
		defer silence.Stop()
		survey.Progress = func() { silence.Reset(chainCheckTimeout) }
	}
	identity, err := n.Ledger.Identity(ctx)
	if err == nil {
		_, err = worker.New(ctx, control.AnchorConfig{Catalog: n.Catalog, Ledger: n.Ledger, State: n.State}).Survey(identity, survey)
	}
	if fault.ClassOf(err) == fault.Evidence || errors.Is(err, ledger.ErrWrongLedger) {
		return err
	}
	if err != nil {
		n.Settings.Logger.Debug("the archive could not be compared with the ledger yet", "cause", err)
	}
	return logwriter.RequireKnownArchive(parent, n.Catalog, n.State)
}

// WaitForAnchor starts the anchor actor if needed, and waits until all that the archive holds is
// anchored. It gives up after Settings.Anchor.Timeout without progress. Progress may be nil.
func (n *Node) WaitForAnchor(ctx context.Context, progress func(done, total int64)) error {
	var most int64
	logged := n.Settings.Clock.Now()
	return n.StartAnchor().Wait(ctx, n.Settings.Anchor.Timeout, func(status control.AnchorStatus) {
		backlog := status.Unanchored + status.Unfiled
		most = max(most, backlog)
		if progress != nil {
			progress(most-backlog, most)
		}
		if now := n.Settings.Clock.Now(); now.Sub(logged) >= waitLogEvery {
			logged = now
			n.Settings.Logger.Info("waiting for the ledger", "entriesWithoutHead", status.Unanchored, "itemsToFile", status.Unfiled, "unconfirmedTransactions", status.Unconfirmed)
		}
	})
}
