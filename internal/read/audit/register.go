package audit

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/cosigner"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/messages"
)

const (
	// vouchEvery spaces out the reading of attestations, and the questions to witnesses.
	vouchEvery = time.Minute
	// attestersGrace is how long an auditor that follows a pipeline waits for a first attestation.
	attestersGrace = 30 * time.Minute
)

// overseer is the state of Oversee. It has a register of its own, so that slow witnesses delay no verdict.
type overseer struct {
	register       *verify.Register
	began, vouched time.Time
	published      string // the note of the last cosignature

	mu       sync.Mutex
	anchored map[format.LogID]int64 // the sizes of the newest heads on a chain
}

func (o *overseer) noteAnchor(log format.LogID, anchor *ledger.Anchor) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if anchor.Ledger == ledger.MultiChain {
		o.anchored[log] = max(o.anchored[log], anchor.HeadSize)
	}
}

// Oversee checks the register and who vouches for it, and then cosigns its newest summary if it may.
// Call it again and again, one call at a time.
func (a *Auditor) Oversee(ctx context.Context) error {
	r := a.overseer.register
	report := &finding.Report{Pipeline: a.Catalog.Pipeline}
	if err := errors.Join(report.AddError(format.LogID{}, r.CheckUnchanged(ctx)), r.Read(ctx)); err != nil {
		return err
	}
	if r.Problem != nil {
		report.Add(*r.Problem)
	}
	if time.Since(a.overseer.vouched) >= vouchEvery {
		if err := a.vouch(ctx, report); err != nil {
			return err
		}
	}
	for _, f := range report.Findings() {
		early := f.Kind == finding.NotAttested && !a.UntilEnd && time.Since(a.overseer.began) < attestersGrace
		if f.Severity == finding.Notice || early {
			continue
		}
		if err := a.reportOnRegister(ctx, r.Size(), f); err != nil {
			return err
		}
	}
	return a.cosign(ctx)
}

// vouch judges the archive, as far as it goes now, by the auditor's requirements.
func (a *Auditor) vouch(ctx context.Context, report *finding.Report) error {
	r, scope := a.overseer.register, verify.Scope{}
	logs, err := a.Catalog.Logs(ctx)
	if err != nil {
		return err
	}
	for _, log := range logs {
		newest, err := a.Catalog.Log(log).Latest(ctx)
		if _, damaged := finding.FromError(log, err); err != nil && !damaged {
			return err
		}
		scope[log] = verify.Span{FirstWindow: 1, End: newest.Head.Size}
	}
	sizes, err := r.Vouch(ctx, verify.Vouching{Policy: a.Require, Scope: scope, Size: r.Size(), Offline: a.Offline}, report)
	if err != nil {
		return err
	}
	for _, state := range r.Logs() {
		var attested []format.Head
		for _, size := range sizes {
			if was := r.StateOf(state.ID(), size); was.Size > 0 {
				attested = append(attested, was.Head())
			}
		}
		if _, _, err := a.newest(ctx, state.ID(), attested...); err != nil {
			return err
		}
	}
	a.addLedgerVoucher(scope, report)
	if a.overseer.vouched = time.Now(); a.OnTrust != nil {
		a.OnTrust(report)
	}
	return nil
}

func (a *Auditor) addLedgerVoucher(scope verify.Scope, report *finding.Report) {
	a.overseer.mu.Lock()
	defer a.overseer.mu.Unlock()
	if len(a.overseer.anchored) == 0 {
		return
	}
	voucher := messages.Voucher{Assurance: messages.Anchored, AsOf: a.tip.Load().Time, Complete: true}
	for log, span := range scope {
		voucher.Complete = voucher.Complete && a.overseer.anchored[log] >= span.End
	}
	report.Vouchers = append(report.Vouchers, voucher)
}

// reportOnRegister delivers a verdict on the register of the given size, unless it has done so before.
func (a *Auditor) reportOnRegister(ctx context.Context, size int64, f finding.Finding) error {
	what := failure{register.ID(a.Catalog.Pipeline), f.Kind, size}
	if a.reported.Contains(what) {
		return nil
	}
	verdict := withFinding(a.verdict(what.log, max(size-1, 0)), f)
	verdict.Scope, verdict.Origin = messages.ScopeRegister, "epochseal/"+register.Folder(a.Catalog.Pipeline)
	if err := a.deliver(ctx, verdict); err != nil {
		return err
	}
	a.reported.Add(what, struct{}{})
	return nil
}

// challengeRegister holds the archive against a head of the register on the ledger.
func (a *Auditor) challengeRegister(ctx context.Context, seen ledger.RegisterSighting) error {
	err := a.checker.WithRegister(func(r *verify.Register) error {
		if !slices.ContainsFunc(seen.Signers, func(key trust.Key) bool { return !r.Keys.Retired(key) }) {
			return nil
		}
		return r.Holds(ctx, seen.Head.Head, "transaction "+seen.Item.TxID)
	})
	if f, found := errors.AsType[finding.Finding](err); found {
		return a.reportOnRegister(ctx, seen.Head.Size, f)
	}
	return err
}

// cosign publishes the cosignature of the newest summary, unless this process has done so already.
func (a *Auditor) cosign(ctx context.Context) error {
	if a.Cosigner == nil {
		return nil
	}
	cosignature, err := a.Cosigner.Cosign(ctx, cosigner.Verified{})
	if a.OnWithheld != nil && (err == nil || fault.Permanent(err)) {
		a.OnWithheld(err)
	}
	if f, found := errors.AsType[finding.Finding](err); found {
		return errors.Join(a.reportOnRegister(ctx, a.overseer.register.Size(), f), err)
	}
	if err != nil || cosignature.Note == a.overseer.published {
		return err
	}
	message := bus.Message{Subject: messages.Subject(a.Catalog.Pipeline, messages.KindCosignature, ""), Data: cosignature.Encode()}
	if err := a.Bus.Publish(ctx, []bus.Message{message}); err != nil {
		return err
	}
	a.overseer.published = cosignature.Note
	if head, err := register.ParseHead(cosignature.Note); err == nil && a.OnCosigned != nil {
		a.OnCosigned(head.Head)
	}
	return nil
}
