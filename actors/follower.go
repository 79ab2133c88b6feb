package actors

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
)

var followerRetry = retry.Backoff{First: 250 * time.Millisecond, Max: 500 * time.Millisecond}

// mergeable is an update about one log. Merging two updates gives one that replaces both.
type mergeable[U any] interface{ Merge(U) U }

// followWork is the I/O of a follower. The follower makes one call at a time.
type followWork[U any] interface {
	// Scan returns an update for every log, so a lost notification only delays the work.
	Scan(context.Context) (map[format.LogID]U, error)
	// Step does a bounded part of the work on a log, and reports whether there may be more.
	Step(context.Context, format.LogID, U) (more bool, err error)
}

// follower is the actor behind the announcer, the auditor and each attester. It keeps one merged update for each
// log, and steps through the updated logs in turn. Its memory use depends on the number of logs,
// not on its backlog.
type follower[U mergeable[U]] struct {
	work      followWork[U]
	warning   string // what to log when the work fails
	scanEvery time.Duration
	// rest is the pause after each pass over the updated logs, unless it has left work undone or a flush waits.
	rest   time.Duration
	retry  retry.Backoff // followerRetry if it is zero
	clock  clockwork.Clock
	logger *slog.Logger

	ctx     context.Context
	cancel  context.CancelFunc
	root    *actor.RootContext
	pid     *actor.PID
	running sync.WaitGroup

	updates          map[format.LogID]U
	due              []format.LogID
	failed           []format.LogID // logs that become due again at the next retry
	passLeft         int            // steps until the pass ends
	lagging, resting bool
	busy             bool // a Scan or Step is running
	flushes          []flushRequest

	scanTimer           clockwork.Timer
	scanDue, scanFailed bool
	retries             int // since the follower last had nothing to do
	retryScheduled      bool
	problem             error     // the last failure
	failingSince        time.Time // of the first failure since the last success
	warned              time.Time
}

// The messages of a follower.
type (
	logUpdate[U any] struct {
		log    format.LogID
		update U
	}
	startScan       struct{}
	startRetry      struct{}
	endRest         struct{}
	scanDone[U any] struct {
		updates map[format.LogID]U
		err     error
	}
	stepDone struct {
		log  format.LogID
		more bool
		err  error
	}
	// flushRequest is answered once nothing is left to do, or the work has failed for timeout.
	flushRequest struct {
		timeout time.Duration
		done    chan<- error
	}
)

func (f *follower[U]) start(ctx context.Context, s *System) {
	f.ctx, f.cancel = context.WithCancel(ctx)
	f.root = s.actors.Root
	f.pid = f.root.Spawn(actor.PropsFromFunc(f.receive))
	// The first scan sets the timer. Were it to fire before it is stored here, the actor would race for it.
	f.scanTimer = f.clock.AfterFunc(365*24*time.Hour, func() { f.send(startScan{}) })
	f.send(startScan{})
}

// Stop returns once no Scan or Step is running.
func (f *follower[U]) Stop() {
	f.cancel()
	_ = f.root.StopFuture(f.pid).Wait() // receive never blocks, so this cannot time out.
	f.scanTimer.Stop()
	f.running.Wait()
}

func (f *follower[U]) send(message any) { f.root.Send(f.pid, message) }

func (f *follower[U]) notify(log format.LogID, update U) { f.send(logUpdate[U]{log, update}) }

