package node

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Establish creates the pipeline with profile p and this node's key, or else checks that it
// has both. Nodes that race to create it agree, since each object is created only once.
func (n *Node) Establish(ctx context.Context, p profile.Profile) error {
	if err := n.loadSigner(ctx); err != nil {
		return err
	}
	if err := n.CheckLedger(ctx); err != nil {
		return err
	}
	if err := n.storeProfile(ctx, p); err != nil {
		return err
	}
	if err := n.checkCreatesOnce(ctx); err != nil {
		return err
	}
	n.Profile = p
	return n.registerKey(ctx)
}

// loadSigner makes a key only in the default place, and only for a pipeline that has none.
func (n *Node) loadSigner(ctx context.Context) error {
	if n.Settings.Signer != nil {
		n.Signer = *n.Settings.Signer
		return nil
	}
	path := n.Options.SigningKeyPath()
	signer, err := keyfile.LoadSigner(path)
	if errors.Is(err, fs.ErrNotExist) && n.Options.SigningKey == "" {
		var used []string
		if used, err = n.Catalog.Keys(ctx); err != nil {
			return err
		}
		if len(used) > 0 && !n.Settings.ReplaceKey {
			return fault.Usagef("the pipeline is signed with the key %s, and there is no %s; give that key%s",
				used[len(used)-1], path, fault.CommandOnly(" with --signing-key, or start a new one with --replace-key"))
		}
		signer, err = keyfile.Generate(path)
	}
	if err == nil && n.Options.SigningKey == "" {
		err = signer.SavePublic(keyfile.PublicPath(path))
	}
	n.Signer = signer
	return err
}

func (n *Node) storeProfile(ctx context.Context, p profile.Profile) error {
	stored, exists, err := n.StoredProfile(ctx)
	if err == nil && !exists {
		line := format.Canonical(archive.StoredProfile{Version: format.Version, Profile: p})
		if err = n.createLine(ctx, format.ProfileName(n.Catalog.Pipeline), line); !errors.Is(err, fs.ErrExist) {
			return err
		}
		stored, err = n.Catalog.Profile(ctx)
	}
	if err != nil {
		return err
	}
	if differences := profile.Differences(stored, p); differences != nil {
		return fault.Usagef("the pipeline has another profile than this node: %s; use the same settings, or another %s", differences, fault.Flag("pipeline"))
	}
	return nil
}

func (n *Node) registerKey(ctx context.Context) error {
	for range trust.MaxKeys {
		used, err := n.Catalog.Keys(ctx)
		switch last := len(used) - 1; {
		case err != nil:
			return err
		case last >= 0 && used[last] == n.Signer.Public:
			return nil
		case last >= 0 && !n.Settings.ReplaceKey:
			return fault.Usagef("the pipeline is signed with the key %s, but %s is another key, %s; give the right one%s",
				used[last], fault.Wording{Command: n.Options.SigningKeyPath(), Library: "the signer"}, n.Signer.Public,
				fault.CommandOnly(" with --signing-key, or replace it with --replace-key"))
		case len(used) == trust.MaxKeys:
			return fault.Usagef("the pipeline has had %d keys, which is the most allowed; start another%s", len(used), fault.CommandOnly(" with --pipeline"))
		}
		if err := n.createLine(ctx, format.KeyName(n.Catalog.Pipeline, len(used)), []byte(n.Signer.Public)); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return errors.New("other nodes keep replacing the pipeline's key")
}

func (n *Node) createLine(ctx context.Context, name string, line []byte) error {
	line = append(line, '\n')
	return n.Catalog.Archive.Create(ctx, name, bytes.NewReader(line), int64(len(line)))
}
