package actors

import (
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// A round is the messages that a partition has in flight to its windows. It starts no other
// until all are acknowledged, which bounds every mailbox. The acknowledgements are counted
// here, so that they cost the partition one message.
type round struct {
	partition *actor.PID
	waiting   atomic.Int64
}

type roundDone struct{}

func (r *round) acknowledge(ctx actor.Context) {
	if r.waiting.Add(-1) == 0 {
		ctx.Send(r.partition, roundDone{})
	}
}

// The messages of a window actor. Their results may be read once the round is done.
type (
	// deliver brings records. The window copies them, so that the batch can be used again.
	deliver struct {
		*round
		batch *record.Batch
		picks []int32
	}
	// seal says that the window's boundary or a cut has come. The window seals and stops.
	seal struct {
		*round
		of     *planner.Window
		result sealed
	}
	// prune asks an amendment to drop what its latest revision has. If that is all, it stops.
	prune struct {
		*round
		lines int
		bytes int64
		err   error
	}
	// lend asks for the window's records, to read until the next round.
	lend struct {
		*round
		buffer **window.Buffer
	}
	// finished is a window's note to itself that work which could block is done.
	finished struct {
		*round
		stop bool
	}
)

// windowActor holds the records of one open window of one station.
type windowActor struct {
	sealer *sealer
	key    record.Key
	buffer window.Buffer
}

func (w *windowActor) Receive(ctx actor.Context) {
	defer addStack()
	switch m := ctx.Message().(type) {
	case *deliver:
		w.buffer.Add(m.batch, m.picks)
		m.acknowledge(ctx)
	case *seal:
		work := func() (stop bool) {
			m.result = w.sealer.seal(m.of, &w.buffer)
			return true
		}
		if w.sealer.blocks(m.of) {
			w.offload(ctx, m.round, work)
		} else {
			w.finish(ctx, finished{m.round, work()})
		}
	case *prune:
		w.offload(ctx, m.round, func() (stop bool) {
			m.err = w.sealer.prune(w.key, &w.buffer)
			m.lines, m.bytes = w.buffer.Len(), w.buffer.Bytes()
			return m.lines == 0
		})
	case *lend:
		*m.buffer = &w.buffer
		m.acknowledge(ctx)
	case finished:
		w.finish(ctx, m)
	case failed:
		panic(m.err)
	}
}

// offload runs work outside Receive. It has the buffer to itself, since its round is not done.
func (w *windowActor) offload(ctx actor.Context, r *round, work func() (stop bool)) {
	w.sealer.tasks.run(ctx, func() (any, error) { return finished{r, work()}, nil })
}

func (w *windowActor) finish(ctx actor.Context, m finished) {
	if m.stop {
		w.buffer.Release()
		ctx.Stop(ctx.Self())
	}
	m.acknowledge(ctx)
}
