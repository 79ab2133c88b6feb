package node

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// Establish creates the pipeline with profile p, this node's key and a register, or else checks that it
// has them. Nodes that race to create it agree, since each object is created only once.
// If p's salt is pending, the node's Profile names the secret on which they have agreed.
func (n *Node) Establish(ctx context.Context, p profile.Profile) error {
	if err := n.prepare(ctx); err != nil {
		return err
	}
	if err := n.registrar.CheckSuccession(ctx, n.Settings.Register.Continues, signerOf(n.Signer).Key); err != nil {
		return err
	}
	if err := n.storeProfile(ctx, &p); err != nil {
		return err
	}
	if _, err := n.Catalog.SaltSecret(ctx, &p); err != nil {
		return err
	}
	if err := n.checkCreatesOnce(ctx); err != nil {
		return err
	}
	n.Profile = p
	if err := n.listKey(ctx, n.Signer, func(used []string) error { return n.checkKey(n.Signer, used) }); err != nil {
		return err
	}
	n.guard.Superseded = n.Superseded
	if err := n.joinRegister(ctx); err != nil {
		return err
	}
	return n.forgetErased(ctx)
}

// prepare takes the key and compares the archive with the ledger, unless it has done so already.
func (n *Node) prepare(ctx context.Context) error {
	if n.prepared {
		return nil
	}
	err := n.takeKey(ctx)
	if err == nil {
		err = n.CheckLedger(ctx)
	}
	n.prepared = err == nil
	return err
}

func (n *Node) storeProfile(ctx context.Context, p *profile.Profile) error {
	stored, exists, err := n.StoredProfile(ctx)
	if err == nil && !exists {
		if err := n.checkProfileOfLogs(ctx, p); err != nil {
			return err
		}
		if err = n.createProfile(ctx, p); !errors.Is(err, fs.ErrExist) {
			return err
		}
		stored, err = n.Catalog.Profile(ctx)
	}
	if err != nil {
		return err
	}
	p.AdoptSalt(stored)
	if differences := profile.Differences(stored, *p); differences != nil {
		return fault.Usagef("the pipeline has another profile than this node: %s; use the same settings, or another %s", differences, fault.Flag("pipeline"))
	}
	return nil
}

// createProfile stores p, and settles its salt if it succeeds. The secret is stored first, so that no
// profile names one that is not there. A node that loses the race leaves a secret that nothing names.
func (n *Node) createProfile(ctx context.Context, p *profile.Profile) (err error) {
	own := *p
	if own.Salt == profile.SaltPending {
		if own.Salt, err = n.Catalog.NewSaltSecret(ctx); err != nil {
			return err
		}
	}
	line := format.Canonical(archive.StoredProfile{Version: own.Version(), Profile: own})
	if err = n.createLine(ctx, format.ProfileName(n.Catalog.Pipeline), line); err == nil {
		*p = own
	}
	return err
}

// checkProfileOfLogs keeps an archive that has lost its stored profile from getting another one than
// its logs have signed.
func (n *Node) checkProfileOfLogs(ctx context.Context, p *profile.Profile) error {
	logs, err := n.Catalog.Logs(ctx)
	if err != nil || len(logs) == 0 {
		return err
	}
	first, err := n.Catalog.Log(logs[0]).Segment(ctx, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // Another node is starting the log, or recovery will report the hole.
	}
	if err != nil || len(first.Entries) == 0 || first.Entries[0].Profile == nil {
		return err
	}
	p.AdoptSalt(first.Entries[0].Profile.Profile)
	if differences := profile.Differences(first.Entries[0].Profile.Profile, *p); differences != nil {
		return fault.Usagef("%s is missing, and log %s has another profile than this node: %s; restore the file, or use the log's settings",
			format.ProfileName(n.Catalog.Pipeline), logs[0], differences)
	}
	return nil
}

func (n *Node) createLine(ctx context.Context, name string, line []byte) error {
	line = append(line, '\n')
	return n.Catalog.Archive.Create(ctx, name, bytes.NewReader(line), int64(len(line)))
}
