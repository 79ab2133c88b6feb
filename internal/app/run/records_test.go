package run_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	registryPrefix = "\x00\x00\x00\x00\x07"
	avro           = registryPrefix + "\x06433\x80\x01"
)

func TestRunSealsSeveralTopicsAndResumes(t *testing.T) {
	t.Parallel()
	north, south := newTopic(t, 2), newTopic(t, 1)
	north.Send(0, reading("a", 0), reading("a", time.Hour), reading("a", 0))
	north.Send(1, reading("b", 0))
	south.Send(0, reading("c", 3*time.Hour))
	p := newPipeline(t, north, south)
	p.seals(control.Totals{Read: 5, Accepted: 4, Duplicates: 1, Windows: 3})
	expect.Equal(t, "offsets for lag tools", []int64{north.Committed(p.Group, 0), north.Committed(p.Group, 1), south.Committed(p.Group, 0)}, []int64{3, 1, 1})

	// The group's offsets are not what a run goes on from.
	north.Send(1, reading("b", time.Minute))
	outsider := testenv.Must(kafka.Connect(t.Context(), plain(), nil))
	defer outsider.Close()
	expect.NoError(t, outsider.Vacate(t.Context(), kafka.Group{Name: p.Group, Instance: "a", Topics: []string{north.Name}}))
	expect.NoError(t, outsider.Commit(t.Context(), p.Group, map[kafka.Partition]int64{{Topic: north.Name}: 0, {Topic: north.Name, Number: 1}: 2}))
	p.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
	expect.Equal(t, "windows", p.windows(), []string{"a 2024-01-01T00 r0 n2", "b 2024-01-01T00 r0 n1", "b 2024-01-01T00 r1 n2", "c 2024-01-01T02 r0 n1"})
}

func TestRunPassesAbortedRecordsAndMarkers(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	topic.Transaction(0, reading("a", 0), reading("a", time.Minute))(kgo.TryCommit)
	topic.Transaction(0, reading("a", 2*time.Minute))(kgo.TryAbort)
	topic.Transaction(0, reading("a", 3*time.Minute))(kgo.TryCommit)
	p := newPipeline(t, topic)
	p.seals(control.Totals{Read: 3, Accepted: 3, Windows: 1})
	w := p.revisions()[0].Window
	expect.Equal(t, "records, offsets and settled", []int64{w.Records, w.OffsetStart, w.OffsetEnd, p.status().Partitions[0].Settled}, []int64{3, 0, 5, 7})
	expect.Equal(t, "gaps", len(p.entries(format.KindGap)), 0)
}

func TestRunUnwrapsRegistryJSONAndKeepsRejects(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	topic.Send(0, registryPrefix+reading("a", 0), reading("a", 0), avro)
	topic.SendRecords(&kgo.Record{Key: []byte("a")})
	p := newPipeline(t, topic)
	p.seals(control.Totals{Read: 4, Accepted: 1, Duplicates: 1, Rejected: 2, Windows: 1})
	expect.Equal(t, "reasons", p.entries(format.KindRejects)[0].Rejects.Reasons, map[record.Reason]int64{record.SchemaEncoded: 1, record.Tombstone: 1})
	expect.Equal(t, "rejects in the status", p.status().Partitions[0].Logged.Rejected, 2)
}

func TestRunWritesKeyAndTimestampIntoTheRecord(t *testing.T) {
	t.Parallel()
	bare, whole := newTopic(t, 1), newTopic(t, 1)
	bare.SendRecords(&kgo.Record{Key: []byte("a"), Timestamp: day.Add(time.Hour), Value: []byte(`{"temperature":1.5}`)})
	whole.Send(0, reading("a", time.Hour))
	enveloped, plain := newPipeline(t, bare), newPipeline(t, whole)
	enveloped.Settings = profile.Settings{StationFrom: profile.FromKey, TimeFrom: profile.FromTimestamp}
	for _, p := range []*pipeline{enveloped, plain} {
		p.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
	}
	expect.Equal(t, "root", enveloped.revisions()[0].Window.Root, plain.revisions()[0].Window.Root)
}

func TestRunMakesNoProfileFromRejects(t *testing.T) {
	t.Parallel()
	for says, c := range map[string]struct {
		value string
		given profile.Settings
	}{
		"Avro or Protobuf, and no decoder is set": {avro, profile.Settings{}},
		"Fields seen":        {reading("a", 0), profile.Settings{StationField: "statoin"}},
		"--station-from key": {reading("a", 0), profile.Settings{StationFrom: profile.FromKey}},
	} {
		topic := newTopic(t, 1)
		p := newPipeline(t, topic)
		p.Settings = c.given
		r := p.start()
		topic.Send(0, c.value)
		<-r.done
		expect.Fault(t, r.err, fault.Usage, says)
		p.wroteNothing()
	}
}

func TestRunOfEmptyTopicsCreatesNothing(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, newTopic(t, 2))
	_, err := p.untilEnd()
	expect.NoError(t, err)
	expect.NoError(t, p.start().stop())
	p.wroteNothing()
}

func TestRunRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1, "cleanup.policy=compact")
	topic.SendRecords(&kgo.Record{Key: []byte("a"), Value: []byte(reading("a", 0))})
	p := newPipeline(t, topic)
	_, err := p.untilEnd()
	expect.Fault(t, err, fault.Usage, "--allow-compacted")
	p.wroteNothing()
	p.AllowCompacted = true
	p.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})

	r := p.start()
	_, err = p.untilEnd()
	expect.Fault(t, err, fault.Usage, "another epochseal process")
	expect.NoError(t, r.stop())

	p.Settings.Window = new(time.Hour)
	_, err = p.untilEnd()
	expect.Fault(t, err, fault.Usage, "--window is 2h0m0s, not 1h0m0s")
}

func TestRunWarnsOfAStationOnTwoPartitions(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 2)
	topic.Send(0, reading("split", 0), reading("whole", 0), reading("split", 3*time.Hour))
	topic.Send(1, reading("split", time.Minute), reading("split", 4*time.Hour))
	p := newPipeline(t, topic)
	p.seals(control.Totals{Read: 5, Accepted: 5, Windows: 5})
	log := p.logged()
	expect.Equal(t, "warnings", []int{strings.Count(log, "key each message by its station"), strings.Count(log, "station=split")}, []int{1, 1})
}

func TestStartPositionIsOnlyForNewTopics(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	topic.Send(0, "not even JSON", reading("old", 0))
	p := newPipeline(t, topic)
	p.Start.Latest = true
	r := p.start()
	topic.Send(0, reading("a", 0))
	expect.Becomes(t, "read", []int64{3}, each(r, readTo))
	expect.NoError(t, r.stop())

	topic.Grow(2)
	topic.Send(0, reading("a", time.Minute))
	topic.Send(1, reading("b", 0))
	_, err := p.untilEnd()
	expect.NoError(t, err)
	expect.Equal(t, "windows", p.windows(), []string{"a 2024-01-01T00 r0 n2", "b 2024-01-01T00 r0 n1"})
	logs := p.entries(format.KindProfile)
	expect.Equal(t, "first offsets", []int64{logs[0].Profile.FirstOffset, logs[1].Profile.FirstOffset}, []int64{2, 0})
}
