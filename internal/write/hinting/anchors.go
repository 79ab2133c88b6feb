package hinting

import (
	"bytes"
	"context"
	"fmt"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

// UpdateAnchors writes the hints for the heads that a ledger has confirmed since the last one. Keys are those whose
// heads count, and have the signer's among them.
func (w *Writer) UpdateAnchors(ctx context.Context, reader ledger.Reader, keys trust.Keys, signer keyfile.Signer) error {
	if err := w.updating.Acquire(ctx, 1); err != nil {
		return err
	}
	defer w.updating.Release(1)
	err := ledger.NewHints(ctx, reader, w.catalog, keys, func(name string, a *hint.Anchors) error {
		data, err := a.Sign(signer)
		if err != nil {
			return err
		}
		return w.create(ctx, name, bytes.NewReader(data), int64(len(data)), signer)
	})
	if err != nil {
		return fmt.Errorf("write the hints of the ledger: %w", err)
	}
	return nil
}
