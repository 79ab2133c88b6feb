package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// Starting and stopping an actor costs about as much as sealing a small window. So the actors of sealed windows wait
// for the next ones. Each takes about 1 KiB, and a partition keeps one for every budgetPerIdleWindow of its memory.
const (
	budgetPerIdleWindow = 64 << 10
	minIdleWindows      = 64
)

// windowPool starts window actors, and keeps those that have no window.
type windowPool struct {
	// All windows share windowProps, whose producer returns spawning.
	windowProps *actor.Props
	spawning    *windowActor
	idle        []*actor.PID
}

// emptyWindow returns an actor for a window that opens.
func (p *partitionActor) emptyWindow(ctx actor.Context) *actor.PID {
	if len(p.idle) == 0 {
		return p.spawnWindow(ctx, window.Buffer{})
	}
	pid := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return pid
}

func (p *partitionActor) spawnWindow(ctx actor.Context, buffer window.Buffer) *actor.PID {
	if p.windowProps == nil {
		// Spawn calls the producer at once, and a window actor is never restarted.
		p.windowProps = actor.PropsFromProducer(func() actor.Actor { return p.spawning }, actor.WithDispatcher(&p.dispatcher))
	}
	p.spawning = &windowActor{sealer: p.sealer, buffer: buffer}
	return ctx.Spawn(p.windowProps)
}

// account forgets a window whose actor holds no records any more.
func (p *partitionActor) account(ctx actor.Context, w *planner.Window) {
	p.planner.Account(w)
	if int64(len(p.idle)) < p.share.Part(p.share.Limit()/budgetPerIdleWindow, minIdleWindows) {
		p.idle = append(p.idle, actorOf(w))
	} else {
		ctx.Stop(actorOf(w))
	}
}

func actorOf(w *planner.Window) *actor.PID { return w.Owner.(*actor.PID) }

func sendToWindow(ctx actor.Context, w *planner.Window, message any) { ctx.Send(actorOf(w), message) }
