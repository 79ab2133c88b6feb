package node

import (
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// takeKey loads the signing key, and checks that it may sign for the pipeline. It writes nothing
// to the archive.
func (n *Node) takeKey(ctx context.Context) error {
	// The logs are listed first, since another node lists its key before it starts a log.
	logs, err := n.Catalog.Logs(ctx)
	if err != nil {
		return err
	}
	used, err := n.Catalog.Keys(ctx)
	if err != nil {
		return err
	}
	signer, err := n.loadSigner(used, logs)
	if err != nil {
		return err
	}
	if err := n.checkKey(signer, used); err != nil {
		return err
	}
	if len(used) == 0 && !n.Settings.ReplaceKey {
		if err := n.checkKeyOfLogs(ctx, signer, logs); err != nil {
			return err
		}
	}
	n.Signer = signer
	return n.trustOwnKeys()
}

// loadSigner makes a key only in the default place, and only for a pipeline that has none.
func (n *Node) loadSigner(used []string, logs []format.LogID) (keyfile.Signer, error) {
	if n.Settings.Signer != nil {
		return *n.Settings.Signer, nil
	}
	path := n.Options.SigningKeyPath()
	signer, err := keyfile.LoadSigner(path)
	if errors.Is(err, fs.ErrNotExist) && n.Options.SigningKey == "" {
		if len(used)+len(logs) > 0 && !n.Settings.ReplaceKey {
			key := "a key"
			if len(used) > 0 {
				key = "the key " + used[len(used)-1]
			}
			return signer, fault.Usagef("the pipeline is signed with %s, and there is no %s; give that key%s",
				key, path, fault.CommandOnly(" with --signing-key, or start a new one with --replace-key"))
		}
		signer, err = keyfile.Generate(path)
	}
	if err == nil && n.Options.SigningKey == "" {
		err = signer.SavePublic(keyfile.PublicPath(path))
	}
	return signer, err
}

// checkKey refuses a key other than the last of those that the archive lists.
func (n *Node) checkKey(signer keyfile.Signer, used []string) error {
	if len(used) == 0 || used[len(used)-1] == signer.Public || n.Settings.ReplaceKey {
		return nil
	}
	return n.errOtherKey("the key "+used[len(used)-1], signer)
}

// checkKeyOfLogs stands in for checkKey if the archive has lost its list of keys.
func (n *Node) checkKeyOfLogs(ctx context.Context, signer keyfile.Signer, logs []format.LogID) error {
	own, err := trust.New(signer.Public)
	if err != nil || len(logs) == 0 {
		return err
	}
	for _, log := range logs {
		newest, err := n.Catalog.Log(log).Latest(ctx)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if _, unsigned := own.Signers(newest.Head); unsigned == nil {
			return nil
		}
	}
	return n.errOtherKey("one key", signer)
}

func (n *Node) errOtherKey(key string, signer keyfile.Signer) error {
	return fault.Usagef("the pipeline is signed with %s, but %s is another key, %s; give the right one%s",
		key, fault.Wording{Command: n.Options.SigningKeyPath(), Library: "the signer"}, signer.Public,
		fault.CommandOnly(" with --signing-key, or replace it with --replace-key"))
}

// trustOwnKeys gives the guard the node's own key and the earlier ones that the operator named.
// A node that does not sign takes its own from the key files, if there are any.
func (n *Node) trustOwnKeys() error {
	own := []string{n.Signer.Public}
	if n.Signer.Public == "" {
		path := n.Options.SigningKeyPath()
		signer, err := keyfile.LoadSigner(path)
		if err != nil && keyfile.IsRemote(path) && len(n.Settings.EarlierKeys) == 0 {
			return err
		}
		own = []string{signer.Public}
		if err != nil {
			own, _ = keyfile.LoadPublic(keyfile.PublicPath(path)) // Without either file it has no key.
		}
	}
	var err error
	if n.guard.Keys, err = trust.New(append(own, n.Settings.EarlierKeys...)...); err != nil {
		return fault.Usagef("%w", err)
	}
	return nil
}

// registerKey adds the node's key to the archive's list, unless it is the last there.
func (n *Node) registerKey(ctx context.Context) error {
	for range trust.MaxKeys {
		used, err := n.Catalog.Keys(ctx)
		if err == nil {
			err = n.checkKey(n.Signer, used)
		}
		switch {
		case err != nil:
			return err
		case len(used) > 0 && used[len(used)-1] == n.Signer.Public:
			return nil
		case len(used) == trust.MaxKeys:
			return fault.Usagef("the pipeline has had %d keys, which is the most allowed; start another%s", len(used), fault.CommandOnly(" with --pipeline"))
		}
		if err := n.createLine(ctx, format.KeyName(n.Catalog.Pipeline, len(used)), []byte(n.Signer.Public)); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return errors.New("other nodes keep replacing the pipeline's key")
}
