package node

import (
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/workspace"
)

// RotateKey hands the pipeline over from its signing key to next. It works beside running nodes, which stop
// signing. It calls handedOver once the register names the new key, and then waits until that is anchored and
// attested. After a failure it can be called again.
func RotateKey(ctx context.Context, w *workspace.Workspace, o Options, next keyfile.Signer, handedOver func(register.History)) (err error) {
	outgoing, err := keyfile.LoadSigner(w.Options.SigningKeyPath())
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Usagef("rotating takes the current key too, and there is no %s; give it with --signing-key, or if it is lost, seal with --replace-key", w.Options.SigningKeyPath())
	} else if err != nil {
		return err
	}
	n, err := openBeside(ctx, w, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close(context.WithoutCancel(ctx))) }()
	if n.Profile, err = w.Catalog.Profile(ctx); err != nil {
		return err
	}
	if err := n.handOver(ctx, outgoing, next); err != nil {
		return err
	}
	h, err := n.trustRegister(ctx)
	if err != nil {
		return err
	}
	handedOver(h)
	return n.Finish(ctx, nil)
}

func (n *Node) handOver(ctx context.Context, outgoing, next keyfile.Signer) error {
	from, to := signerOf(outgoing), signerOf(next)
	n.Signer, n.Settings.EarlierKeys = next, append(n.Settings.EarlierKeys, outgoing.Public)
	h, err := n.trustOwnKeys(ctx)
	if err == nil {
		err = n.CheckLedger(ctx)
	}
	switch {
	case err != nil:
		return err
	case h.Newest != nil && h.Key() == to.Key && (from.Key != to.Key || len(h.Chain) > 1):
		return nil
	case from.Key == to.Key:
		return fault.Usagef("--new-key is the key that signs now; make another with `epochseal keygen --signing-key FILE`")
	case h.Newest == nil:
		if h, err = n.startUnder(ctx, outgoing); err != nil {
			return err
		}
	}
	if h.Key() != from.Key {
		return n.errOtherKey("the key "+h.Key().Public("epochseal"), outgoing)
	}
	if err := n.registrar.CheckHandOver(ctx, h, to.Key); err != nil {
		return err
	}
	// Listing the key tells running nodes to stop, and keeps them from starting a log that has no fence.
	if err := n.listKey(ctx, next, func(used []string) error { return checkNoOtherHandover(used, outgoing, next) }); err != nil {
		return err
	}
	return n.registrar.HandOver(ctx, &from, to, next.Public)
}

// checkNoOtherHandover lets one handover be under way at a time. Of two at once, the one that lost could
// otherwise leave its key as the last in the list, which would stop every writer.
func checkNoOtherHandover(used []string, outgoing, next keyfile.Signer) error {
	if len(used) == 0 {
		return nil
	}
	last := used[len(used)-1]
	if trust.Same(last, outgoing.Public) || trust.Same(last, next.Public) {
		return nil
	}
	return fault.Usagef("a handover to another key has begun, %s; finish it with that key as --new-key, or give it up by running `epochseal seal` or `epochseal run` once with the current key and --replace-key", last)
}

// startUnder starts the register of a pipeline that has none, under the key that has signed it so far.
func (n *Node) startUnder(ctx context.Context, signer keyfile.Signer) (h register.History, err error) {
	used, err := n.Catalog.Keys(ctx)
	if err == nil {
		err = n.checkKey(signer, used)
	}
	if err == nil {
		err = n.registrar.Start(ctx, register.Start{Origin: n.Settings.Register.Origin, Profile: n.Profile, Key: signer.Public}, signerOf(signer))
	}
	if err != nil {
		return h, err
	}
	return n.trustRegister(ctx)
}
