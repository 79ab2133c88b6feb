package run_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

// family creates topics whose names one pattern matches.
type family struct {
	t      *testing.T
	prefix string
}

func newFamily(t *testing.T) family { return family{t, "family-" + rand.Text()[:10] + "-"} }

// add creates a topic in which each partition has one reading of a station of its own.
func (f family) add(name string, partitions int32, settings ...string) {
	f.t.Helper()
	topic := kafkatest.NewNamedTopic(f.t, broker.Plain, f.prefix+name, partitions, settings...)
	for partition := range partitions {
		topic.SendRecords(&kgo.Record{Partition: partition, Key: []byte(name), Value: []byte(reading(fmt.Sprint(name, partition), 0))})
	}
}

func (f family) pipeline() *pipeline {
	p := newPipeline(f.t, &kafkatest.Topic{Name: f.prefix})
	p.Topics, p.TopicPattern, p.Idle = nil, testenv.Must(kafka.ParsePattern("_?"+f.prefix+".*")), 1000*time.Hour
	return p
}

// reads lets time pass until the run has read this far in its partitions.
func reads(t *testing.T, r *running, clock *clockwork.FakeClock, want ...int64) {
	t.Helper()
	expect.Becomes(t, "read", want, func() []int64 {
		clock.Advance(10 * time.Second)
		return each(r, readTo)()
	})
}

// slowOnTheFake leaves a test to the slow suite and to the one on Apache Kafka.
func slowOnTheFake(t *testing.T) {
	t.Helper()
	if broker.Apache == nil {
		testenv.Slow(t)
	}
}

func TestBoundedRunSealsWhatMatchesAndNamesWhatItPassesOver(t *testing.T) {
	slowOnTheFake(t)
	t.Parallel()
	f := newFamily(t)
	p := f.pipeline()
	kafkatest.NewNamedTopic(t, broker.Plain, "_"+f.prefix+"internal", 1).Send(0, reading("internal", 0))
	_, err := p.untilEnd()
	expect.Fault(t, err, fault.Usage, "matches no topic", "whole name")
	p.wroteNothing()

	f.add("a", 1)
	f.add("compacted", 1, "cleanup.policy=compact")
	named := newTopic(t, 1)
	named.Send(0, reading("named", 0))
	p.Topics = []string{named.Name}
	p.seals(control.Totals{Read: 2, Accepted: 2, Windows: 2})
	expect.Equal(t, "warnings", strings.Count(p.logged(), "--allow-compacted"), 1)

	// A topic that joined the pattern while no node ran is read whole.
	f.add("b", 1)
	p.Start = kafka.Start{Latest: true}
	p.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
	expect.Equal(t, "windows", p.windows(), []string{"a0 2024-01-01T00 r0 n1", "b0 2024-01-01T00 r0 n1", "named 2024-01-01T00 r0 n1"})
}

func TestTopicsThatAppearLaterAreSealed(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	p := f.pipeline()
	clock := p.atTime(0)
	r := p.start()
	expect.Equal(t, "warnings", strings.Count(p.logged(), "matches no topic"), 1)
	f.add("a", 1)
	reads(t, r, clock, 1)
	f.add("compacted", 1, "cleanup.policy=compact")
	f.add("b", 1)
	reads(t, r, clock, 1, 1)
	node := r.Status().Node
	expect.Equal(t, "topics", node.Topics, []string{f.prefix + "a", f.prefix + "b"})
	expect.Equal(t, "passed over", len(node.PassedOver), 1)
	expect.Equal(t, "warnings", strings.Count(p.logged(), "--allow-compacted"), 1)
	expect.NoError(t, r.stop())

	// The group still has this node's old assignment when it comes back.
	f.add("c", 1)
	r = p.start()
	reads(t, r, clock, 1, 1, 1)
	expect.NoError(t, r.stop())

	// A node can join the group with no topic at all.
	other := newFamily(t)
	p.TopicPattern, p.Group = other.pipeline().TopicPattern, other.prefix
	r = p.start()
	expect.Becomes(t, "phase", status.Sealing, func() status.Phase { return r.Status().Node.Phase })
	other.add("d", 1)
	reads(t, r, clock, 1)
	expect.NoError(t, r.stop())
}

func TestNodesShareATopicThatAppearsLater(t *testing.T) {
	slowOnTheFake(t)
	t.Parallel()
	f := newFamily(t)
	f.add("a", 2)
	one, two := f.pipeline(), f.pipeline()
	one.Instance, two.Instance = "one", "two"
	two.Workspace.Archive, two.Workspace.SigningKey = one.Workspace.ArchiveLocation(), one.Workspace.SigningKeyPath()
	clock := one.atTime(0)
	two.Node.Clock = clock
	first := one.start()
	reads(t, first, clock, 1, 1)
	second := two.start()
	reads(t, second, clock, 1)
	f.add("b", 2)
	reads(t, first, clock, 1, 1)
	reads(t, second, clock, 1, 1)
	expect.NoError(t, first.stop())
	expect.NoError(t, second.stop())
	one.verifies()
}
