package kafka

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
)

const (
	// fetchWait is how long a broker holds a fetch that finds nothing, and so how often a
	// quiet partition is known to be caught up.
	fetchWait = 500 * time.Millisecond
	// prompt is the age up to which a fetch says something about the present.
	prompt = fetchWait + 2*time.Second
)

// reader fetches only when it is read, so its caller's pace is the only back-pressure
// needed. It sends its own fetch requests because a kgo consumer hides the empty answers
// that tell a quiet partition from a slow one.
type reader struct {
	source  *Source
	client  *kgo.Client // its own, since a broker serves one fetch at a time on a connection
	decoder *decoder

	leader    *leader // nil when it must be looked up
	readUnder int32   // the leader epoch under which records were last fetched
	next      source.Position
	stop      int64

	answer   *kmsg.FetchResponseTopicPartition // what is left of the last fetch, or nil
	askedAt  time.Time
	caughtUp time.Time // as last reported
}

func newReader(s *Source, from source.Position) (*reader, error) {
	d := new(decoder)
	client, err := s.client.newClient(kgo.WithPools(d), kgo.MaxDecompressBatchBytes(usualBatchBytes))
	if err != nil {
		return nil, err
	}
	d.codecs = client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	return &reader{source: s, client: client, decoder: d, readUnder: noEpoch, next: from, stop: math.MaxInt64}, nil
}

// Read implements source.Reader.
func (r *reader) Read(ctx context.Context) (chunk *record.Chunk, err error) {
	for chunk == nil && err == nil {
		if r.next.Offset >= r.stop {
			return nil, io.EOF
		}
		if r.answer == nil {
			err = r.source.retry(ctx, "read", func() error { return r.fetch(ctx) })
		}
		if err == nil {
			chunk, err = r.take()
		}
	}
	return chunk, err
}

// locate finds the leader, and makes sure that it still holds the next position.
func (r *reader) locate(ctx context.Context) error {
	l, err := findLeader(ctx, r.client, r.source.partition)
	if err == nil {
		err = l.check(ctx, r.next, r.readUnder)
	}
	if err == nil {
		r.leader, r.next = l, l.position(r.next.Offset)
	}
	return err
}

func (r *reader) fetch(ctx context.Context) error {
	if r.leader == nil {
		if err := r.locate(ctx); err != nil {
			return err
		}
	}
	r.askedAt = r.source.reading.Clock.Now()
	answer, err := r.leader.fetch(ctx, r.next.Offset)
	if err != nil {
		r.leader = nil
		return err
	}
	if len(answer.RecordBatches) > 0 {
		r.readUnder = r.leader.epoch
	}
	r.answer = answer
	return nil
}

// take makes a chunk of the start of the answer. It returns nil if there is nothing to tell.
func (r *reader) take() (*record.Chunk, error) {
	answer := r.answer
	chunk, more, err := r.decoder.decode(answer, r.next.Offset, r.stop)
	if !more {
		r.answer = nil
	}
	if batch, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err); tooLarge {
		have := source.Position{Offset: batch.NextOffset, TopicID: r.next.TopicID}
		return nil, &source.GapError{Need: r.next, Have: have, End: max(answer.HighWatermark, have.Offset), Oversize: true}
	}
	if err != nil {
		return nil, fault.Haltf("read %s: cannot decode a batch from offset %d on: %w", r.source.partition, r.next.Offset, err)
	}
	advanced := chunk.Next > r.next.Offset
	r.next.Offset = chunk.Next
	chunk.End = min(max(answer.LastStableOffset, chunk.Next), r.stop)
	if r.isCaughtUp(answer.LastStableOffset, advanced) {
		chunk.CaughtUp, r.caughtUp = r.askedAt, r.askedAt
	} else if !advanced {
		chunk.Release()
		return nil, nil
	}
	return chunk, nil
}

// isCaughtUp decides whether to report the moment at which the fetch was sent. The stable
// offset never falls, so if it is reached, the partition held nothing more at that moment.
func (r *reader) isCaughtUp(stable int64, advanced bool) bool {
	if r.source.reading.Bounded || stable < 0 || r.next.Offset < stable {
		return false
	}
	due := !advanced || r.askedAt.Sub(r.caughtUp) >= fetchWait
	return due && r.source.reading.Clock.Since(r.askedAt) <= prompt
}

// Close implements source.Reader.
func (r *reader) Close() error {
	r.client.Close()
	return nil
}
