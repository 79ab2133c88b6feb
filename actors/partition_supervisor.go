package actors

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	// The pause before a recovery doubles up to this many times.
	maxRetryDoublings = 7
	listTimeout       = 5 * time.Second
)

// StartPartition starts sealing one source partition.
func (s *System) StartPartition(config control.PartitionConfig) control.Partition {
	config.Idle = cmp.Or(config.Idle, control.DefaultIdle)
	config.Logger = config.Logger.With("log", config.Log.String())
	supervisor := &partitionSupervisor{config: &config, root: s.actors.Root, done: make(chan struct{})}
	supervisor.status = control.PartitionStatus{Log: config.Log, Phase: control.Recovering}
	supervisor.pid = s.actors.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return supervisor }))
	return supervisor
}

// partitionSupervisor keeps one partition actor running. It replaces a failed actor instead of
// restarting it in place, so that no message or goroutine of the old actor reaches the new one.
type partitionSupervisor struct {
	report
	config *control.PartitionConfig
	root   *actor.RootContext
	pid    *actor.PID
	done   chan struct{}
	err    error

	child    *childState
	waiting  tasks
	stopping bool
	// failures counts the failures since the log's head became failedAt.
	failures int
	failedAt format.Head
}

// childState is the current partition actor and the resources to release when it stops.
type childState struct {
	pid      *actor.PID
	cancel   context.CancelFunc
	tasks    tasks
	share    *control.Share
	stopping bool
	err      error
}

type (
	respawn      struct{}
	abort        struct{}
	childStopped struct{}
)

func (s *partitionSupervisor) Done() <-chan struct{} { return s.done }

func (s *partitionSupervisor) Err() error {
	select {
	case <-s.done:
		return s.err
	default:
		return nil
	}
}

func (s *partitionSupervisor) OpenWindows(ctx context.Context, station string) ([]control.OpenWindow, error) {
	return listFrom(ctx, s, func(p *partitionActor) []control.OpenWindow { return p.listOpen(station) })
}

func (s *partitionSupervisor) PendingRejects(ctx context.Context) ([]record.Reject, error) {
	return listFrom(ctx, s, func(p *partitionActor) []record.Reject { return slices.Clone(p.planner.Rejects()) })
}

// listFrom calls list inside the partition actor. One that is recovering or has stopped lists nothing.
func listFrom[T any](ctx context.Context, s *partitionSupervisor, list func(*partitionActor) []T) ([]T, error) {
	// The request is lost if the partition actor fails before it replies.
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	reply := make(chan []T, 1)
	s.root.Send(s.pid, inspect(func(p *partitionActor) {
		if p == nil || p.planner == nil {
			reply <- nil
		} else {
			reply <- list(p)
		}
	}))
	select {
	case items := <-reply:
		return items, nil
	case <-s.done:
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *partitionSupervisor) Stop(ctx context.Context) error {
	if ctx.Err() == nil {
		s.root.Send(s.pid, drain{})
	}
	select {
	case <-s.done:
	case <-ctx.Done():
		s.root.Send(s.pid, abort{})
		<-s.done
	}
	return s.err
}

func (s *partitionSupervisor) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *actor.Started, respawn:
		s.spawn(ctx)
	case drain, abort:
		s.stop(ctx, m)
	case inspect:
		if s.child == nil || s.child.stopping {
			m(nil)
		} else {
			ctx.Forward(s.child.pid)
		}
	case ended:
		if s.child != nil && s.child.pid.Equal(ctx.Sender()) {
			s.stopChild(ctx, m.err)
		}
	case *actor.Terminated:
		tasks := &s.child.tasks
		s.waiting.run(ctx, func() (any, error) {
			tasks.running.Wait()
			return childStopped{}, nil
		})
	case childStopped:
		err := s.child.err
		s.child.share.Leave()
		s.child = nil
		s.restartOrFinish(ctx, err)
	}
}

// HandleFailure is called when the partition actor panics.
func (s *partitionSupervisor) HandleFailure(_ *actor.ActorSystem, self actor.Supervisor, _ *actor.PID, _ *actor.RestartStatistics, cause, _ any) {
	s.stopChild(self.(actor.Context), withStack(cause))
}

func (s *partitionSupervisor) spawn(ctx actor.Context) {
	if s.stopping {
		return
	}
	life, cancel := context.WithCancel(context.Background())
	s.child = &childState{cancel: cancel, share: s.config.Budget.Join()}
	child := &partitionActor{PartitionConfig: s.config, report: &s.report, ctx: life, tasks: &s.child.tasks, share: s.child.share}
	s.child.pid = ctx.Spawn(actor.PropsFromProducer(func() actor.Actor { return child }, actor.WithDispatcher(&child.dispatcher)))
}

func (s *partitionSupervisor) stop(ctx actor.Context, how any) {
	s.stopping = true
	switch {
	case s.child == nil:
		s.finish(ctx, nil)
	case how == abort{}:
		s.stopChild(ctx, nil)
	default:
		ctx.Send(s.child.pid, drain{})
	}
}

// stopChild stops the partition actor, and with it its windows and tasks.
func (s *partitionSupervisor) stopChild(ctx actor.Context, err error) {
	if !s.child.stopping {
		s.child.stopping, s.child.err = true, err
		s.child.cancel()
		ctx.Stop(s.child.pid)
	}
}

// restartOrFinish starts a new partition actor if the last one failed and a retry can help.
func (s *partitionSupervisor) restartOrFinish(ctx actor.Context, err error) {
	logBug(s.config.Logger, "partition", err)
	if head := s.Status().Head; head != s.failedAt {
		s.failures, s.failedAt = 0, head
	}
	s.failures++
	switch {
	case err == nil || fault.Permanent(err):
		s.finish(ctx, err)
	case s.stopping:
		s.config.Logger.Warn("stopped without a last commit; the next start reads those records again", "cause", err)
		s.finish(ctx, nil)
	case s.config.Retries > 0 && s.failures > s.config.Retries:
		s.finish(ctx, fault.Errorf("%s: %w; nothing is lost, and %s goes on from here", s.config.Log, err,
			fault.Wording{Command: "the same command", Library: "sealing the same records again"}))
	default:
		pause := retry.Backoff{First: s.config.Pace.Retry, Max: s.config.Pace.Retry << maxRetryDoublings}.Pause(s.failures)
		s.config.Logger.Warn("recovering from the log", "cause", err, "pause", pause)
		s.update(func(status *control.PartitionStatus) {
			status.Phase, status.Problem, status.Recoveries = control.Recovering, err.Error(), status.Recoveries+1
		})
		if pause > 0 {
			self := ctx.Self()
			s.config.Clock.AfterFunc(pause, func() { s.root.Send(self, respawn{}) })
		} else {
			s.spawn(ctx)
		}
	}
}

func (s *partitionSupervisor) finish(ctx actor.Context, err error) {
	s.err, s.stopping = err, true
	s.update(func(status *control.PartitionStatus) {
		status.Phase, status.Problem, status.CommitSince = control.Stopped, "", time.Time{}
		if err != nil {
			status.Phase, status.Problem = control.Halted, err.Error()
		}
	})
	ctx.Stop(ctx.Self())
	close(s.done)
}
