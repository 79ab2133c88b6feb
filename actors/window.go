package actors

import (
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// round counts the messages that a partition actor has sent to its windows. The actor starts no
// other round until all are acknowledged, which bounds every mailbox. The windows count down
// waiting themselves, so the partition actor receives only one message per round.
type round struct {
	partition *actor.PID
	done      resume // sent to the partition actor after the last acknowledgement
	waiting   atomic.Int64
}

func (r *round) acknowledge(ctx actor.Context) {
	if r.waiting.Add(-1) == 0 {
		ctx.Send(r.partition, r.done)
	}
}

// The messages of a window actor. Their results may be read once the round is done.
type (
	// deliver carries records. The window copies them, so that the feed can reuse the batch.
	deliver struct {
		*round
		batch *record.Batch
		picks []int32
	}
	// seal tells a window to seal and stop, because its boundary or a cut has come.
	seal struct {
		*round
		of     *planner.Window
		result sealed
	}
	// prune tells an amendment to drop the records that its latest revision already holds. The window
	// stops if no record is left.
	prune struct {
		*round
		lines int
		bytes int64
		err   error
	}
	// borrowBuffer asks for the window's buffer, which the sender may read until the next round.
	borrowBuffer struct {
		*round
		buffer **window.Buffer
	}
	// finished tells a window that its offloaded work is done.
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
	case *borrowBuffer:
		*m.buffer = &w.buffer
		m.acknowledge(ctx)
	case finished:
		w.finish(ctx, m)
	case failed:
		panic(m.err)
	}
}

// offload runs blocking work in a goroutine. The work needs no lock on the buffer, because no other
// message reaches the window until its round is done.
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
