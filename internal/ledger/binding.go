package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
)

// BindingName names the object that says on which chain a pipeline is anchored.
// A pipeline that has only met local ledgers has none.
func BindingName(pipeline string) string { return pipeline + "/chain.json" }

// ErrWrongLedger means that the pipeline is anchored on another chain. It has class fault.Usage.
var ErrWrongLedger = errors.New("wrong ledger")

type binding struct {
	Version int `json:"version"`
	Identity
}

// BoundChain returns the chain on which the pipeline is anchored, or nil.
func BoundChain(ctx context.Context, c archive.Catalog) (*Identity, error) {
	name := BindingName(c.Pipeline)
	data, err := c.ReadSmall(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var stored binding
	err = json.Unmarshal(data, &stored)
	if err == nil && stored.Version > format.Version {
		return nil, fault.Haltf("%s: version %d: %w", name, stored.Version, format.ErrVersion)
	}
	if err != nil || stored.Version != format.Version || stored.Kind != MultiChain || stored.ID == "" {
		return nil, fault.Evidencef("%s is damaged; restore it from a backup", name)
	}
	return &stored.Identity, nil
}

// CheckBinding refuses a ledger other than the chain on which the pipeline is anchored.
func CheckBinding(ctx context.Context, c archive.Catalog, ledger Identity) error {
	bound, err := BoundChain(ctx, c)
	if err != nil || bound == nil || bound.Same(ledger) {
		return err
	}
	return fault.Usagef("%w: pipeline %s is anchored on %s, not on %s; give the RPC URL of a node of that chain%s",
		ErrWrongLedger, c.Pipeline, bound, ledger, fault.CommandOnly(" with --ledger"))
}

// Bound ties a ledger to a pipeline. The result's Identity and Prepare apply CheckBinding. The first
// chain on which Prepare succeeds becomes the pipeline's chain permanently.
func Bound(ledger Ledger, c archive.Catalog) Ledger {
	if b, ok := ledger.(bound); ok {
		ledger = b.Ledger
	}
	return bound{ledger, c}
}

type bound struct {
	Ledger
	catalog archive.Catalog
}

func (b bound) Identity(ctx context.Context) (Identity, error) {
	identity, err := b.Ledger.Identity(ctx)
	if identity.Kind == "" {
		return identity, err
	}
	return identity, cmp.Or(CheckBinding(ctx, b.catalog, identity), err)
}

func (b bound) Prepare(ctx context.Context) error {
	// Check the identity first, so that no stream is created on the wrong chain.
	identity, err := b.Ledger.Identity(ctx)
	if identity.Kind == "" {
		return err
	}
	if err := CheckBinding(ctx, b.catalog, identity); err != nil {
		return err
	}
	if err := b.Ledger.Prepare(ctx); err != nil || identity.Kind == Local {
		return err
	}
	if chain, err := BoundChain(ctx, b.catalog); err == nil && chain == nil {
		data := append(format.Canonical(binding{format.Version, identity}), '\n')
		err := b.catalog.Archive.Create(ctx, BindingName(b.catalog.Pipeline), bytes.NewReader(data), int64(len(data)))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("record the chain in the archive: %w", err)
		}
	}
	return CheckBinding(ctx, b.catalog, identity)
}
