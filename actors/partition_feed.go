package actors

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/write/control"
)

// intake is one decoded chunk, or with err set, the feed's last message.
type intake struct {
	batch    record.Batch
	caughtUp time.Time
	end      int64
	err      error

	decoder *canon.Decoder
	free    chan<- *intake
}

// acknowledge lets the feed fill the intake again.
func (in *intake) acknowledge() { in.free <- in }

// feed reads a source, decodes its chunks in parallel, and sends them in order.
// It has few intakes, and waits while the partition holds them all.
type feed struct {
	*control.PartitionConfig
	from source.Position
	// readTo is an offset that the source is known to have reached.
	readTo int64
	base   int64
	send   func(any)

	share   *control.Share
	intakes int64 // how many there are
	free    chan *intake
}

// A node's partitions divide the greater number of intakes among them, down to the lesser.
var maxIntakes, minIntakes = int64(min(processors, 6) + 2), int64(2)

func (p *partitionActor) startFeed(ctx actor.Context) {
	root, self := ctx.ActorSystem().Root, ctx.Self()
	f := &feed{
		PartitionConfig: p.PartitionConfig, base: p.base, readTo: p.progress.ReadTo - p.base,
		from: source.Position{Offset: p.planner.Next() - p.base, TopicID: p.progress.TopicID},
		send: func(m any) { root.Send(self, m) }, share: p.share, free: make(chan *intake, maxIntakes),
	}
	p.tasks.run(ctx, func() (any, error) { return &intake{err: f.run(p.ctx)}, nil })
}

// run returns why the source ended, once all that came before has been sent.
func (f *feed) run(ctx context.Context) error {
	reader, err := f.open(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	var decoding sync.WaitGroup
	defer decoding.Wait()

	previousSent := make(chan struct{})
	close(previousSent)
	for {
		in, err := f.takeIntake(ctx)
		if err != nil {
			return err
		}
		chunk, err := f.read(ctx, reader)
		if err != nil {
			return err
		}
		turn, sent := previousSent, make(chan struct{})
		previousSent = sent
		decoding.Go(func() {
			defer close(sent)
			message := f.decode(chunk, in)
			<-turn
			f.send(message)
		})
	}
}

// takeIntake makes intakes as they are needed, and drops some when other partitions have joined.
func (f *feed) takeIntake(ctx context.Context) (*intake, error) {
	allowed := f.share.Part(maxIntakes, minIntakes)
	if len(f.free) == 0 && f.intakes < allowed {
		f.intakes++
		decoder, err := canon.NewDecoder(f.Profile)
		return &intake{decoder: decoder, free: f.free}, err
	}
	for ; ; f.intakes-- {
		select {
		case in := <-f.free:
			if f.intakes <= allowed {
				return in, nil
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (f *feed) open(ctx context.Context) (source.Reader, error) {
	// A partition that was truncated may still hold the offset from which we replay.
	if f.Import == nil && f.from.Offset < f.readTo {
		probe, err := f.Source.Open(ctx, source.Position{Offset: f.readTo, TopicID: f.from.TopicID})
		if err == nil {
			err = probe.Close()
		}
		if gap, isGap := errors.AsType[*source.GapError](err); err != nil && (!isGap || gap.Restarted()) {
			return nil, err
		}
	}
	return f.Source.Open(ctx, f.from)
}

func (f *feed) read(ctx context.Context, reader source.Reader) (*record.Chunk, error) {
	if f.Admit != nil {
		if err := f.Admit(ctx); err != nil {
			return nil, err
		}
	}
	return reader.Read(ctx)
}

func (f *feed) decode(chunk *record.Chunk, in *intake) any {
	err := guard(func() error {
		in.decoder.Decode(chunk, f.base, &in.batch)
		in.caughtUp, in.end = chunk.CaughtUp, chunk.End+f.base
		if chunk.Release != nil {
			chunk.Release()
		}
		return nil
	})
	if err != nil {
		return failed{err}
	}
	return in
}
