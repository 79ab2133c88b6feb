package node

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/write/registrar"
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
	n.Signer = signer
	h, err := n.trustOwnKeys(ctx)
	if err != nil {
		return err
	}
	retired := n.registrar.CheckNotRetired(h, signerOf(signer).Key)
	if fault.ClassOf(retired) == fault.Usage {
		return retired
	}
	if err := cmp.Or(n.checkKey(signer, used), retired, registrar.Confirm(h, n.Settings.Register.Origin, n.Settings.Register.Continues)); err != nil {
		return err
	}
	if len(used) == 0 && !n.Settings.ReplaceKey {
		return n.checkKeyOfLogs(ctx, signer, logs)
	}
	return nil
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
	if len(used) == 0 || trust.Same(used[len(used)-1], signer.Public) || n.Settings.ReplaceKey {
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

// trustOwnKeys gives the guard the node's own key and the earlier ones that the operator named, and those
// that the register proves under them. It returns the register.
// A node that does not sign takes its own from the key files, if there are any.
func (n *Node) trustOwnKeys(ctx context.Context) (h register.History, err error) {
	own := []string{n.Signer.Public}
	if n.Signer.Public == "" {
		path := n.Options.SigningKeyPath()
		signer, err := keyfile.LoadSigner(path)
		if err != nil && keyfile.IsRemote(path) && len(n.Settings.EarlierKeys) == 0 {
			return h, err
		}
		own = []string{signer.Public}
		if err != nil {
			own, _ = keyfile.LoadPublic(keyfile.PublicPath(path)) // Without either file it has no key.
		}
	}
	if n.registrar.Pinned, err = trust.New(append(own, n.Settings.EarlierKeys...)...); err != nil {
		return h, fault.Usagef("%w", err)
	}
	return n.trustRegister(ctx)
}

// Superseded returns an error once the archive lists a later key than the node's own. That list proves
// nothing, and serves here only as the signal to stop.
func (n *Node) Superseded(ctx context.Context) error {
	used, err := n.Catalog.Keys(ctx)
	if err != nil || len(used) == 0 || trust.Same(used[len(used)-1], n.Signer.Public) {
		return err
	}
	return fault.Usagef("the pipeline's key is being handed over to %s, so this process signs nothing more; start it again with that key%s, and nothing is lost",
		used[len(used)-1], fault.CommandOnly(" as --signing-key"))
}

// listKey adds a key to the archive's list, unless it is the last there. It adds the key only directly
// behind those that mayFollow has accepted, even if other processes add keys meanwhile.
func (n *Node) listKey(ctx context.Context, signer keyfile.Signer, mayFollow func(used []string) error) error {
	for range trust.MaxKeys {
		used, err := n.Catalog.Keys(ctx)
		if err == nil {
			err = mayFollow(used)
		}
		switch {
		case err != nil:
			return err
		case len(used) > 0 && trust.Same(used[len(used)-1], signer.Public):
			return nil
		case len(used) == trust.MaxKeys:
			return fault.Usagef("the pipeline has had %d keys, which is the most allowed; start another%s", len(used), fault.CommandOnly(" with --pipeline"))
		}
		if err := n.createLine(ctx, format.KeyName(n.Catalog.Pipeline, len(used)), []byte(signer.Public)); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return errors.New("other nodes keep replacing the pipeline's key")
}
