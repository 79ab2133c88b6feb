package actors

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/time/rate"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/read/audit"
	"github.com/epochseal/epochseal/messages"
)

const (
	auditorScanEvery       = 10 * time.Second
	auditorReadLedgerEvery = 2 * time.Second
	auditorOverseeEvery    = 5 * time.Second
	auditorFlushTimeout    = 5 * time.Second
)

// Audit runs an auditor actor for as long as the caller reads its verdicts. The sequence ends
// without an error when ctx is done.
func (s *System) Audit(ctx context.Context, config audit.Config) iter.Seq2[messages.Verdict, error] {
	return func(yield func(messages.Verdict, error) bool) {
		a := &auditor{verdicts: make(chan messages.Verdict), handled: make(chan struct{})}
		var err error
		if a.Auditor, err = audit.New(config, a.report); err != nil {
			yield(messages.Verdict{}, err)
			return
		}
		running, cancel := context.WithCancel(ctx)
		ended := make(chan struct{})
		defer func() { cancel(); <-ended }()
		go func() { defer close(ended); err = a.run(running, s) }()
		for {
			select {
			case verdict := <-a.verdicts:
				if !yield(verdict, nil) {
					return
				}
				select {
				case a.handled <- struct{}{}:
				case <-running.Done():
				}
			case <-ended:
				if err != nil && ctx.Err() == nil {
					yield(messages.Verdict{}, err)
				}
				return
			}
		}
	}
}

type auditor struct {
	*audit.Auditor
	follower[audit.Update]
	verdicts chan messages.Verdict
	handled  chan struct{}
	reading  context.Context // ends when the caller stops reading verdicts
}

// report hands verdict to the caller's loop, and waits until the loop's body has returned. The
// auditor's cursor therefore never passes a verdict that a crashing caller has not handled.
func (a *auditor) report(ctx context.Context, verdict messages.Verdict) error {
	select {
	case a.verdicts <- verdict:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-a.handled:
		return nil
	case <-a.reading.Done():
		return a.reading.Err()
	}
}

func (a *auditor) run(ctx context.Context, s *System) error {
	a.reading = ctx
	a.follower = follower[audit.Update]{
		work: a.Auditor, warning: "the audit is held up; trying again", scanEvery: auditorScanEvery, clock: clockwork.NewRealClock(), logger: a.Logger,
	}
	if a.UntilEnd {
		return a.runToEnd(ctx, s)
	}
	ctx, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	a.start(ctx, s)
	defer a.Stop()
	var listening sync.WaitGroup
	if a.Ledger != nil {
		listening.Go(func() {
			halt(a.repeat(ctx, auditorReadLedgerEvery, "the ledger cannot be read, so no verdict is held against it", func() error { return a.ReadLedger(ctx, a.notify) }))
		})
	}
	listening.Go(func() {
		halt(a.repeat(ctx, auditorOverseeEvery, "the register is not checked or not cosigned; trying again", func() error { return a.Oversee(ctx) }))
	})
	halt(a.repeat(ctx, 0, "events cannot be followed; trying again", func() error { return a.Hear(ctx, a.notify) }))
	listening.Wait()
	return context.Cause(ctx)
}

// runToEnd reads the ledger before any entry, so that each verdict names its anchor.
func (a *auditor) runToEnd(ctx context.Context, s *System) error {
	if a.Ledger != nil {
		if err := a.ReadLedger(ctx, a.enqueue); err != nil {
			return err
		}
	}
	a.start(ctx, s)
	defer a.Stop()
	if err := a.flush(ctx, auditorFlushTimeout); err != nil {
		return err
	}
	return a.Finish(ctx)
}

// repeat calls work, with a pause between calls, until ctx ends or work reports a usage error.
func (a *auditor) repeat(ctx context.Context, pause time.Duration, warning string, work func() error) error {
	warnings := rate.Sometimes{Interval: warnEvery}
	for {
		wait, err := pause, work()
		if ctx.Err() != nil || fault.ClassOf(err) == fault.Usage {
			return err
		}
		if err != nil {
			wait = max(pause, followerRetry.Max)
			warnings.Do(func() { a.Logger.Warn(warning, "error", err) })
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}
