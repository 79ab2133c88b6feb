package service

import (
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/journal"
	"github.com/epochseal/epochseal/internal/node"
	"github.com/epochseal/epochseal/internal/workspace"
)

// RebuildState makes the Badger state anew from the archive. Open windows are not in the
// archive: the next run reads them again from the settled offset.
func RebuildState(ctx context.Context, w *workspace.Workspace, o node.Options) (err error) {
	p, err := w.Catalog.Profile(ctx)
	if err != nil {
		return err
	}
	n, err := node.Open(ctx, w, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close(ctx)) }()
	logs, err := w.Catalog.Logs(ctx)
	for i := 0; i < len(logs) && err == nil; i++ {
		j := journal.Journal{Log: logs[i], Profile: p, Archive: w.Catalog.Archive, State: n.State}
		err = j.Rebuild(ctx)
	}
	return err
}
