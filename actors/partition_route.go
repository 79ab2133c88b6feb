package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// lookUp finds the latest revision of each window that a batch may open, and then routes it.
func (p *partitionActor) lookUp(ctx actor.Context, in *intake) {
	p.inbox = p.inbox[1:]
	latest := make([]planner.Latest, len(in.batch.Windows))
	var keys []record.Key
	var places []int
	for i, key := range in.batch.Windows {
		var found bool
		if latest[i], found = p.uncommitted(key); !found && p.tip.MayHold(key) && !p.planner.IsOpen(key) {
			keys, places = append(keys, key), append(places, i)
		}
	}
	if len(keys) == 0 {
		p.route(ctx, in, latest)
		return
	}
	var revisions []logwriter.Revision
	p.await(ctx, func() (err error) {
		revisions, err = p.journal.Revisions(keys...)
		return err
	}, func(ctx actor.Context) error {
		for i, place := range places {
			latest[place] = revisions[i].Latest()
		}
		p.route(ctx, in, latest)
		return nil
	})
}

// route is one round: each window gets its records, and those at their boundary seal.
func (p *partitionActor) route(ctx actor.Context, in *intake, latest []planner.Latest) {
	if p.OnBatch != nil {
		p.OnBatch(p.Log, &in.batch)
	}
	plan := p.planner.Route(&in.batch, latest, record.MillisOf(p.Clock.Now()))
	p.progress.ReadTo = max(p.progress.ReadTo, p.planner.Next())
	p.report.read(&in.batch, plan.Replayed, in.end)

	// Windows that do not fit this round seal in rounds of their own.
	count, _ := p.sealable(plan.Sealing)
	p.toSeal = plan.Sealing[count:]
	var seals []seal
	r := p.beginRound(ctx, len(plan.Deliveries)+count, func(actor.Context) error {
		caughtUp := in.caughtUp
		in.acknowledge()
		if err := p.stageSeals(seals); err != nil {
			return err
		}
		if !caughtUp.IsZero() {
			p.cutByClock(record.MillisOf(caughtUp))
		}
		return nil
	})
	deliveries := make([]deliver, len(plan.Deliveries))
	for i, d := range plan.Deliveries {
		if d.Window.Owner == nil {
			p.spawnWindow(ctx, d.Window, window.Buffer{})
		}
		deliveries[i] = deliver{r, &in.batch, d.Picks}
		tell(ctx, d.Window, &deliveries[i])
	}
	seals = sendSeals(ctx, r, plan.Sealing[:count])
}

// beginRound makes a round of so many messages, and after it then, the actor's current step.
func (p *partitionActor) beginRound(ctx actor.Context, messages int, then func(actor.Context) error) *round {
	p.busy, p.afterRound = true, then
	r := &round{partition: ctx.Self()}
	r.waiting.Store(int64(messages))
	if messages == 0 {
		ctx.Send(ctx.Self(), roundDone{})
	}
	return r
}

func (p *partitionActor) spawnWindow(ctx actor.Context, w *planner.Window, buffer window.Buffer) {
	child := &windowActor{sealer: p.sealer, key: w.Key, buffer: buffer}
	w.Owner = ctx.Spawn(actor.PropsFromProducer(func() actor.Actor { return child }, actor.WithDispatcher(&p.dispatcher)))
}

func tell(ctx actor.Context, w *planner.Window, message any) { ctx.Send(w.Owner.(*actor.PID), message) }
