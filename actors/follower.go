package actors

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
)

const (
	followRetry    = 500 * time.Millisecond
	followWarnings = time.Minute
)

// mergeable is news of a log, of which later news makes earlier news needless.
type mergeable[N any] interface{ Merge(N) N }

// followWork is the I/O of a follower. Its calls never overlap.
type followWork[N any] interface {
	// Scan returns news of every log, so that a lost message costs only time.
	Scan(context.Context) (map[format.LogID]N, error)
	// Step does a bounded part of the work on a log, and reports whether there may be more.
	Step(context.Context, format.LogID, N) (more bool, err error)
}

// follower is the actor behind the announcer and the auditor. It keeps the latest news of
// each log, and works on those with news in turn, one step at a time. Its memory depends on
// the number of logs, not on how far behind it is.
type follower[N mergeable[N]] struct {
	work      followWork[N]
	trouble   string // what to log when the work fails
	scanEvery time.Duration
	clock     clockwork.Clock
	logger    *slog.Logger

	ctx     context.Context
	cancel  context.CancelFunc
	send    func(message any)
	stop    func()
	running sync.WaitGroup

	news    map[format.LogID]N
	due     []format.LogID
	resting []format.LogID // failed, and due again at the next retry
	scanDue bool
	busy    bool
	ticks   int // since the last scan ended
	// problem is the last failure, and failingSince the first since the last success.
	problem        error
	failingSince   time.Time
	warned         time.Time
	flushes        []followFlush
	flushUnscanned bool
	scanFailed     bool
}

type (
	followNews[N any] struct {
		log  format.LogID
		news N
	}
	followTick           struct{}
	followScanned[N any] struct {
		news map[format.LogID]N
		err  error
	}
	followStepped struct {
		log  format.LogID
		more bool
		err  error
	}
	// followFlush is answered once nothing is left to do, or the work has failed for patience.
	followFlush struct {
		patience time.Duration
		done     chan<- error
	}
)

func (f *follower[N]) start(ctx context.Context, s *System) {
	f.ctx, f.cancel = context.WithCancel(ctx)
	f.scanDue = true
	root := s.actors.Root
	pid := root.Spawn(actor.PropsFromFunc(f.receive))
	f.send = func(message any) { root.Send(pid, message) }
	f.stop = func() { _ = root.StopFuture(pid).Wait() } // Receive never blocks, so this cannot time out.
	f.running.Go(func() {
		ticker := f.clock.NewTicker(followRetry)
		defer ticker.Stop()
		for f.ctx.Err() == nil {
			f.send(followTick{})
			select {
			case <-ticker.Chan():
			case <-f.ctx.Done():
			}
		}
	})
}

// close returns once no work is in flight.
func (f *follower[N]) close() {
	f.cancel()
	f.stop()
	f.running.Wait()
}

func (f *follower[N]) tell(log format.LogID, news N) { f.send(followNews[N]{log, news}) }

func (f *follower[N]) flush(ctx context.Context, patience time.Duration) error {
	done := make(chan error, 1)
	f.send(followFlush{patience, done})
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

func (f *follower[N]) receive(c actor.Context) {
	switch m := c.Message().(type) {
	case followNews[N]:
		f.hear(m.log, m.news)
	case followTick:
		f.ticks++
		f.scanDue = f.scanDue || f.scanFailed || f.ticks >= int(f.scanEvery/followRetry)
		f.due, f.resting = append(f.due, f.resting...), nil
	case followFlush:
		f.flushes, f.scanDue, f.flushUnscanned = append(f.flushes, m), true, true
	case followScanned[N]:
		// Counting from a scan's end keeps slow scans from crowding out the steps. A flush
		// that came meanwhile still needs a scan of its own.
		f.busy, f.scanFailed, f.ticks = false, m.err != nil, 0
		f.scanDue = f.flushUnscanned
		f.note(m.err)
		for _, log := range slices.SortedFunc(maps.Keys(m.news), format.LogID.Compare) {
			f.hear(log, m.news[log])
		}
	case followStepped:
		f.stepped(m)
	default:
		return
	}
	f.proceed()
	f.answerFlushes()
}

func (f *follower[N]) hear(log format.LogID, news N) {
	if f.news == nil {
		f.news = map[format.LogID]N{}
	}
	f.news[log] = f.news[log].Merge(news)
	if !slices.Contains(f.due, log) && !slices.Contains(f.resting, log) {
		f.due = append(f.due, log)
	}
}

func (f *follower[N]) stepped(m followStepped) {
	f.busy = false
	switch {
	case m.err != nil:
		f.due = slices.DeleteFunc(f.due, func(log format.LogID) bool { return log == m.log })
		f.resting = append(f.resting, m.log)
		if !errors.Is(m.err, bus.ErrHeld) {
			f.note(m.err)
		}
	case m.more:
		f.hear(m.log, f.news[m.log])
		f.failingSince = time.Time{}
	}
}

// note keeps a failure, and warns of it now and then.
func (f *follower[N]) note(err error) {
	if err == nil || f.ctx.Err() != nil {
		return
	}
	now := f.clock.Now()
	if f.problem = err; f.failingSince.IsZero() {
		f.failingSince = now
	}
	if now.Sub(f.warned) >= followWarnings {
		f.warned = now
		f.logger.Warn(f.trouble, "error", err)
	}
}

// proceed starts the next work. A panic in it is one more failure to try again after, since
// the work keeps its place in NATS.
func (f *follower[N]) proceed() {
	switch {
	case f.busy || f.ctx.Err() != nil:
	case f.scanDue:
		f.busy, f.scanDue, f.flushUnscanned = true, false, false
		f.running.Go(func() {
			var m followScanned[N]
			m.err = guard(func() (err error) {
				m.news, err = f.work.Scan(f.ctx)
				return err
			})
			f.send(m)
		})
	case len(f.due) > 0:
		m, news := followStepped{log: f.due[0]}, f.news[f.due[0]]
		f.busy, f.due = true, f.due[1:]
		f.running.Go(func() {
			m.err = guard(func() (err error) {
				m.more, err = f.work.Step(f.ctx, m.log, news)
				return err
			})
			f.send(m)
		})
	}
}

func (f *follower[N]) answerFlushes() {
	if f.busy || f.ctx.Err() != nil {
		return
	}
	finished := len(f.resting) == 0 && !f.scanFailed
	if finished {
		f.problem, f.failingSince = nil, time.Time{}
	}
	f.flushes = slices.DeleteFunc(f.flushes, func(flush followFlush) bool {
		over := finished || !f.failingSince.IsZero() && f.clock.Since(f.failingSince) >= flush.patience
		if over {
			flush.done <- f.problem
		}
		return over
	})
}
