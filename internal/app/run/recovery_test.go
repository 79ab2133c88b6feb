package run_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

func TestRestartKeepsOpenWindowsWithoutKafka(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	p := newPipeline(t, topic)
	p.Node.Pace.Snapshot, p.Idle = time.Hour, time.Hour // only stopping takes a snapshot
	r := p.start()
	expect.Equal(t, "phase", p.status().Node.Phase, status.Waiting)
	topic.Send(0, reading("a", 0), reading("a", time.Minute))
	expect.Becomes(t, "read", []int64{2}, each(r, readTo))
	expect.NoError(t, r.stop())
	expect.Equal(t, "windows", p.windows(), nil)

	topic.Expire(0, 2)
	topic.Send(0, reading("a", 3*time.Hour))
	r = p.start()
	expect.Becomes(t, "windows", []string{"a 2024-01-01T00 r0 n2"}, p.windows)
	expect.NoError(t, r.stop())

	expect.NoError(t, os.RemoveAll(p.Workspace.Path("state")))
	p.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
}

func TestPartitionAddedWhileRunningIsSealed(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	p := newPipeline(t, topic)
	p.Start.Latest = true
	r := p.start()
	topic.Send(0, reading("a", 0))
	expect.Becomes(t, "read", []int64{1}, each(r, readTo))
	topic.Grow(2)
	topic.Send(1, reading("b", 0), reading("b", 3*time.Hour))
	expect.Becomes(t, "windows", []string{"b 2024-01-01T00 r0 n1"}, p.windows)
}

func TestRetentionHaltsOnlyItsPartition(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 2)
	topic.Send(0, reading("a", 0))
	p := newPipeline(t, topic)
	p.Idle = time.Hour
	p.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
	topic.Send(0, reading("lost", 0), reading("lost", time.Minute), reading("kept", 0))
	topic.Expire(0, 3)

	const names = "retention has removed offsets 1 to 2"
	shown := func() bool { return strings.Contains(p.status().Partitions[0].Problem, names) }
	r := p.start()
	expect.Becomes(t, "phases", []control.Phase{control.Halted, control.Running}, each(r, phase))
	topic.Send(1, reading("b", 0), reading("b", 3*time.Hour))
	expect.Becomes(t, "settled", []int64{1, 1}, each(r, settled))
	expect.Becomes(t, "shown beside the run", true, shown)
	expect.Fault(t, r.stop(), fault.Unfinished, names, "--accept-gap")
	expect.Equal(t, "shown after the run", shown(), true)

	_, err := p.untilEnd()
	expect.Fault(t, err, fault.Unfinished, names)
	p.AcceptGap = true
	p.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
	expect.Equal(t, "gap", *p.entries(format.KindGap)[0].Gap, format.Gap{OffsetStart: 1, OffsetEnd: 2, Reason: format.GapRetention})
	expect.Equal(t, "shown once accepted, and gaps", []any{shown(), p.status().Partitions[0].Logged.Gaps}, []any{false, int64(1)})
}

func TestRecreatedTopicHaltsTheRun(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	topic.Send(0, reading("a", 0), reading("a", time.Minute))
	p := newPipeline(t, topic)
	p.Idle = time.Hour
	r := p.start()
	expect.Becomes(t, "read", []int64{2}, each(r, readTo))
	topic.Recreate(1)
	topic.Send(0, reading("a", 2*time.Minute), reading("b", 0), reading("c", 0))
	<-r.done
	expect.Fault(t, r.err, fault.Unfinished, "recreated", "offset 2 is needed", "--accept-gap")

	p.AcceptGap = true
	_, err := p.untilEnd()
	expect.NoError(t, err)
	p.verifies()
	expect.Equal(t, "windows", p.windows(), []string{"a 2024-01-01T00 r0 n2", "a 2024-01-01T00 r1 n3", "b 2024-01-01T00 r0 n1", "c 2024-01-01T00 r0 n1"})
	expect.Equal(t, "reason", p.entries(format.KindGap)[0].Gap.Reason, format.GapRestarted)
	expect.Equal(t, "offset for lag tools, in the new topic", topic.Committed(p.Group, 0), 3)
}

func TestPartitionMovesToAJoiningNodeWithItsOpenWindows(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 2)
	topic.Send(0, reading("a", 0))
	topic.Send(1, reading("b", 0))
	one, two := newPipeline(t, topic), newPipeline(t, topic)
	one.Instance, two.Instance, one.Idle, two.Idle = "one", "two", time.Hour, time.Hour
	two.Workspace.Archive, two.Workspace.SigningKey = one.Workspace.ArchiveLocation(), one.Workspace.SigningKeyPath()
	first := one.start()
	expect.Becomes(t, "read", []int64{1, 1}, each(first, readTo))
	second := two.start()
	expect.Becomes(t, "read by the second", []int64{1}, each(second, readTo))
	expect.Becomes(t, "owners", map[string]int{"one": 1, "two": 1}, func() map[string]int {
		owners := map[string]int{}
		for _, partition := range one.status().Partitions {
			owners[partition.Owner]++
		}
		return owners
	})
	topic.Send(0, reading("a", time.Hour), reading("a", 3*time.Hour))
	topic.Send(1, reading("b", time.Hour), reading("b", 3*time.Hour))
	expect.Becomes(t, "windows", []string{"a 2024-01-01T00 r0 n2", "b 2024-01-01T00 r0 n2"}, one.windows)
	expect.NoError(t, first.stop())
	expect.NoError(t, second.stop())
	one.verifies()
}

// It does not run in parallel, since it takes the broker away.
func TestRunOutlastsABrokerCrash(t *testing.T) {
	if broker.Apache == nil {
		t.Skip("needs Apache Kafka: make test-kafka")
	}
	topic := newTopic(t, 1)
	topic.Send(0, reading("a", 0))
	p := newPipeline(t, topic)
	p.Idle, p.SessionTimeout = time.Hour, kafka.DefaultSessionTimeout
	r := p.start()
	expect.Becomes(t, "read", []int64{1}, each(r, readTo))
	broker.Apache.Kill()
	expect.NoError(t, broker.Apache.Start(t.Context()))
	topic.Send(0, reading("a", time.Hour), reading("a", 3*time.Hour))
	expect.Becomes(t, "windows", []string{"a 2024-01-01T00 r0 n2"}, p.windows)
	expect.NoError(t, r.stop())
	p.verifies()
}

func TestRunThatLosesAllItsPartitionsJoinsAgain(t *testing.T) {
	t.Parallel()
	cluster := testenv.Must(kfake.NewCluster())
	t.Cleanup(cluster.Close)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	topic.Send(0, reading("a", 0))
	p := newPipeline(t, topic)
	p.Kafka.Brokers, p.Idle = topic.Brokers, time.Hour
	r := p.start()
	expect.Becomes(t, "read", []int64{1}, each(r, readTo))
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.UnknownMemberID})
	expect.Becomes(t, "assignments", 2, func() int { return strings.Count(p.logged(), "msg=sealing") })
	topic.Send(0, reading("a", 3*time.Hour))
	expect.Becomes(t, "windows", []string{"a 2024-01-01T00 r0 n1"}, p.windows)
	expect.NoError(t, r.stop())
}
