package node

import (
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/write/lifecycle"
)

// Removed says what Remove has done.
type Removed struct {
	// Entries are the new removals' places in the register.
	Entries []int64 `json:"entries"`
	// Objects counts those that were rewritten or deleted.
	Objects int64 `json:"objects"`
}

// Remove enters what the plan takes in the register, and then removes all that the register says from the
// archive and from the node's state. The node must be established.
func (n *Node) Remove(ctx context.Context, plan *lifecycle.Plan) (done Removed, err error) {
	if err := n.cannotRegister(); err != nil {
		return done, err
	}
	if _, err := lifecycle.CheckRewritable(n.Catalog); err != nil {
		return done, err
	}
	removals, err := n.enter(ctx, plan, &done)
	if err != nil {
		return done, err
	}
	sweep, err := lifecycle.NewSweep(n.Catalog, removals)
	if err != nil {
		return done, err
	}
	defer func() { done.Objects = sweep.Objects.Load() }()
	if err := sweep.Run(ctx); err != nil {
		return done, err
	}
	if err := sweep.DropOldIndex(ctx); err != nil {
		return done, err
	}
	if plan.Erases() {
		err := sweep.DropOrphans(ctx, plan.Erase.Station, func(log archive.Log) error { return n.registrar.Fence(ctx, log, signerOf(n.Signer)) })
		if err != nil {
			return done, err
		}
	}
	if err := n.forgetErased(ctx); err != nil {
		return done, err
	}
	return done, sweep.DropMarkers(ctx, plan.Erase.Station)
}

// maxStragglers bounds the further removals for revisions that running nodes seal meanwhile.
const maxStragglers = 100

// enter appends removals until the plan has none due. Each lies between two summaries, so it covers all that is sealed.
func (n *Node) enter(ctx context.Context, plan *lifecycle.Plan, done *Removed) (removals *register.Removals, _ error) {
	for range maxStragglers + (plan.Revisions+plan.Rejects)/(register.MaxRemoved/2) {
		if err := n.Summarize(ctx); err != nil {
			return nil, err
		}
		var list *register.Removed
		entry, err := n.registrar.Remove(ctx, signerOf(n.Signer), func(logs register.Logs, known *register.Removals) (removal *register.Removal, _ *register.Removed, err error) {
			removals = known
			removal, list, err = plan.Next(ctx, logs, known)
			return removal, list, err
		})
		if err != nil || entry == 0 {
			return removals, err
		}
		plan.Entered(list)
		done.Entries = append(done.Entries, entry)
	}
	return nil, errors.New("running nodes keep amending the windows to remove; run this again")
}

// HasState reports whether the node holds its data folder, and does not work beside the one that does.
func (n *Node) HasState() bool { return n.lock != nil }

// forgetErased deletes the state of each log from which something has been erased since that was built.
func (n *Node) forgetErased(ctx context.Context) error {
	logs, err := n.Catalog.Logs(ctx)
	for i := 0; i < len(logs) && err == nil; i++ {
		err = n.logReader(logs[i], n.Profile).ForgetErased(ctx)
	}
	return err
}
