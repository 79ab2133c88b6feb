package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/app/cluster"
	"github.com/epochseal/epochseal/internal/app/web"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/audit"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/messages"
)

type auditFlags struct {
	audit.Config
	nats bus.Options
	trustFlags
	cosignFlags
	pinned bool
	http   func() web.Options
}

func (a *app) auditCommand() *cobra.Command {
	var f auditFlags
	command := &cobra.Command{
		Use:   "audit",
		Short: "Check each window as it is announced",
		Long: `Follow a pipeline's events on NATS, check each entry in the archive against the public key
and the ledger, and print and publish a verdict. Events are only hints: the auditor also finds
what was not announced, and ignores what is forged. It needs no right to write to the archive
or the ledger.

Auditors with the same --audit-group share the work and resume where the group stopped. A new
group starts at the first entry. Each start checks again what the group found not to pass.
With --cosign it also cosigns each summary of the register under which everything has passed, and
publishes that for the pipeline to store. It keeps a file beside its key, and signs nothing after a failure.

The exit status is 1 if any verdict of this run failed. It is not 0 if the audit ends, or is
stopped, while it withholds its cosignature.`,
		Example: `  epochseal audit --key signer.pub
  epochseal audit --key signer.pub --cosign auditor.key
  epochseal audit --key signer.pub --audit-group regulator --nats tls://nats.example.org \
      --archive s3://evidence --ledger http://127.0.0.1:8570`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.audit(command.Context(), f) },
	}
	flags := command.Flags()
	f.addTrustFlags(command)
	f.addCosignFlags(command)
	flags.StringVar(&f.Group, "audit-group", audit.DefaultGroup, "`name` of the auditors that share the work")
	flags.BoolVar(&f.UntilEnd, "until-end", false, "stop once all that is in the archive has a verdict")
	flags.BoolVar(&f.Offline, "offline", false, "do not read the ledger or ask witnesses")
	addNATSFlags(command, &f.nats, "the server that run embeds in --dir")
	f.http = a.addHTTPFlags(command, "", "/metrics, /healthz and /readyz")
	return command
}

func (a *app) audit(ctx context.Context, f auditFlags) error {
	if f.Offline {
		a.noteUnused("with --offline", ledgerFlags...)
	}
	closeBus, err := a.openAudit(ctx, &f)
	if err != nil {
		return err
	}
	defer closeBus()
	if f.Cosigner, err = a.openCosigner(f.cosignFlags, verify.Options{Catalog: f.Catalog, Keys: f.Keys, Pinned: f.pinned}); err != nil {
		return err
	} else if f.Cosigner != nil {
		defer f.Cosigner.Close()
	}
	var vouched atomic.Pointer[finding.Report]
	f.OnTrust = vouched.Store
	f.OnCosigned = func(head register.Head) {
		a.out.Noticef("Cosigned the register's head of size %d as %s.", head.Size, text.Safe(f.Cosigner.Name()))
	}
	var withheld error // It is read only once the audit has ended.
	f.OnWithheld = func(why error) { withheld = why }
	count, failed, stop, err := web.ServeVerdicts(ctx, f.http(), f.Bus.Ready)
	if err != nil {
		return err
	}
	defer stop()
	f.OnFailed = failed
	var tip *messages.Tip
	system := actors.NewSystem(a.logger)
	defer system.Close()
	outcomes := map[messages.Outcome]int{}
	for verdict, err := range system.Audit(ctx, f.Config) {
		if err != nil && outcomes[messages.Failed] == 0 {
			return err
		} else if err != nil {
			a.out.Noticef("The audit ended early: %v", err)
			break
		}
		outcomes[verdict.Outcome]++
		count(verdict)
		if verdict.Tip != nil && (tip == nil || tip.Height != verdict.Tip.Height) {
			tip = verdict.Tip
			a.showTip(tip)
		}
		a.out.Linef("%s", verdictLine(verdict))
		a.out.Object(verdict)
		if a.out.Err() != nil {
			return a.out.Err()
		}
	}
	a.out.Noticef("%d passed, %d failed and %d unchecked in this run of group %s.", outcomes[messages.Passed], outcomes[messages.Failed], outcomes[messages.Unchecked], f.Group)
	// The sentence is a notice, since programs take each line of the output for a verdict.
	summary := cmp.Or(vouched.Load(), new(finding.Report)).Summary()
	unmet := summary.Verdict != finding.Passed
	if summary.KeyPinned = f.pinned; outcomes[messages.Failed]+outcomes[messages.Unchecked] > 0 {
		summary.Verdict = finding.Failed
	}
	a.out.Noticef("%s", summary.TrustSentence())
	switch {
	case outcomes[messages.Failed] > 0:
		return fault.Evidencef("the evidence does not hold; `epochseal verify` gives the whole report")
	case outcomes[messages.Unchecked] > 0:
		return fault.Haltf("not everything could be checked; the verdicts say why, and the next audit checks it again")
	case unmet:
		return fault.Haltf("the audit stopped before its requirements were met: %w", vouched.Load().Findings()[0])
	case withheld != nil:
		return withheld
	case f.UntilEnd:
		return ctx.Err()
	}
	return nil
}

