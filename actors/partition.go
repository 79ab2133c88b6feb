package actors

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// partitionActor routes the records of one source partition to window actors, and supervises those
// actors. It puts the entries that they seal in the planner's order, and commits them.
//
// The actor does one step at a time, such as a lookup or a round of messages to its windows.
// Meanwhile the feed decodes later batches, and one commit may be running. After any failure the
// actor stops, and its supervisor starts a new one that recovers from the log.
type partitionActor struct {
	*control.PartitionConfig
	report *report
	// ctx is cancelled when this actor stops. tasks tracks the goroutines that it started.
	ctx        context.Context
	tasks      *tasks
	dispatcher dispatcher

	writer  *logwriter.Writer
	sealer  *sealer
	planner *planner.Planner
	share   *control.Share
	secret  *canon.Secret // nil unless records are salted
	// plan has the log's mappings, and the schemas of the batches that have been routed.
	plan *decode.Plan

	inbox []*decodedBatch // the feed limits its length
	// busy is set while a step waits for a task or a round.
	busy bool
	// draining is set once the actor takes no more records. cause is the error that led to it, if any.
	draining bool
	cause    error
	ended    bool

	base         int64 // a source offset plus base is a log offset
	progress     format.Progress
	snapshotAt   time.Time // when the last snapshot was saved or restored
	snapshotNext int64     // that snapshot's Next
	windowPool
	cutter
	committer
}

// Messages between a partition actor and its supervisor.
type (
	drain struct{}
	ended struct{ err error }
	// inspect looks at the actor, and neither changes it nor blocks. It is called with nil if there is no actor.
	inspect func(*partitionActor)
)

// resume is the message that continues a step after its task or round has finished.
type resume func(actor.Context) error

func (p *partitionActor) Receive(ctx actor.Context) {
	defer addStack()
	if _, windowStopped := ctx.Message().(*actor.Terminated); windowStopped || p.ended {
		return
	}
	p.dispatcher.setHeld(true)
	defer p.dispatcher.setHeld(false)
	var err error
	switch m := ctx.Message().(type) {
	case *actor.Started:
		p.startRecovery(ctx)
	case *actor.Stopping:
		// Messages still arrive while the windows stop. A window spawned now would never be stopped.
		p.ended = true
		return
	case *decodedBatch:
		p.inbox = append(p.inbox, m)
	case resume:
		p.busy = false
		err = m(ctx)
	case committed:
		p.tip, p.writing = m.tip, nil
	case commitDue:
		p.overdue = p.overdue || m.timer == p.timerID
	case drain:
		p.draining = true
	case inspect:
		m(p)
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

// HandleFailure is called when a window actor panics. That window's records are lost, and only a
// recovery can read them again, so the partition actor ends.
func (p *partitionActor) HandleFailure(_ *actor.ActorSystem, self actor.Supervisor, _ *actor.PID, _ *actor.RestartStatistics, cause, _ any) {
	p.end(self.(actor.Context), withStack(cause))
}

func (p *partitionActor) end(ctx actor.Context, err error) {
	if !p.ended {
		p.ended = true
		ctx.Request(ctx.Parent(), ended{err})
	}
}

// await blocks further steps, runs work in a goroutine, and then calls done inside the actor.
func (p *partitionActor) await(ctx actor.Context, work func() error, done resume) {
	p.busy = true
	p.tasks.run(ctx, func() (any, error) { return done, work() })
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
	p.updateStatus()
	if errors.Is(err, errWait) {
		return nil
	}
	return err
}

// step starts the most urgent piece of work. The cases are in order of priority.
func (p *partitionActor) step(ctx actor.Context) error {
	switch {
	case p.pendingFull():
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

// sourceEnded handles the error that ended the feed. The error stays in the inbox, so step calls
// sourceEnded again after a cut, until the actor drains or starts a new feed.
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

// finishDrain commits what is sealed, takes a snapshot, and ends the actor.
func (p *partitionActor) finishDrain(ctx actor.Context) error {
	if p.snapshotStale() {
		return p.snapshot(ctx)
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	p.updateStatus()
	p.end(ctx, p.cause)
	return nil
}
