package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source"
)

// Start is where a new log begins. The zero value is the earliest record.
type Start struct {
	Latest bool
	Time   time.Time // the first record whose Kafka timestamp is at or after it
}

// ParseStart reads "earliest", "latest", an RFC 3339 time or a date in UTC.
func ParseStart(text string) (Start, error) {
	switch text {
	case "", "earliest":
		return Start{}, nil
	case "latest":
		return Start{Latest: true}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return Start{Time: t}, nil
		}
	}
	return Start{}, fault.Usagef("--start %q: use earliest, latest, or a time such as 2024-01-31 or 2024-01-31T06:00:00Z", text)
}

// Reading says how a partition is read.
type Reading struct {
	Start Start
	// Bounded ends reading at the last stable offset that the Source first saw.
	Bounded bool
	// Clock supplies the time in Chunk.CaughtUp. It defaults to the real clock.
	Clock clockwork.Clock
}

// Source is one partition as a source.Source, read with read_committed isolation.
type Source struct {
	client    *Client
	partition Partition
	reading   Reading

	mu    sync.Mutex
	first *Extent // the result of the first call of Extent on the current topic
}

// Extent is the range of offsets that a read_committed reader can read.
type Extent struct {
	First source.Position
	End   int64 // the last stable offset, which is the offset after the last readable one
}

// Source returns a partition as a source. It holds nothing that needs closing.
func (c *Client) Source(partition Partition, reading Reading) *Source {
	if reading.Clock == nil {
		reading.Clock = clockwork.NewRealClock()
	}
	return &Source{client: c, partition: partition, reading: reading}
}

func (s *Source) retry(ctx context.Context, verb string, try func() error) error {
	timeout := noTimeout
	if s.reading.Bounded {
		timeout = commandTimeout
	}
	return s.client.retry(ctx, verb+" "+s.partition.String(), timeout, try)
}

// Extent returns the partition's current extent, from Reading.Start on. The first result fixes
// the meaning of "latest", and the offset at which a bounded source ends.
func (s *Source) Extent(ctx context.Context) (extent Extent, err error) {
	if err := s.retry(ctx, "look up", func() (err error) {
		extent, err = s.measure(ctx)
		return err
	}); err != nil {
		return Extent{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first == nil || s.first.First.TopicID != extent.First.TopicID {
		s.first = new(extent)
	}
	if s.reading.Start.Latest {
		extent.First.Offset = max(extent.First.Offset, s.first.End)
	}
	return extent, nil
}

func (s *Source) measure(ctx context.Context) (Extent, error) {
	l, err := findLeader(ctx, s.client.control, s.partition)
	if err != nil {
		return Extent{}, err
	}
	from := atStart
	if start := s.reading.Start.Time; start.UnixMilli() > 0 {
		from = start.UnixMilli()
	}
	// Ask for the end first. If the search by time then finds nothing, no record before end
	// matches, so reading can safely start at end.
	end, err := l.offsetAt(ctx, atEnd, readCommitted)
	if err != nil {
		return Extent{}, err
	}
	first, err := l.offsetAt(ctx, from, readCommitted)
	if first < 0 {
		first = end
	}
	return Extent{First: l.position(first), End: max(first, end)}, err
}

// Begin implements source.Source.
func (s *Source) Begin(ctx context.Context) (source.Position, error) {
	extent, err := s.Extent(ctx)
	return extent.First, err
}

// Open implements source.Source.
func (s *Source) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	r, err := newReader(s, from)
	if err != nil {
		return nil, err
	}
	err = s.retry(ctx, "look up", func() error { return r.locate(ctx) })
	if err == nil && s.reading.Bounded {
		r.stop, err = s.bound(ctx, r.next.TopicID)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// bound returns the offset at which a bounded source ends.
func (s *Source) bound(ctx context.Context, topicID string) (int64, error) {
	s.mu.Lock()
	first := s.first
	s.mu.Unlock()
	if first != nil && first.First.TopicID == topicID {
		return first.End, nil
	}
	extent, err := s.Extent(ctx)
	return extent.End, err
}
