package actors

import (
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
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
	// seal tells a window that its boundary or a cut has come. It hands its records to its group.
	seal struct {
		*sealGroup
		buffer *window.Buffer
	}
	// prune tells an amendment to drop the records that its latest revision already holds.
	prune struct {
		*round
		key   record.Key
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
	finished struct{ *round }
)

// windowActor holds the records of one open window of one station. Once that is sealed it is
// empty, and its partition actor may give it another.
type windowActor struct {
	sealer *sealer
	buffer window.Buffer
}

func (w *windowActor) Receive(ctx actor.Context) {
	defer addStack()
	switch m := ctx.Message().(type) {
	case *deliver:
		w.buffer.Add(m.batch, m.picks)
		m.acknowledge(ctx)
	case *seal:
		*m.buffer, w.buffer = w.buffer, window.Buffer{}
		switch {
		case m.missing.Add(-1) > 0:
		case m.blocks():
			w.offload(ctx, m.round, func() { w.sealer.seal(m.sealGroup) })
		default:
			w.sealer.seal(m.sealGroup)
			m.acknowledge(ctx)
		}
	case *prune:
		w.offload(ctx, m.round, func() {
			m.err = w.sealer.prune(m.key, &w.buffer)
			m.lines, m.bytes = w.buffer.Len(), w.buffer.Bytes()
		})
	case *borrowBuffer:
		*m.buffer = &w.buffer
		m.acknowledge(ctx)
	case finished:
		m.acknowledge(ctx)
	case failed:
		panic(m.err)
	}
}

// offload runs blocking work in a goroutine. The work needs no lock on the buffer, because no other
// message reaches the window until its round is done.
func (w *windowActor) offload(ctx actor.Context, r *round, work func()) {
	w.sealer.tasks.run(ctx, func() (any, error) {
		work()
		return finished{r}, nil
	})
}
