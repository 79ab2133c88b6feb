package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/write/attesting"
	"github.com/epochseal/epochseal/internal/write/control"
)

const waitLogEvery = 10 * time.Second

// anchorSlot holds the anchor actor and the register's actors while this node runs them.
type anchorSlot struct {
	mu        sync.Mutex
	actor     control.Anchor
	register  control.Register
	attesters *attesting.Set
}

// StartAnchor starts the anchor actor and the register's actors, unless they run already, and returns the former.
func (n *Node) StartAnchor() control.Anchor {
	n.anchor.mu.Lock()
	defer n.anchor.mu.Unlock()
	if n.anchor.actor == nil {
		n.anchor.actor = n.Actors.StartAnchor(control.AnchorConfig{
			Catalog: n.Catalog, Ledger: n.Ledger, State: n.State, Keys: n.ledgerKeys, CheckHead: n.CheckHead, Register: n.registrar.Trusted,
			Recent: &n.Recent, Policy: n.Settings.Anchor.Policy, Clock: n.Settings.Clock, Logger: n.Settings.Logger,
		})
		n.anchor.attesters = attesting.NewSet(n.Settings.Register.Attesters, n.Catalog.Register(), n.registrar.Trusted)
		config := control.RegisterConfig{Pipeline: n.Catalog.Pipeline, Attesters: n.anchor.attesters, Clock: n.Settings.Clock, Logger: n.Settings.Logger}
		if every := n.Settings.Register.SummaryEvery; every > 0 {
			config.Summarize, config.SummarizeEvery = n.summarizeIfDue, min(every, summaryCheckEvery)
		}
		config.Hint, config.HintEvery = n.followHints(n.anchor.actor), hintCheckEvery
		n.anchor.register = n.Actors.StartRegister(config)
	}
	return n.anchor.actor
}

// Attesters returns how far each witness and authority is, if this node asks them.
func (n *Node) Attesters() (statuses []attesting.Status) {
	n.anchor.mu.Lock()
	defer n.anchor.mu.Unlock()
	if n.anchor.actor != nil {
		statuses, _ = n.anchor.attesters.Statuses()
	}
	return statuses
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

// StopAnchor stops the anchor actor and the register's actors, if they run.
func (n *Node) StopAnchor(ctx context.Context) error {
	n.anchor.mu.Lock()
	anchor, register := n.anchor.actor, n.anchor.register
	n.anchor.actor = nil
	n.anchor.mu.Unlock()
	if anchor == nil {
		return nil
	}
	register.Stop()
	n.summaryProblem.Store(nil)
	return anchor.Stop(ctx)
}

func (n *Node) notifyAnchor(head format.Head) {
	if anchor := n.Anchor(); anchor != nil {
		anchor.Notify(head)
	}
}

// Finish ends a command that writes. It sums up the logs in the register, and waits until all that the archive
// holds is anchored and attested. Then it writes the hints. It gives up after Settings.Anchor.Timeout without progress. Progress may be nil.
func (n *Node) Finish(ctx context.Context, progress func(done, total int64)) error {
	n.StartAnchor()
	if err := n.finish(ctx, progress); err != nil {
		return err
	}
	if err := n.updateHints(ctx, true); err != nil {
		n.Settings.Logger.Warn("lookups will be slower until a later run has written the hints", "cause", err)
	}
	return nil
}

// FinishIfAnchoring is Finish for a service that stops. It does nothing unless this node runs the anchor actor.
func (n *Node) FinishIfAnchoring(ctx context.Context) error { return n.finish(ctx, nil) }

func (n *Node) finish(ctx context.Context, progress func(done, total int64)) error {
	n.anchor.mu.Lock()
	anchor, register := n.anchor.actor, n.anchor.register
	n.anchor.mu.Unlock()
	if anchor == nil {
		return nil
	}
	unsummed := n.summarizeAtEnd(ctx)
	register.Notify()
	attested := make(chan error)
	go func() { attested <- n.waitForAttesters(ctx, register) }()
	// A log that is refused is refused by all three, so one error is enough.
	errs := []error{n.waitForLedger(ctx, anchor, progress), unsummed, <-attested}
	if i := slices.IndexFunc(errs, func(err error) bool { return fault.ClassOf(err) == fault.Evidence }); i >= 0 {
		return errs[i]
	}
	return errors.Join(errs[0], cmp.Or(errs[1], errs[2]))
}

func (n *Node) waitForLedger(ctx context.Context, anchor control.Anchor, progress func(done, total int64)) error {
	var most int64
	logged := n.Settings.Clock.Now()
	return anchor.Wait(ctx, n.Settings.Anchor.Timeout, func(status control.AnchorStatus) {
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
