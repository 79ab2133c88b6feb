package actors_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/logwriter"
)

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

var partitionSystem = sync.OnceValue(func() *actors.System { return actors.NewSystem(slog.New(slog.DiscardHandler)) })

// partitionRig runs partition actors on stores in memory.
type partitionRig struct {
	t       failer
	log     format.LogID
	profile profile.Profile
	archive *memstore.Archive
	state   *memstore.State
	clock   *clockwork.FakeClock
	budget  int64
	key     byte
	// conversion is that of every job.
	conversion control.Conversion
}

func newPartitionRig(t failer, topic string) *partitionRig {
	r := &partitionRig{
		t: t, log: format.LogID{Pipeline: "weather", Topic: topic}, profile: fixture.Profile(),
		archive: new(memstore.Archive), state: new(memstore.State), clock: clockwork.NewFakeClockAt(archives.Start), budget: 1 << 30,
	}
	r.useKey(1)
	return r
}

func (r *partitionRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *partitionRig) catalog() archive.Catalog {
	return archive.Catalog{Archive: r.archive, Pipeline: r.log.Pipeline}
}

func (r *partitionRig) useKey(seed byte) {
	used, err := r.catalog().Keys(context.Background())
	r.must(err)
	public := archives.Key(seed).Public
	r.must(r.archive.Create(context.Background(), format.KeyName(r.log.Pipeline, len(used)), strings.NewReader(public), int64(len(public))))
	r.key = seed
	if _, absent := r.archive.Bytes(format.ProfileName(r.log.Pipeline)); absent != nil {
		r.must(r.archive.Create(context.Background(), format.ProfileName(r.log.Pipeline), strings.NewReader("{}"), 2))
	}
}

func (r *partitionRig) config(job control.Job) control.PartitionConfig {
	job.Log, job.Conversion = r.log, r.conversion
	return control.PartitionConfig{
		Job: job, Profile: r.profile, Signer: archives.Key(r.key), Archive: r.archive, State: r.state,
		Guard:  &logwriter.Guard{Keys: testenv.Must(r.catalog().WithListedKeys(context.Background(), trust.Keys{}))},
		Budget: control.NewBudget(r.budget), Clock: r.clock, Logger: slog.New(slog.DiscardHandler),
	}
}

// run runs a job to its end. It fails the test if the job succeeded only after a recovery.
func (r *partitionRig) run(job control.Job) (control.PartitionStatus, error) {
	job.Retries = 1
	partition := partitionSystem().StartPartition(r.config(job))
	<-partition.Done()
	if status := partition.Status(); status.Recoveries > 0 && partition.Err() == nil {
		r.t.Fatalf("the actor had to recover")
	}
	return partition.Status(), partition.Err()
}

func (r *partitionRig) sealFile(records []string, batch int) control.PartitionStatus {
	r.t.Helper()
	status, err := r.run(control.Job{Source: fixture.Records{Values: records, Batch: batch}, Import: fixture.Import(records)})
	r.must(err)
	return status
}

func (r *partitionRig) segments() (segments []*format.Segment) {
	r.t.Helper()
	for segment, err := range r.catalog().Log(r.log).Segments(context.Background(), 0) {
		r.must(err)
		segments = append(segments, segment)
	}
	return segments
}

func (r *partitionRig) entries() (entries []format.Entry) {
	for _, segment := range r.segments() {
		entries = append(entries, segment.Entries...)
	}
	return entries
}

func (r *partitionRig) payload(entry format.Entry) string {
	r.t.Helper()
	pack, err := r.archive.Bytes(entry.Payload.Path)
	r.must(err)
	return string(pack[entry.Payload.Offset:][:entry.Payload.Bytes])
}