func (f *follower[U]) flush(ctx context.Context, timeout time.Duration) error {
	done := make(chan error, 1)
	f.send(flushRequest{timeout, done})
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

func (f *follower[U]) receive(c actor.Context) {
	defer logPanic(f.logger, "follower")
	switch m := c.Message().(type) {
	case logUpdate[U]:
		f.enqueue(m.log, m.update)
	case startScan:
		f.scanDue = true
	case endRest:
		f.resting = false
	case startRetry:
		f.retryScheduled, f.scanDue = false, f.scanDue || f.scanFailed
		f.due, f.failed = append(f.due, f.failed...), nil
	case flushRequest:
		f.flushes, f.scanDue = append(f.flushes, m), true
	case scanDone[U]:
		// The interval starts when a scan ends, so that slow scans leave time for the steps.
		f.scanTimer.Reset(f.scanEvery)
		f.busy, f.scanFailed = false, m.err != nil
		f.recordFailure(m.err)
		for _, log := range slices.SortedFunc(maps.Keys(m.updates), format.LogID.Compare) {
			f.enqueue(log, m.updates[log])
		}
	case stepDone:
		f.finishStep(m)
		f.restAfterPass(m.more)
	default:
		return
	}
	f.startWork()
	if !f.retryScheduled && (f.scanFailed || len(f.failed) > 0) {
		f.retryScheduled = true
		f.retries++
		f.clock.AfterFunc(cmp.Or(f.retry, followerRetry).Pause(f.retries), func() { f.send(startRetry{}) })
	}
	f.answerFlushes()
}

func (f *follower[U]) enqueue(log format.LogID, update U) {
	if f.updates == nil {
		f.updates = map[format.LogID]U{}
	}
	f.updates[log] = f.updates[log].Merge(update)
	if !slices.Contains(f.due, log) && !slices.Contains(f.failed, log) {
		f.due = append(f.due, log)
	}
}

func (f *follower[U]) finishStep(m stepDone) {
	f.busy = false
	switch {
	case m.err != nil:
		f.due = slices.DeleteFunc(f.due, func(log format.LogID) bool { return log == m.log })
		f.failed = append(f.failed, m.log)
		if !errors.Is(m.err, bus.ErrHeld) {
			f.recordFailure(m.err)
		}
	case m.more:
		f.enqueue(m.log, f.updates[m.log])
		f.failingSince = time.Time{}
	}
}

func (f *follower[U]) restAfterPass(more bool) {
	f.lagging = f.lagging || more
	if f.passLeft--; f.passLeft > 0 && len(f.due) > 0 {
		return
	}
	if f.rest > 0 && !f.lagging && !f.resting {
		f.resting = true
		f.clock.AfterFunc(f.rest, func() { f.send(endRest{}) })
	}
	f.passLeft, f.lagging = 0, false
}

// recordFailure remembers err, and logs it at most once in warnEvery.
func (f *follower[U]) recordFailure(err error) {
	if err == nil || f.ctx.Err() != nil {
		return
	}
	logBug(f.logger, "follower", err)
	now := f.clock.Now()
	f.problem = err
	if f.failingSince.IsZero() {
		f.failingSince = now
	}
	if now.Sub(f.warned) >= warnEvery {
		f.warned = now
		f.logger.Warn(f.warning, "error", err)
	}
}

// startWork starts the next Scan or Step. A panic in either is retried like any other failure,
// which is safe because the work keeps its cursors in NATS.
func (f *follower[U]) startWork() {
	switch {
	case f.busy || f.ctx.Err() != nil:
	case f.scanDue:
		f.scanTimer.Stop()
		f.busy, f.scanDue, f.scanFailed = true, false, false
		f.running.Go(func() {
			updates, err := guard(func() (map[format.LogID]U, error) { return f.work.Scan(f.ctx) })
			f.send(scanDone[U]{updates, err})
		})
	case len(f.due) > 0 && (!f.resting || len(f.flushes) > 0):
		f.passLeft = cmp.Or(f.passLeft, len(f.due))
		log, update := f.due[0], f.updates[f.due[0]]
		f.busy, f.due = true, f.due[1:]
		f.running.Go(func() {
			more, err := guard(func() (bool, error) { return f.work.Step(f.ctx, log, update) })
			f.send(stepDone{log, more, err})
		})
	}
}

func (f *follower[U]) answerFlushes() {
	if f.busy || len(f.due) > 0 || f.ctx.Err() != nil {
		return
	}
	finished := len(f.failed) == 0 && !f.scanFailed
	if finished {
		f.problem, f.failingSince, f.retries = nil, time.Time{}, 0
	}
	f.flushes = slices.DeleteFunc(f.flushes, func(flush flushRequest) bool {
		over := finished || !f.failingSince.IsZero() && f.clock.Since(f.failingSince) >= flush.timeout
		if over {
			flush.done <- f.problem
		}
		return over
	})
}
