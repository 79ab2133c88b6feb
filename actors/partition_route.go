package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// lookUp finds the latest revision of each window that a batch may open, and then routes the batch.
func (p *partitionActor) lookUp(ctx actor.Context, in *decodedBatch) {
	p.inbox, p.plan = p.inbox[1:], in.plan
	for _, schema := range in.schemas {
		p.addEntry(schema)
	}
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
	p.await(ctx, func() error {
		revisions, err := p.writer.Revisions(keys...)
		for i, revision := range revisions {
			latest[places[i]] = revision.Latest()
		}
		return err
	}, func(ctx actor.Context) error {
		p.route(ctx, in, latest)
		return nil
	})
}

// route starts a round in which each window gets its records, and windows at their boundary seal.
func (p *partitionActor) route(ctx actor.Context, in *decodedBatch, latest []planner.Latest) {
	if p.OnBatch != nil {
		p.OnBatch(p.Log, &in.batch)
	}
	plan := p.planner.Route(&in.batch, latest, record.MillisOf(p.Clock.Now()))
	p.progress.ReadTo = max(p.progress.ReadTo, p.planner.Next())
	p.report.countBatch(&in.batch, plan.Replayed, in.end)

	// Windows that do not fit in this round seal in later rounds.
	count, _ := p.nextRoundSize(plan.Sealing)
	p.toSeal = plan.Sealing[count:]
	groups := p.sealer.group(plan.Sealing[:count])
	r := p.beginRound(ctx, len(plan.Deliveries)+len(groups), func(ctx actor.Context) error {
		caughtUp := in.caughtUp
		in.free <- in // The feed may overwrite in from here on.
		if err := p.collectSeals(ctx, groups); err != nil {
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
			d.Window.Owner = p.emptyWindow(ctx)
		}
		deliveries[i] = deliver{r, &in.batch, d.Picks}
		sendToWindow(ctx, d.Window, &deliveries[i])
	}
	sendSeals(ctx, r, groups)
}

// beginRound blocks further steps until the windows have acknowledged n messages, and then calls
// done.
func (p *partitionActor) beginRound(ctx actor.Context, n int, done resume) *round {
	p.busy = true
	r := &round{partition: ctx.Self(), done: done}
	r.waiting.Store(int64(n))
	if n == 0 {
		ctx.Send(ctx.Self(), done)
	}
	return r
}
