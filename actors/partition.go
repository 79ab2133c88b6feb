package actors

import (
	"context"
	"errors"
	"io"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// partitionActor routes one source partition to its window actors, supervises them, puts
// their commitments in order, and commits them.
//
// It does one step at a time, such as a lookup or a round with its windows, while the feed
// decodes ahead of it and a commit runs behind it. On any failure it stops, and its
// supervisor starts a new one, which recovers from the log.
type partitionActor struct {
	*control.PartitionConfig
	report *report
	// ctx ends with this actor, and tasks are its goroutines.
	ctx        context.Context
	tasks      *tasks
	dispatcher dispatcher

	journal *logwriter.Writer
	sealer  *sealer
	planner *planner.Planner
	share   *control.Share

	inbox []*intake // bounded by the feed
	// busy is set while a step waits for a task or a round, and afterRound ends such a step.
	busy       bool
	afterRound func(actor.Context) error
	// draining is set once the actor takes no more records, and cause is the error behind that.
	draining bool
	cause    error
	ended    bool

	cursor
	cutter
	committer
	snapshotter
}

// Messages between a partition actor and its supervisor.
type (
	drain struct{}
	ended struct{ err error }
	// listOpen's channel has room for the reply.
	listOpen struct {
		station string
		reply   chan []control.OpenWindow
	}
)

// resume ends a step that waited for a task.
type resume func(actor.Context) error

func (p *partitionActor) Receive(ctx actor.Context) {
	defer addStack()
	if _, windowStopped := ctx.Message().(*actor.Terminated); windowStopped || p.ended {
		return
	}
	p.dispatcher.hold()
	defer p.dispatcher.release()
	var err error
	switch m := ctx.Message().(type) {
	case *actor.Started:
		p.recover(ctx)
	case *actor.Stopping:
		// Messages still arrive while the windows stop, and a window spawned now never would.
		p.ended = true
		return
	case *intake:
		p.inbox = append(p.inbox, m)
	case resume:
		p.busy = false
		err = m(ctx)
	case roundDone:
		p.busy = false
		err = p.afterRound(ctx)
	case committed:
		p.finishCommit(m)
	case commitDue:
		p.overdue = p.overdue || m.timer == p.timers
	case drain:
		p.draining = true
	case listOpen:
		m.reply <- p.listOpen(m.station)
		return
	case failed:
		err = m.err
	default:
		return
	}
	if err == nil {
		err = p.advance(ctx)
	}
	if err != nil {
		p.end(ctx, err)
	}
}

// HandleFailure makes the actor its windows' supervisor. A failed window has lost its
// records, which only the log can bring back.
func (p *partitionActor) HandleFailure(_ *actor.ActorSystem, self actor.Supervisor, _ *actor.PID, _ *actor.RestartStatistics, cause, _ any) {
	p.end(self.(actor.Context), withStack(cause))
}

func (p *partitionActor) end(ctx actor.Context, err error) {
	if !p.ended {
		p.ended = true
		ctx.Request(ctx.Parent(), ended{err})
	}
}

// await makes work, and after it then, the actor's current step.
func (p *partitionActor) await(ctx actor.Context, work func() error, then resume) {
	p.busy = true
	p.tasks.run(ctx, func() (any, error) { return then, work() })
}

// errWait says that the next step must wait for a commit or for records.
var errWait = errors.New("wait")

// advance takes steps until one has to wait.
func (p *partitionActor) advance(ctx actor.Context) error {
	if p.planner == nil {
		return nil
	}
	var err error
	for !p.busy && !p.ended && err == nil {
		p.considerCommit(ctx)
		err = p.step(ctx)
	}
	p.considerCommit(ctx)
	p.publish()
	if errors.Is(err, errWait) {
		return nil
	}
	return err
}

// step starts the most urgent thing there is to do.
func (p *partitionActor) step(ctx actor.Context) error {
	switch {
	case p.stageFull():
		return errWait
	case len(p.toSeal) > 0:
		return p.sealSome(ctx)
	case p.cutting:
		p.sealRejects(ctx)
	case p.draining:
		return p.finishDrain(ctx)
	case len(p.toPrune) > 0:
		return p.pruneSome(ctx)
	case p.relieveMemory():
	case p.snapshotDue():
		return p.snapshot(ctx)
	case len(p.inbox) == 0:
		return errWait
	case p.inbox[0].err == nil:
		p.lookUp(ctx, p.inbox[0])
	default:
		return p.sourceEnded(ctx, p.inbox[0].err)
	}
	return nil
}

// sourceEnded is the step after the feed's last batch. It is taken until there is another.
func (p *partitionActor) sourceEnded(ctx actor.Context, err error) error {
	if gap, ok := errors.AsType[*source.GapError](err); ok {
		return p.crossGap(ctx, gap)
	}
	switch {
	case !errors.Is(err, io.EOF):
		p.cause = err
	case p.replaying():
		p.cause = p.endedEarly()
	case p.cutAll():
		return nil
	default:
		p.progress.Importing = false
	}
	p.draining = true
	return nil
}

// finishDrain commits, takes a snapshot and ends.
func (p *partitionActor) finishDrain(ctx actor.Context) error {
	if p.snapshotStale() {
		return p.snapshot(ctx)
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	p.publish()
	p.end(ctx, p.cause)
	return nil
}
