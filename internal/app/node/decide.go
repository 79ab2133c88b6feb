package node

import (
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/workspace"
)

// Decide opens the pipeline beside any running nodes, and calls decide, which may use Index and Correct. It then
// writes a summary, and waits until that is anchored and attested.
func Decide(ctx context.Context, w *workspace.Workspace, o Options, decide func(*Node) error) (err error) {
	p, exists, err := w.StoredProfile(ctx)
	if err != nil {
		return err
	}
	if !exists {
		return fault.Usagef("nothing of pipeline %s is sealed yet; seal some records first", w.Catalog.Pipeline)
	}
	n, err := openBeside(ctx, w, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close(context.WithoutCancel(ctx))) }()
	if err := n.Establish(ctx, p); err != nil {
		return err
	}
	if err := decide(n); err != nil {
		return err
	}
	return n.Finish(ctx, nil)
}

// Index is registrar.Registrar.Index under the node's key. The node must be established.
func (n *Node) Index(ctx context.Context, choose func(register.Index) register.Index, anew bool) (register.Index, error) {
	if err := n.cannotRegister(); err != nil {
		return register.Index{}, err
	}
	return n.registrar.Index(ctx, signerOf(n.Signer), choose, anew)
}

// Correct is registrar.Registrar.Correct under the node's key. The node must be established.
func (n *Node) Correct(ctx context.Context, c register.Correction, records register.Records) (entries []int64, _ error) {
	if err := n.cannotRegister(); err != nil {
		return nil, err
	}
	return n.registrar.Correct(ctx, signerOf(n.Signer), c, records)
}
