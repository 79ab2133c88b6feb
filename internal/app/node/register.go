package node

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/write/attesting"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/registrar"
)

// RegisterOptions are the user's settings for the register. The zero value has the defaults.
type RegisterOptions struct {
	// Origin and Continues are fixed when the register is started.
	Origin    string
	Continues *register.Predecessor
	// SummaryEvery is the least time between the summaries of a service. If it is 0, only Finish writes one.
	SummaryEvery time.Duration
	Attesters    attesting.Options
	// Auditors are those whose cosignatures a service stores. If there are none, it stores any.
	Auditors []cosign.Key
}

func (o RegisterOptions) check(pipeline string) error {
	if o.Origin != "" {
		if err := register.CheckOrigin(o.Origin); err != nil {
			return err
		}
	}
	if o.Continues != nil {
		if err := o.Continues.Check(pipeline); err != nil {
			return err
		}
	}
	return o.Attesters.Check()
}

// Attested reports whether o names a witness or an authority to ask.
func (o RegisterOptions) Attested() bool {
	return o.Attesters.Witnesses.NeedsWitnesses() || len(o.Attesters.Authorities) > 0
}

func signerOf(s keyfile.Signer) register.Signer {
	key, _ := trust.ParseKey(s.Public) // A Signer's public key is well-formed.
	return register.Signer{Signer: s, Key: key}
}

// trustRegister gives the guard the keys that the register proves under the node's own.
func (n *Node) trustRegister(ctx context.Context) (register.History, error) {
	h, unusable := n.registrar.Load(ctx)
	n.guard.Keys, _ = h.Trust(n.registrar.Pinned) // The keys are valid as far as trust goes.
	// To recognize its heads on the ledger, a node also takes the operator's word.
	stated, err := n.OperatorKeys(ctx)
	if err != nil {
		return h, err
	}
	if n.ledgerKeys, err = n.guard.Keys.With(stated...); err != nil {
		return h, fault.Evidencef("the archive's %s/keys is damaged: %w", n.Catalog.Pipeline, err)
	}
	if len(n.registrar.Pinned.Public()) == 0 {
		n.ledgerKeys, _ = h.Trust(n.ledgerKeys)
	}
	if unusable != nil {
		// If the whole archive is an older copy, that says more.
		return h, cmp.Or(n.compareArchive(ctx), unusable)
	}
	return h, nil
}

// joinRegister starts the register, or takes it over from a lost key. If that takes a key that the node was
// not given, the node says so, and seals without the register.
func (n *Node) joinRegister(ctx context.Context) error {
	o, signer := n.Settings.Register, signerOf(n.Signer)
	err := n.registrar.Start(ctx, register.Start{Origin: o.Origin, Profile: n.Profile, Key: n.Signer.Public, Continues: o.Continues}, signer)
	if err == nil {
		err = n.requireTurn(ctx, signer)
	}
	if errors.Is(err, registrar.ErrNeedsKey) {
		n.unregistered.Store(new(err))
		n.Settings.Logger.Warn("sealing goes on, but nothing new is summed up or attested", "cause", err)
	} else if err != nil {
		return err
	}
	h, err := n.trustRegister(ctx)
	if _, untrusted := h.Trust(n.registrar.Pinned); h.Newest != nil && untrusted == nil {
		n.first = h.Chain[0]
	}
	if h.Newest != nil {
		n.StartingHead = h.Newest.Head.Head
	}
	return err
}

// Continues returns the pipeline that this one continues and its last heads, or nil. The node must be established.
func (n *Node) Continues() (*register.Predecessor, register.Logs) {
	if n.first == nil {
		return nil, nil
	}
	return n.first.Entry.Start.Continues, n.first.Logs
}

// requireTurn makes sure that signer is the register's key.
func (n *Node) requireTurn(ctx context.Context, signer register.Signer) error {
	h, err := n.trustRegister(ctx)
	switch {
	case err != nil || h.Key() == signer.Key:
		return err
	case n.Settings.ReplaceKey:
		return n.registrar.HandOver(ctx, nil, signer, n.Signer.Public)
	}
	return fault.Usagef("%w: it is signed with the key %s, and has no handover to this one%s", registrar.ErrNeedsKey, h.Key().Public("epochseal"),
		fault.CommandOnly("; finish `epochseal rotate-key`, or if that key is lost, give --replace-key and its public half with --key"))
}

