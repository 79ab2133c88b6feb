package node

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
)

// checkCreatesOnce makes sure that the archive refuses to create an object twice. Only that refusal
// keeps two writers from forking a log. The check creates the profile again with the same bytes, so it
// changes nothing even in a store that accepts the write.
func (n *Node) checkCreatesOnce(ctx context.Context) error {
	name := format.ProfileName(n.Catalog.Pipeline)
	content, err := n.Catalog.ReadSmall(ctx, name)
	if err != nil {
		return err
	}
	switch err := n.Catalog.Archive.Create(ctx, name, bytes.NewReader(content), int64(len(content))); {
	case err == nil:
		return fault.Usagef("the archive's store let %s be created twice, so it cannot keep writers from overwriting each other; use a store that honors If-None-Match on writes", name)
	case !errors.Is(err, fs.ErrExist):
		return err
	}
	if store, ok := n.Catalog.Archive.(racer); ok {
		return store.RaceCreates(ctx, n.Catalog.Pipeline)
	}
	return nil
}

// racer is an archive whose store is not known to refuse a second create atomically.
type racer interface {
	RaceCreates(ctx context.Context, folder string) error
}
