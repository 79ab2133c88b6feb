package node

import (
	"context"
	"errors"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/write/anchoring/worker"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/logwriter"
)

// chainCheckTimeout is how long a silent chain can delay the start of sealing.
const chainCheckTimeout = 2 * time.Second

// CheckLedger refuses another chain than the pipeline's, and an archive that is behind the ledger or the
// state, or has forked from them. A ledger that does not answer in time passes: the anchor actor makes the
// same check before it publishes anything.
func (n *Node) CheckLedger(ctx context.Context) error {
	if n.Signer.Public == "" {
		if _, err := n.trustOwnKeys(ctx); err != nil {
			return err
		}
	}
	return n.compareArchive(ctx)
}

func (n *Node) compareArchive(ctx context.Context) error {
	if err := n.survey(ctx); err != nil {
		return err
	}
	return logwriter.RequireKnownArchive(ctx, n.Catalog, n.State)
}

func (n *Node) survey(ctx context.Context) error {
	keys, err := n.Catalog.WithListedKeys(ctx, n.ledgerKeys)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	survey := ledger.Survey{Keys: keys, Depth: 1}
	if !n.Options.LocalLedger() {
		silence := time.AfterFunc(chainCheckTimeout, cancel)
		defer silence.Stop()
		survey.Progress = func() { silence.Reset(chainCheckTimeout) }
	}
	identity, err := n.Ledger.Identity(ctx)
	if err == nil {
		_, err = worker.New(ctx, control.AnchorConfig{Catalog: n.Catalog, Ledger: n.Ledger, State: n.State}).Survey(identity, survey)
	}
	if fault.ClassOf(err) == fault.Evidence || errors.Is(err, ledger.ErrWrongLedger) {
		return err
	}
	if err != nil {
		n.Settings.Logger.Debug("the archive could not be compared with the ledger yet", "cause", err)
	}
	return nil
}