// outline describes each entry after entry 0 in a few words.
func (r *partitionRig) outline() string {
	var words []string
	for _, e := range r.entries()[1:] {
		w := e.Window
		switch e.Kind {
		case format.KindWindow:
			words = append(words, fmt.Sprintf("%s@%s r%d %d-%d", w.Station, w.Start.Time().Format("2006T15"), w.Revision, w.OffsetStart, w.OffsetEnd))
		case format.KindRejects:
			words = append(words, fmt.Sprintf("rejects %d-%d", e.Rejects.OffsetStart, e.Rejects.OffsetEnd))
		case format.KindGap:
			words = append(words, fmt.Sprintf("%s %d-%d", e.Gap.Reason, e.Gap.OffsetStart, e.Gap.OffsetEnd))
		case format.KindImport:
			words = append(words, fmt.Sprintf("import %d", e.Import.FirstOffset))
		case format.KindMapping:
			words = append(words, fmt.Sprintf("mapping %d", e.Mapping.FirstOffset))
		case format.KindSchema:
			words = append(words, fmt.Sprintf("schema %s from %d", e.Schema.ID, e.Schema.FirstOffset))
		}
	}
	return strings.Join(words, ", ")
}

func (r *partitionRig) expect(outline string, settled int64) {
	r.t.Helper()
	segments := r.segments()
	if got, head := r.outline(), segments[len(segments)-1].Head; got != outline || head.Settled != settled {
		r.t.Fatalf("the log is\n%s, settled %d; want\n%s, settled %d", got, head.Settled, outline, settled)
	}
}

// event is one step of a script: a record, an offset without a record if value is empty, or a time
// at which the source has no backlog.
type event struct {
	value    string
	caughtUp time.Time
}

// script is a source that replays the same events, cuts included, from any offset.
type script struct {
	events []event
	batch  int
	// earliest is the first offset that the source still holds.
	earliest int64
	topicID  string
	// atEnd, if set, is called in place of returning io.EOF.
	atEnd func(context.Context) error
	// failAt, if set, is an offset at which atEnd is called early.
	failAt int64
	// onOpen, if set, is called with the offset at which each reader starts.
	onOpen func(int64)
}

func records(values ...string) (events []event) {
	for _, value := range values {
		events = append(events, event{value: value})
	}
	return events
}

func (s *script) end() (offset int64) {
	for _, e := range s.events {
		if e.caughtUp.IsZero() {
			offset++
		}
	}
	return offset
}

func (s *script) Begin(context.Context) (source.Position, error) {
	return source.Position{Offset: s.earliest, TopicID: s.topicID}, nil
}

func (s *script) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	have, _ := s.Begin(ctx)
	if from.TopicID != s.topicID || from.Offset < s.earliest || from.Offset > s.end() {
		return nil, &source.GapError{Need: from, Have: have, End: s.end()}
	}
	if s.onOpen != nil {
		s.onOpen(from.Offset)
	}
	r := &scriptReader{script: s, rest: s.events}
	for ; r.next < from.Offset; r.rest = r.rest[1:] {
		if r.rest[0].caughtUp.IsZero() {
			r.next++
		}
	}
	return r, nil
}

type scriptReader struct {
	*script
	rest []event
	next int64
}

func (r *scriptReader) Read(ctx context.Context) (*record.Chunk, error) {
	if r.atEnd != nil && (len(r.rest) == 0 || r.failAt > 0 && r.next >= r.failAt) {
		return nil, r.atEnd(ctx)
	}
	if len(r.rest) == 0 {
		return nil, io.EOF
	}
	chunk := &record.Chunk{Kafka: true, End: r.end()}
	for len(r.rest) > 0 && len(chunk.Messages) < max(r.batch, 1) && chunk.CaughtUp.IsZero() {
		e := r.rest[0]
		r.rest, chunk.CaughtUp = r.rest[1:], e.caughtUp
		if e.value != "" {
			chunk.Messages = append(chunk.Messages, record.Message{Offset: r.next, Value: []byte(e.value)})
		}
		if e.caughtUp.IsZero() {
			r.next++
		}
	}
	chunk.Next = r.next
	return chunk, nil
}

func (*scriptReader) Close() error { return nil }
