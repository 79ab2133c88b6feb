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
	// anchorWake reports an expired timer, or a new notification or ticket in the handle.
	anchorWake    struct{}
	anchorOutcome struct {
		plan *anchoring.Plan
		task anchoring.Task
		err  error
	}
)

// anchorActor drives an anchoring.Plan: it supplies the time, and runs each task in a goroutine.
// All of its state can be read again from the archive and the ledger. So after a panic, or when the
// ledger changes, it simply starts a new plan.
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
	defer logPanic(a.config.Logger, "anchor")
	switch message := c.Message().(type) {
	case *actor.Started:
		a.startPlan()
	case *actor.Restarting:
		a.stopPlan()
		return
	case *actor.Stopping:
		a.stopPlan()
		go a.finish(a.worker, a.plan.Cursors())
		return
	case anchorOutcome:
		a.finishTask(message)
	case anchorWake:
	default:
		return
	}
	a.step(c.Self())
}

func (a *anchorActor) startPlan() {
	ctx, cancel := context.WithCancel(context.Background())
	a.plan, a.worker, a.cancel = anchoring.NewPlan(a.config.Policy, rand.Float64), worker.New(ctx, a.config), cancel
}

func (a *anchorActor) stopPlan() {
	a.cancel()
	if a.timer != nil {
		a.timer.Stop()
	}
}

// finish runs after the actor has stopped. It waits for the running tasks, and stores the cursors.
func (a *anchorActor) finish(w *worker.Worker, cursors *anchoring.Save) {
	a.tasks.Wait()
	if err := w.Do(cursors); err != nil {
		a.config.Logger.Warn("the next start will read its place from the ledger", "cause", err)
	}
	close(a.stopped)
}

func (a *anchorActor) finishTask(outcome anchorOutcome) {
	if outcome.plan != a.plan {
		return
	}
	if errors.Is(outcome.err, anchoring.ErrChanged) {
		a.config.Logger.Warn("anchoring starts over", "cause", outcome.err)
		a.stopPlan()
		a.startPlan()
		return
	}
	for _, anchor := range a.plan.Finish(outcome.task, outcome.err, a.config.Clock.Now()) {
		a.config.Logger.Debug("anchored", "log", anchor.Head.Log.String(), "entries", anchor.HeadSize, "tx", anchor.TxID)
		if a.config.OnAnchored != nil {
			a.config.OnAnchored(anchor)
		}
	}
}

// step starts the tasks that the plan asks for, sets the timer, and publishes the status.
func (a *anchorActor) step(self *actor.PID) {
	a.mu.Lock()
	for log := range a.notified {
		a.plan.Notify(log)
	}
	clear(a.notified)
	a.mu.Unlock()
	a.plan.Rescan(a.tickets.Load())
	now := a.config.Clock.Now()
	tasks, wake := a.plan.Next(now)
	for _, task := range tasks {
		plan, worker := a.plan, a.worker
		a.tasks.Go(func() {
			// A panic fails the task rather than the process, so that sealing goes on.
			_, err := guard(func() (any, error) { return nil, worker.Do(task) })
			logBug(a.config.Logger, "anchor", err)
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
	a.logProblem(status, now)
	close(a.view.Swap(&anchorView{status, make(chan struct{})}).replaced)
}

func (a *anchorActor) logProblem(status anchoring.Status, now time.Time) {
	switch {
	case status.Problem != nil && now.Sub(a.warned) >= warnEvery:
		a.warned = now
		a.config.Logger.Warn("anchoring is delayed; sealing is not", "cause", status.Problem, "unanchored", status.Unanchored)
	case status.Problem == nil && !a.warned.IsZero() && status.Since.IsZero():
		a.warned = time.Time{}
		a.config.Logger.Info("anchoring has caught up")
	}
}
