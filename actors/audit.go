package actors

import (
	"cmp"
	"context"
	"crypto/tls"
	"iter"
	"log/slog"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/read/audit"
	"github.com/epochseal/epochseal/internal/read/cosigner"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/messages"
)

// AuditConfig tells Audit where the evidence is. NATS, Archive and PublicKeys are required.
type AuditConfig struct {
	// NATS is a server's URL, or several with commas between. It may hold a user and password.
	NATS string
	// NATSCredentials is the path of a credentials file.
	NATSCredentials string
	NATSTLS         *tls.Config
	// Archive is a folder or an s3:// URL. It is only read.
	Archive string
	// Ledger is a folder or MultiChain's RPC URL, with its credentials. It is only read.
	// Without one, no verdict has an anchor.
	Ledger string
	// Pipeline defaults to the archive's only one, or else "weather".
	Pipeline string
	// PublicKeys are the keys to trust, each as the text of a signer.pub.
	PublicKeys []string
	// Require says who must vouch beside the operator. What is not met gives a verdict of messages.ScopeRegister.
	Require messages.Requirements
	// CosignKey, if set, is the file of an auditor's key, as `epochseal keygen --auditor` writes it. The auditor
	// then cosigns each summary that passes, and keeps a durable file beside the key. It cosigns no summary that
	// lacks a head that it saw over MaxLag ago, which defaults to 30 minutes.
	CosignKey string
	MaxLag    time.Duration
	// Group names a set of auditors that share the work and one position in each log. A new group
	// starts at the first entry. The default is "audit".
	Group string
	// UntilEnd ends the audit once every entry in the archive has a verdict.
	UntilEnd bool
	// Logger receives warnings about outages and ignored events. The default is slog.Default.
	Logger *slog.Logger
}

// Audit checks each entry of a pipeline as it is sealed, publishes a verdict on NATS, and yields
// the verdict. It trusts only the parts of an event that a trusted key has signed.
//
// Verdicts are delivered at least once: when a group resumes, it may repeat its last few. Audit
// waits for an outage to end, unless UntilEnd is set. The sequence ends after an error. It ends
// without an error when ctx is done.
func Audit(ctx context.Context, config AuditConfig) iter.Seq2[messages.Verdict, error] {
	return func(yield func(messages.Verdict, error) bool) {
		opened, err := config.open(ctx)
		if err != nil {
			yield(messages.Verdict{}, fault.Public(err))
			return
		}
		defer opened.Bus.Close()
		if config.CosignKey != "" {
			if opened.Cosigner, err = config.openCosigner(opened); err != nil {
				yield(messages.Verdict{}, fault.Public(err))
				return
			}
			defer opened.Cosigner.Close()
		}
		system := NewSystem(opened.Logger)
		defer system.Close()
		system.Audit(ctx, opened)(func(verdict messages.Verdict, err error) bool { return yield(verdict, fault.Public(err)) })
	}
}

func (c AuditConfig) open(ctx context.Context) (audit.Config, error) {
	if c.NATS == "" || c.Archive == "" {
		return audit.Config{}, fault.Usagef("an AuditConfig needs NATS and Archive")
	}
	w, err := workspace.OpenToRead(ctx, workspace.Options{Archive: c.Archive, Ledger: c.Ledger, Pipeline: c.Pipeline})
	if err != nil {
		return audit.Config{}, err
	}
	opened := audit.Config{
		Catalog: w.Catalog, Keys: c.PublicKeys, Group: c.Group, UntilEnd: c.UntilEnd, Logger: cmp.Or(c.Logger, slog.Default()),
	}
	if opened.Require, err = attestation.ParsePolicy(c.Require); err != nil {
		return audit.Config{}, err
	}
	if c.Ledger != "" {
		if opened.Ledger, err = w.OpenLedger(ctx); err != nil {
			return audit.Config{}, err
		}
	}
	opened.Bus, err = bus.Connect(bus.Options{URL: c.NATS, CredentialsFile: c.NATSCredentials, TLS: c.NATSTLS}, w.Catalog.Pipeline, opened.Logger)
	return opened, err
}

func (c AuditConfig) openCosigner(opened audit.Config) (*cosigner.Cosigner, error) {
	pinned, err := trust.Parse(c.PublicKeys...)
	if err != nil {
		return nil, err
	}
	return cosigner.Open(cosigner.Config{Catalog: opened.Catalog, Pinned: pinned, KeyPath: c.CosignKey, Guessed: c.Pipeline == "", MaxLag: c.MaxLag})
}
