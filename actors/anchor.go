package actors

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/write/anchoring"
	"github.com/epochseal/epochseal/internal/write/anchoring/worker"
)

// The anchor actor's messages.
type (
	// anchorWake says that a time has come, or that the handle holds notifications.
	anchorWake    struct{}
	anchorOutcome struct {
		plan *anchoring.Plan
		task anchoring.Task
		err  error
	}
)

// anchorActor gives an anchoring.Plan its clock and runs its tasks, each in a goroutine.
// All it knows is also in the archive and on the ledger, so after a panic, or when the
// ledger changes, it starts over with a new plan.
type anchorActor struct {
	*anchorHandle
	plan   *anchoring.Plan
	worker *worker.Worker
	cancel context.CancelFunc
	timer  clockwork.Timer
	// warned is when the current problem was last logged, or zero if there is none.
	warned time.Time
}

func (a *anchorActor) Receive(c actor.Context) {
	switch message := c.Message().(type) {
	case *actor.Started:
		a.begin()
	case *actor.Restarting:
		a.end()
		return
	case *actor.Stopping:
		a.end()
		worker, cursors := a.worker, a.plan.Cursors()
		go a.finish(func() error { return worker.Do(cursors) })
		return
	case anchorOutcome:
		a.take(message)
	case anchorWake:
	default:
		return
	}
	a.step(c.Self())
}

func (a *anchorActor) begin() {
	ctx, cancel := context.WithCancel(context.Background())
	a.plan, a.worker, a.cancel = anchoring.NewPlan(a.config.Policy, rand.Float64), worker.New(ctx, a.config), cancel
}

func (a *anchorActor) end() {
	if a.cancel(); a.timer != nil {
		a.timer.Stop()
	}
}

func (a *anchorActor) take(outcome anchorOutcome) {
	if outcome.plan != a.plan {
		return
	}
	if errors.Is(outcome.err, anchoring.ErrChanged) {
		a.config.Logger.Warn("anchoring starts over", "cause", outcome.err)
		a.end()
		a.begin()
		return
	}
	for _, anchor := range a.plan.Finish(outcome.task, outcome.err, a.config.Clock.Now()) {
		a.config.Logger.Debug("anchored", "log", anchor.Head.Log.String(), "entries", anchor.HeadSize, "tx", anchor.TxID)
		if a.config.OnAnchored != nil {
			a.config.OnAnchored(anchor)
		}
	}
}

func (a *anchorActor) step(self *actor.PID) {
	a.drain(a.plan.Notify)
	a.plan.Rescan(a.tickets.Load())
	now := a.config.Clock.Now()
	tasks, wake := a.plan.Next(now)
	for _, task := range tasks {
		plan, worker := a.plan, a.worker
		a.tasks.Go(func() {
			// A panic fails the task rather than the process, so that sealing goes on.
			err := guard(func() error { return worker.Do(task) })
			a.root.Send(self, anchorOutcome{plan, task, err})
		})
	}
	if a.timer != nil {
		a.timer.Stop()
	}
	if !wake.IsZero() {
		a.timer = a.config.Clock.AfterFunc(wake.Sub(now), func() { a.root.Send(self, anchorWake{}) })
	}
	status := a.plan.Status(now)
	a.report(status, now)
	a.show(status)
}

func (a *anchorActor) report(status anchoring.Status, now time.Time) {
	switch {
	case status.Problem != nil && now.Sub(a.warned) >= warnEvery:
		a.warned = now
		a.config.Logger.Warn("anchoring is delayed; sealing is not", "cause", status.Problem, "unanchored", status.Unanchored)
	case status.Problem == nil && !a.warned.IsZero() && status.Since.IsZero():
		a.warned = time.Time{}
		a.config.Logger.Info("anchoring has caught up")
	}
}
