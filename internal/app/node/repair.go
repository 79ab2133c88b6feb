package node

import (
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

// FinishAnchoring anchors what the archive holds. It needs no signing key, since heads are signed when
// they are committed. If it finds the pipeline's key, it also brings the register up to date.
func FinishAnchoring(ctx context.Context, w *workspace.Workspace, o Options, progress func(done, total int64)) (_ control.AnchorStatus, err error) {
	n, err := Open(ctx, w, o)
	if err != nil {
		return control.AnchorStatus{}, err
	}
	defer func() { err = errors.Join(err, n.Close(context.WithoutCancel(ctx))) }()
	if err := n.establishIfKeyed(ctx); err != nil {
		return control.AnchorStatus{}, err
	}
	err = n.Finish(ctx, progress)
	return n.Anchor().Status(), err
}

// establishIfKeyed is Establish for a pipeline that exists, if the node has its key. Otherwise it is CheckLedger.
func (n *Node) establishIfKeyed(ctx context.Context) error {
	used, err := n.Catalog.Keys(ctx)
	if err != nil {
		return err
	}
	signer, absent := keyfile.LoadSigner(n.Options.SigningKeyPath())
	p, unusable := n.Catalog.Profile(ctx)
	if absent != nil || unusable != nil || len(used) == 0 || !trust.Same(used[len(used)-1], signer.Public) {
		return n.CheckLedger(ctx)
	}
	n.Settings.Signer = &signer
	if err := n.prepare(ctx); err != nil {
		return err
	}
	n.Profile = p
	return n.joinRegister(ctx)
}

// RebuildState makes the Badger state anew from the archive. Open windows are not in the
// archive: the next run reads them again from the settled offset. It refuses an archive that is
// behind the ledger or the old state.
func RebuildState(ctx context.Context, w *workspace.Workspace, o Options) (err error) {
	p, err := w.Catalog.Profile(ctx)
	if err != nil {
		return err
	}
	n, err := Open(ctx, w, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close(ctx)) }()
	if err := n.CheckLedger(ctx); err != nil {
		return err
	}
	logs, err := w.Catalog.Logs(ctx)
	for i := 0; i < len(logs) && err == nil; i++ {
		err = n.logReader(logs[i], p).Rebuild(ctx)
	}
	return err
}
