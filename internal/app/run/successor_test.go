package run_test

import (
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/recompute"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

// successor returns a pipeline that continues p with windows of an hour. It names no topic.
func (p *pipeline) successor() *pipeline {
	next := *p
	next.Workspace.Pipeline, next.Topics, next.Group = "hourly", nil, p.Group+"-hourly"
	next.Node.Register.Continues = &register.Predecessor{Pipeline: workspace.DefaultPipeline, Reason: "hourly windows"}
	next.Settings.Window = new(time.Hour)
	return &next
}

func (p *pipeline) firstOffsets() (offsets []int64) {
	for _, entry := range p.entries(format.KindProfile) {
		offsets = append(offsets, entry.Profile.FirstOffset)
	}
	return offsets
}

// matchesSource requires that verify --source passes, and has recomputed so many revisions.
func (p *pipeline) matchesSource(revisions int64) {
	p.t.Helper()
	report := p.verifies()
	result, err := recompute.Verified(p.t.Context(), recompute.Options{Catalog: p.workspace().Catalog, Kafka: plain(), Logger: p.Node.Logger}, report)
	expect.NoError(p.t, err)
	if err := report.Err(); err != nil {
		p.t.Fatalf("%v: %v", err, report.Findings())
	}
	expect.Equal(p.t, "revisions recomputed", result.Revisions, revisions)
}

func TestSuccessorTakesOverTheOpenWindowsWithAnotherLength(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 2)
	// The open window of b keeps partition 0 settled at offset 1, though a's record at offset 2 is sealed.
	topic.Send(0, reading("a", 0), reading("b", 0), reading("a", time.Hour), reading("a", 3*time.Hour))
	topic.Send(1, reading("c", 0), reading("c", 3*time.Hour))
	old := newPipeline(t, topic)
	old.Idle = time.Hour
	r := old.start()
	expect.Becomes(t, "settled", []int64{1, 1}, each(r, settled))
	expect.NoError(t, r.stop())
	sealedBefore := []string{"a 2024-01-01T00 r0 n2", "c 2024-01-01T00 r0 n1"}
	expect.Equal(t, "the old windows", old.windows(), sealedBefore)

	topic.Send(0, reading("b", time.Hour))
	next := old.successor()
	next.Start = kafka.Start{Latest: true}
	_, err := next.untilEnd()
	expect.Fault(t, err, fault.Usage, "--start")
	next.Start = kafka.Start{}
	next.seals(control.Totals{Read: 5, Accepted: 5, Windows: 5})
	expect.Equal(t, "the new windows", next.windows(), []string{
		"a 2024-01-01T01 r0 n1", "a 2024-01-01T03 r0 n1", "b 2024-01-01T00 r0 n1", "b 2024-01-01T01 r0 n1", "c 2024-01-01T03 r0 n1",
	})

	// A later start needs only the name. A partition that the old pipeline never had is read from its first record.
	topic.Grow(3)
	topic.Send(2, reading("d", 0))
	next.Node.Register.Continues, next.Settings.Window = nil, nil
	next.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
	expect.Equal(t, "first offsets", next.firstOffsets(), []int64{1, 1, 0})
	next.matchesSource(6)
	old.verifies()
	expect.Equal(t, "the old windows afterwards", old.windows(), sealedBefore)
}

func TestSuccessorHidesNoRecordsThatWereLostInBetween(t *testing.T) {
	t.Parallel()
	for reason, lose := range map[format.GapReason]func(*kafkatest.Topic){
		format.GapRetention: func(topic *kafkatest.Topic) {
			topic.Send(0, reading("lost", 0), reading("kept", 0))
			topic.Expire(0, 2)
		},
		format.GapRestarted: func(topic *kafkatest.Topic) {
			topic.Recreate(1)
			topic.Send(0, reading("kept", 0))
		},
	} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			topic := newTopic(t, 1)
			topic.Send(0, reading("a", 0))
			old := newPipeline(t, topic)
			old.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
			lose(topic)

			next := old.successor()
			_, err := next.untilEnd()
			expect.Fault(t, err, fault.Unfinished, "--accept-gap")
			next.AcceptGap = true
			next.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
			gap := next.entries(format.KindGap)[0].Gap
			expect.Equal(t, "the gap's start and reason", []any{gap.OffsetStart, gap.Reason}, []any{int64(1), reason})
			expect.Equal(t, "windows", next.windows(), []string{"kept 2024-01-01T00 r0 n1"})
		})
	}
}

// After a topic was made anew, a log's offsets are no longer Kafka's.
func TestSuccessorStartsAtKafkasOffset(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	topic.Send(0, reading("a", 0), reading("a", time.Minute))
	old := newPipeline(t, topic)
	old.seals(control.Totals{Read: 2, Accepted: 2, Windows: 1})
	topic.Recreate(1)
	topic.Send(0, reading("b", 0))
	old.AcceptGap = true
	old.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})

	topic.Send(0, reading("c", 0))
	next := old.successor()
	next.AcceptGap = false
	next.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
	expect.Equal(t, "windows", next.windows(), []string{"c 2024-01-01T00 r0 n1"})
	next.matchesSource(1)
}
