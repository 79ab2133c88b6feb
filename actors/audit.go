package actors

import (
	"cmp"
	"context"
	"crypto/tls"
	"iter"
	"log/slog"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/read/audit"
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
	// Group names the auditors that share the work and their place in each log. A new group
	// starts at the first entry. It defaults to "audit".
	Group string
	// UntilEnd ends the audit once all that is in the archive has a verdict.
	UntilEnd bool
	// Logger hears of outages and ignored events. It defaults to slog.Default.
	Logger *slog.Logger
}

// Audit checks each entry of a pipeline as it is sealed, publishes a verdict on NATS, and
// yields it. It believes nothing in an event that a trusted key has not signed.
//
// Verdicts come at least once: those near the point where an audit stopped may come again
// when its group resumes. Outages are waited out, unless UntilEnd is set. An error ends the
// sequence, and so does the end of ctx, without one.
func Audit(ctx context.Context, config AuditConfig) iter.Seq2[messages.Verdict, error] {
	return func(yield func(messages.Verdict, error) bool) {
		opened, err := config.open(ctx)
		if err != nil {
			yield(messages.Verdict{}, fault.Public(err))
			return
		}
		defer opened.Bus.Close()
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
	if c.Ledger != "" {
		if opened.Ledger, err = w.OpenLedger(ctx); err != nil {
			return audit.Config{}, err
		}
	}
	opened.Bus, err = bus.Connect(bus.Options{URL: c.NATS, CredentialsFile: c.NATSCredentials, TLS: c.NATSTLS}, w.Catalog.Pipeline, opened.Logger)
	return opened, err
}
