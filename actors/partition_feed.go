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

// decodedBatch is one decoded chunk. The feed's last message has only err set.
type decodedBatch struct {
	batch    record.Batch
	caughtUp time.Time
	end      int64
	err      error

	decoder *canon.Decoder
	free    chan<- *decodedBatch // returns the batch to the feed for reuse
}

// feed reads a source, decodes its chunks in parallel, and sends them to the partition actor in
// order. It reuses a few batches and waits when none is free, which is the only back-pressure.
type feed struct {
	*control.PartitionConfig
	secret *canon.Secret
	from   source.Position
	// readTo is an offset that the source is known to have reached.
	readTo int64
	base   int64
	send   func(any)

	share   *control.Share
	batches int64 // how many the feed has allocated
	free    chan *decodedBatch
}

// Each partition gets maxBatches / partitions, and at least minBatches.
var maxBatches, minBatches = int64(min(processors, 6) + 2), int64(2)

func (p *partitionActor) startFeed(ctx actor.Context) {
	root, self := ctx.ActorSystem().Root, ctx.Self()
	f := &feed{
		PartitionConfig: p.PartitionConfig, secret: p.secret, base: p.base, readTo: p.progress.ReadTo - p.base,
		from: source.Position{Offset: p.planner.Next() - p.base, TopicID: p.progress.TopicID},
		send: func(m any) { root.Send(self, m) }, share: p.share, free: make(chan *decodedBatch, maxBatches),
	}
	p.tasks.run(ctx, func() (any, error) { return &decodedBatch{err: f.run(p.ctx)}, nil })
}

// run returns the error that ended the source, after it has sent every earlier batch.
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
		in, err := f.takeBatch(ctx)
		if err != nil {
			return err
		}
		if f.Admit != nil {
			if err := f.Admit(ctx); err != nil {
				return err
			}
		}
		chunk, err := reader.Read(ctx)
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

// takeBatch returns a free batch, and allocates one if the partition's share allows. If other
// partitions have joined and the share has shrunk, it drops the surplus batches.
func (f *feed) takeBatch(ctx context.Context) (*decodedBatch, error) {
	allowed := f.share.Part(maxBatches, minBatches)
	if len(f.free) == 0 && f.batches < allowed {
		f.batches++
		decoder, err := canon.NewDecoder(f.Profile, f.secret)
		return &decodedBatch{decoder: decoder, free: f.free}, err
	}
	for ; ; f.batches-- {
		select {
		case in := <-f.free:
			if f.batches <= allowed {
				return in, nil
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (f *feed) open(ctx context.Context) (source.Reader, error) {
	// A truncated partition may still hold the offset where the replay starts, so probe readTo too.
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

func (f *feed) decode(chunk *record.Chunk, in *decodedBatch) any {
	_, err := guard(func() (any, error) {
		in.decoder.Decode(chunk, f.base, &in.batch)
		in.caughtUp, in.end = chunk.CaughtUp, chunk.End+f.base
		if chunk.Release != nil {
			chunk.Release()
		}
		return nil, nil
	})
	if err != nil {
		return failed{err}
	}
	return in
}
