package actors

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/write/control"
)

// decodedBatch is one decoded chunk, or a part of one. The feed's last message has only err set.
type decodedBatch struct {
	batch    record.Batch
	caughtUp time.Time
	end      int64
	err      error
	// schemas are the entries that the batch's first message needs, and plan has them.
	schemas []format.Entry
	plan    *decode.Plan

	decoder *canon.Decoder
	chunks  int                  // how many the batch was made of
	joined  []record.Message     // room for the messages of several
	free    chan<- *decodedBatch // returns the batch to the feed for reuse
}

// feed reads a source, decodes its chunks in parallel, and sends them to the partition actor in
// order. It reuses a few batches and waits when none is free, which is the only back-pressure.
type feed struct {
	*control.PartitionConfig
	secret  *canon.Secret
	plan    *decode.Plan
	learner decode.Learner
	from    source.Position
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
		plan: p.plan, learner: decode.Learner{
			Registry: p.Conversion.Registry, From: p.progress.ReadTo, StationFromKey: p.Profile.StationFrom == profile.FromKey, Warn: p.warnOfSchema(),
		},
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

	joiner := chunkJoiner{reader: reader, isFile: f.Import != nil}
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
		chunk, err := joiner.read(ctx, f.chunksPerBatch(in), &in.joined)
		if err != nil {
			return err
		}
		plan, schemas, err := f.learner.Learn(ctx, f.plan, chunk, f.base)
		if err != nil {
			release(chunk)
			return err
		}
		f.plan, in.plan, in.chunks = plan, plan, joiner.joined
		turn, sent := previousSent, make(chan struct{})
		previousSent = sent
		decoding.Go(func() {
			defer close(sent)
			f.forward(ctx, chunk, schemas, in, turn)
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

func release(chunk *record.Chunk) {
	if chunk.Release != nil {
		chunk.Release()
	}
}

// forward decodes a chunk, and sends it once it is its turn. A chunk goes in several parts if its records are far larger
// than its messages or slow to make, or if a message names a new schema. That schema's place in the log then does not depend on where
// chunks end. All parts use the one batch, so a later chunk cannot keep this one from ending.
func (f *feed) forward(ctx context.Context, chunk *record.Chunk, schemas []format.Entry, in *decodedBatch, turn <-chan struct{}) {
	for from := int64(math.MinInt64); ; {
		in.schemas = nil
		for len(schemas) > 0 && schemas[0].Schema.FirstOffset-f.base <= from {
			in.schemas, schemas = append(in.schemas, schemas[0]), schemas[1:]
		}
		to := chunk.Next
		if len(schemas) > 0 {
			to = schemas[0].Schema.FirstOffset - f.base
		}
		_, err := guard(func() (any, error) {
			in.decoder.DecodeWith(in.plan.Converter(), chunk.Between(from, to), f.base, &in.batch)
			return nil, nil
		})
		from, in.end = in.batch.Next-f.base, chunk.End+f.base
		if err != nil {
			<-turn
			f.send(failed{err})
			return
		}
		if from == chunk.Next {
			in.caughtUp, in.free = chunk.CaughtUp, f.free
			release(chunk)
			<-turn
			f.send(in)
			return
		}
		routed := make(chan *decodedBatch, 1)
		in.caughtUp, in.free = time.Time{}, routed
		<-turn
		f.send(in)
		select {
		case <-routed:
		case <-ctx.Done():
			return
		}
	}
}
