package workspace

import (
	"cmp"
	"context"
	"os"
	"regexp"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/ledger/multichain"
)

// address matches a URL, and also host:port or user:password@host without a scheme, which
// would otherwise become a folder that passes for a chain.
var address = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:/|^[^/]*:[0-9]+/?$|^[^/]*:.*@`)

// LocalLedger reports whether the ledger is a folder.
func (o Options) LocalLedger() bool { return !address.MatchString(o.Ledger) }

// LedgerLocation returns the ledger's folder, or its URL without credentials.
func (o Options) LedgerLocation() string {
	if o.LocalLedger() {
		return cmp.Or(o.Ledger, o.Path("ledger"))
	}
	client, err := multichain.New(multichain.Config{URL: o.Ledger})
	if err != nil {
		return "an invalid URL"
	}
	return client.String()
}

// OnlyLocalLedger reports whether the ledger is a folder, and the archive has no attestation that would vouch
// better. A command that relies on the ledger then shows ledger.LocalNotice.
func (w *Workspace) OnlyLocalLedger(ctx context.Context) bool {
	if !w.Options.LocalLedger() {
		return false
	}
	attesters, _ := w.Catalog.Register().Attesters(ctx) // What cannot be listed vouches for nothing.
	return len(attesters) == 0
}

// OpenLedger returns the pipeline's ledger. It writes nothing and does not reach a chain.
// If the pipeline is anchored on a chain, it refuses the local ledger, and the result's
// Identity and Prepare refuse any other chain.
func (w *Workspace) OpenLedger(ctx context.Context) (ledger.Ledger, error) {
	opened, err := w.Options.openLedger()
	if err == nil && w.Options.LocalLedger() {
		err = ledger.CheckBinding(ctx, w.Catalog, ledger.Identity{Kind: ledger.Local})
	}
	if err != nil {
		return nil, err
	}
	return ledger.Bound(opened, w.Catalog), nil
}

// OpenExistingLedger is OpenLedger for checkers: a folder that Ledger names must exist.
func (w *Workspace) OpenExistingLedger(ctx context.Context) (ledger.Ledger, error) {
	if w.Options.Ledger != "" {
		if _, err := w.Options.NamedLedger(); err != nil {
			return nil, err
		}
	}
	return w.OpenLedger(ctx)
}

// NamedLedger returns the ledger that Ledger names, without checking which chain an archive is
// anchored on. A folder must exist, so that a typo is not read as an empty ledger.
func (o Options) NamedLedger() (ledger.Ledger, error) {
	if o.LocalLedger() {
		if _, err := os.Stat(o.Ledger); err != nil {
			return nil, fault.Errorf("%s: %w", fault.Flag("ledger"), err)
		}
	}
	return o.openLedger()
}

func (o Options) openLedger() (ledger.Ledger, error) {
	if !o.LocalLedger() {
		client, err := multichain.New(multichain.Config{URL: o.Ledger, User: o.LedgerUser, Password: o.LedgerPassword, ConfFile: o.LedgerConf})
		if err != nil {
			return nil, err
		}
		return client, nil
	}
	if o.LedgerConf != "" {
		return nil, fault.Usagef("--ledger-conf gives only credentials; name the node too, as in --ledger http://127.0.0.1:8570")
	}
	dir := o.LedgerLocation()
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fault.Usagef("%s %s is a file; name a folder or MultiChain's RPC URL%s",
			fault.Flag("ledger"), dir, fault.CommandOnly(", and give a multichain.conf with --ledger-conf"))
	}
	return local.Open(dir), nil
}

// ReadHeads returns the pipeline's confirmed heads that the operator's keys signed.
func (w *Workspace) ReadHeads(ctx context.Context) (*ledger.Heads, error) {
	reader, keys, err := w.ledgerAndKeys(ctx)
	if err != nil {
		return nil, err
	}
	return ledger.ReadHeads(ctx, reader, w.Catalog.Pipeline, keys)
}

// FindAnchors is ReadHeads for a command that asks about few entries.
func (w *Workspace) FindAnchors(ctx context.Context) (*ledger.Anchors, error) {
	reader, keys, err := w.ledgerAndKeys(ctx)
	if err != nil {
		return nil, err
	}
	anchors, err := ledger.FindAnchors(ctx, reader, w.Catalog, keys)
	if err != nil {
		return nil, err
	}
	return anchors, nil
}

// ledgerAndKeys returns the ledger, and the keys whose heads count on it.
func (w *Workspace) ledgerAndKeys(ctx context.Context) (ledger.Reader, trust.Keys, error) {
	reader, err := w.OpenLedger(ctx)
	if err != nil {
		return nil, trust.Keys{}, err
	}
	keys, err := w.StatedKeys(ctx)
	return reader, keys.UpToHandover(), err
}