// RegisterKey returns the node's key under the register's origin, or "" if it does not write the register.
func (n *Node) RegisterKey() string {
	if n.first == nil || n.cannotRegister() != nil {
		return ""
	}
	return signerOf(n.Signer).Key.Public(n.first.Head.Origin)
}

// Summarize appends a summary to the register if anything has changed, and has it anchored and attested.
// It does nothing on a node that cannot write the register.
func (n *Node) Summarize(ctx context.Context) error {
	if n.cannotRegister() != nil || n.Signer.Public == "" {
		return nil //nolint:nilerr // RegisterProblem reports the cause, and sealing goes on.
	}
	err := n.registrar.Summarize(ctx, signerOf(n.Signer))
	n.notifyAnchor(format.Head{Log: register.ID(n.Catalog.Pipeline)})
	return err
}

// summaryCheckEvery is how often a service looks whether a summary is due.
const summaryCheckEvery = 5 * time.Second

// summarizeIfDue is Summarize, unless the newest entry is a summary that is younger than SummaryEvery.
// The time is in the entry, so the interval also holds across restarts and between the nodes of a cluster.
func (n *Node) summarizeIfDue(ctx context.Context) error {
	h, err := n.registrar.Load(ctx)
	if err == nil && h.Newest != nil && h.Newest.Entry.Summary != nil {
		if age := n.Settings.Clock.Since(h.Newest.Entry.Time); age >= 0 && age < n.Settings.Register.SummaryEvery {
			n.summaryProblem.Store(nil)
			return nil
		}
	}
	if err == nil {
		err = n.Summarize(ctx)
	}
	n.summaryProblem.Store(&err)
	return err
}

// RegisterProblem returns why this node writes no summary, or nil.
func (n *Node) RegisterProblem() error {
	if problem := n.summaryProblem.Load(); problem != nil && *problem != nil {
		return *problem
	}
	return n.cannotRegister()
}

// cannotRegister returns why this node cannot write the register, or nil.
func (n *Node) cannotRegister() error {
	if cause := n.unregistered.Load(); cause != nil {
		return *cause
	}
	return nil
}

var summaryRetry = retry.Backoff{First: 100 * time.Millisecond, Max: 5 * time.Second}

// summarizeAtEnd is Summarize for a command that ends. It waits out an outage as it would for the ledger.
func (n *Node) summarizeAtEnd(ctx context.Context) error {
	clock := n.Settings.Clock
	deadline := clock.Now().Add(cmp.Or(n.Settings.Anchor.Timeout, control.DefaultAnchorTimeout))
	for failures := 1; ; failures++ {
		err := n.Summarize(ctx)
		if err == nil || fault.Permanent(err) || ctx.Err() != nil {
			return err
		}
		if !clock.Now().Before(deadline) {
			return fault.Haltf("the register's summary could not be written: %w\nWhat is sealed is safe in the archive. %s", err,
				fault.Wording{Command: "Run `epochseal anchor` to finish", Library: "The next sealing writes it"})
		}
		select {
		case <-clock.After(summaryRetry.Pause(failures)):
		case <-ctx.Done():
		}
	}
}

// waitForAttesters waits until the register's newest summary is attested.
func (n *Node) waitForAttesters(ctx context.Context, actors control.Register) error {
	if !n.Settings.Register.Attested() {
		return nil
	}
	h, err := n.registrar.Trusted(ctx)
	if err != nil {
		return err
	}
	if cause := n.cannotRegister(); cause != nil {
		return fault.Haltf("nothing new is attested: %w", cause)
	}
	if h.Newest == nil || h.Newest.Entry.Summary == nil {
		if logs, err := n.Catalog.Logs(ctx); err != nil || len(logs) == 0 {
			return err
		}
		return fault.Haltf("nothing is attested, since the register does not end in a summary; give the signing key%s, so that one is written", fault.CommandOnly(" with --signing-key"))
	}
	return actors.Wait(ctx, h.Size(), n.Settings.Anchor.Timeout)
}