func (a *app) openAudit(ctx context.Context, f *auditFlags) (closeBus func(), err error) {
	w, o, err := a.awaitKeys(ctx, f)
	if err != nil {
		return nil, err
	}
	f.Catalog, f.Keys, f.Ledger, f.Require, f.Logger, f.pinned = o.Catalog, o.Keys, o.Ledger, o.Require, a.logger, o.Pinned
	if !o.Pinned {
		a.out.Noticef("The key comes from the operator; pin your own copy with --key.")
	}
	if !f.Offline && w.Options.LocalLedger() && !o.Require.NeedsAttesters() && f.cosignKey == "" {
		a.out.Noticef("Note: %s.", ledger.LocalNotice)
	}
	release := func() {}
	if f.nats.URL == "" {
		if f.nats, release, err = cluster.ReachEmbedded(ctx, w.Options, f.UntilEnd, a.logger); err != nil {
			return nil, err
		}
	}
	if f.Bus, err = bus.Connect(f.nats, w.Catalog.Pipeline, a.logger); err != nil {
		release()
		return nil, err
	}
	return func() { f.Bus.Close(); release() }, nil
}

// awaitKeys lets an auditor start before the pipeline, which has no key until its first records.
func (a *app) awaitKeys(ctx context.Context, f *auditFlags) (w *workspace.Workspace, o verify.Options, err error) {
	for told := false; ; told = true {
		if w, err = workspace.OpenToRead(ctx, a.workspace); err == nil {
			o, err = f.archiveOptions(ctx, w, f.Offline)
		}
		switch {
		case err != nil || len(o.Keys) > 0:
			return w, o, err
		case f.UntilEnd:
			return nil, o, fault.Usagef("%s has no key of pipeline %s; check --dir, --archive and --pipeline, or give the key with --key", w.Options.ArchiveLocation(), w.Catalog.Pipeline)
		case !told:
			a.out.Noticef("Waiting for pipeline %s to begin in %s.", w.Catalog.Pipeline, w.Options.ArchiveLocation())
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, o, ctx.Err()
		}
	}
}

func verdictLine(v messages.Verdict) string {
	what := fmt.Sprintf("%s up to entry %d", v.Origin, v.Index)
	if c := v.Checkpoint; c != nil {
		what = fmt.Sprintf("%s %s revision %d, %s", text.Safe(c.Station), c.WindowStart.Format(time.RFC3339Nano), c.Revision, text.Count(c.RecordCount, "record"))
	} else if v.Rejects != nil {
		what = fmt.Sprintf("%s entry %d, %s", v.Origin, v.Index, text.Count(v.Rejects.RecordCount, "reject"))
	}
	if v.Anchor != nil {
		what += ", anchored"
	}
	for _, finding := range v.Findings {
		what += ": " + finding.Kind + ": " + text.Safe(finding.Detail)
	}
	outcome := string(v.Outcome)
	if v.Outcome != messages.Passed {
		outcome = strings.ToUpper(outcome)
	}
	return fmt.Sprintf("%-6s  %s", outcome, what)
}
