package run_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/read/recompute"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

// ownCluster starts a simulated cluster with a topic of one partition, and a pipeline that reads it.
func ownCluster(t *testing.T) (*kfake.Cluster, *kafkatest.Topic, *pipeline) {
	t.Parallel()
	cluster := testenv.Must(kfake.NewCluster(kfake.NumBrokers(1)))
	t.Cleanup(cluster.Close)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	topic.Send(0, reading("a", 0))
	p := newPipeline(t, topic)
	p.Kafka.Brokers, p.Idle = topic.Brokers, time.Hour
	return cluster, topic, p
}

func (p *pipeline) readiness() int {
	url := regexp.MustCompile(`url=(http://\S+)`).FindStringSubmatch(p.logged())[1]
	response, err := http.DefaultClient.Do(testenv.Must(http.NewRequestWithContext(p.t.Context(), http.MethodGet, url+"readyz", nil)))
	expect.NoError(p.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestRunOutlastsADenialAndShowsThatItIsHeldUp(t *testing.T) {
	testenv.Slow(t)
	cluster, topic, p := ownCluster(t)
	p.HTTP.Address, p.HTTP.Logger = "127.0.0.1:0", p.Node.Logger
	r := p.start()
	expect.Becomes(t, "read", []int64{1}, each(r, readTo))
	expect.Becomes(t, "readiness", http.StatusOK, p.readiness)

	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.GroupAuthorizationFailed})
	expect.Becomes(t, "assignments", 2, func() int { return strings.Count(p.logged(), "msg=sealing") })
	denial := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	expect.Becomes(t, "the status names the fix", true, func() bool { return strings.Contains(p.status().Node.Problem, "Read on the topic") })
	expect.Equal(t, "readiness", p.readiness(), http.StatusServiceUnavailable)

	denial.Remove()
	topic.Send(0, reading("a", 3*time.Hour))
	expect.Becomes(t, "windows", []string{"a 2024-01-01T00 r0 n1"}, p.windows)
	expect.Becomes(t, "readiness", http.StatusOK, p.readiness)

	cluster.Close()
	expect.Becomes(t, "readiness without Kafka", http.StatusServiceUnavailable, p.readiness)
	expect.NoError(t, r.stop())
}

func TestRunEndsIfItsStateIsDeleted(t *testing.T) {
	_, _, p := ownCluster(t)
	r := p.start()
	expect.Becomes(t, "read", []int64{1}, each(r, readTo))
	expect.NoError(t, os.Rename(p.Workspace.Path("state"), p.Workspace.Path("gone")))
	<-r.done
	expect.Fault(t, r.err, fault.Unfinished, "was removed while it was in use")
	p.seals(control.Totals{Read: 1, Accepted: 1, Windows: 1})
}

func TestRunWaitsForItsArchiveAndRefusesAnOlderCopy(t *testing.T) {
	_, topic, p := ownCluster(t)
	archive, older := p.Workspace.Path("archive"), p.Workspace.Path("older")
	r := p.start()
	expect.Becomes(t, "entries", []int64{1}, each(r, func(s control.PartitionStatus) int64 { return s.Head.Size }))
	expect.NoError(t, os.CopyFS(older, os.DirFS(archive)))
	topic.Send(0, reading("a", 3*time.Hour))
	expect.Becomes(t, "settled", []int64{1}, each(r, settled))

	expect.NoError(t, os.Rename(archive, archive+".away"))
	topic.Send(0, reading("a", 6*time.Hour))
	expect.Becomes(t, "the wait is logged", true, func() bool { return strings.Contains(p.logged(), "see that it is mounted") })
	expect.NoError(t, os.Rename(older, archive)) // This fails if the run has made the folder anew.
	<-r.done
	expect.Fault(t, r.err, fault.Evidence, "is behind what this writer has seen")

	expect.NoError(t, os.RemoveAll(archive))
	expect.NoError(t, os.Rename(archive+".away", archive))
	p.verifies()
}

func TestSealingEarlyIsLoggedAndCounted(t *testing.T) {
	_, topic, p := ownCluster(t)
	var records []string
	for i := range 100 {
		records = append(records, reading(fmt.Sprint("s", i), 0))
	}
	topic.Send(0, records...)
	p.Node.Memory = 64 << 10
	r := p.start()
	expect.Becomes(t, "counted", []bool{true}, each(r, func(s control.PartitionStatus) bool { return s.SealedEarly > 0 }))
	expect.NoError(t, r.stop())
	expect.Equal(t, "warnings", strings.Count(p.logged(), "raise --memory"), 1)
}

func TestABatchThatIsTooLargeIsPassedOnlyWithAGap(t *testing.T) {
	testenv.Slow(t)
	_, topic, p := ownCluster(t)
	bomb := &kgo.Record{Value: bytes.Repeat([]byte("x"), 260<<20)}
	producer := topic.Client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(300<<20), kgo.BrokerMaxWriteBytes(300<<20))
	expect.NoError(t, producer.ProduceSync(t.Context(), bomb).FirstErr())
	topic.Send(0, reading("b", 0))

	_, err := p.untilEnd()
	expect.Fault(t, err, fault.Unfinished, "offsets 1 to 1 is too large", "--accept-gap")
	p.AcceptGap = true
	_, err = p.untilEnd()
	expect.NoError(t, err)
	expect.Equal(t, "gap", *p.entries(format.KindGap)[0].Gap, format.Gap{OffsetStart: 1, OffsetEnd: 1, Reason: format.GapOversize})

	var report finding.Report
	result := testenv.Must(recompute.Archived(t.Context(), recompute.Options{Catalog: p.workspace().Catalog, Kafka: p.Kafka}, &report))
	expect.NoError(t, report.Err())
	expect.Equal(t, "revisions", result.Revisions, 2)
}

func TestRunIsNotReadyFromAFailedCommitUntilOneSucceeds(t *testing.T) {
	_, topic, p := ownCluster(t)
	p.HTTP.Address, p.HTTP.Logger = "127.0.0.1:0", p.Node.Logger
	r := p.start()
	expect.Becomes(t, "read", []int64{1}, each(r, readTo))
	packs := p.Workspace.Path("archive", "weather", "packs")
	expect.NoError(t, os.WriteFile(packs, nil, 0o644))
	topic.Send(0, reading("a", 3*time.Hour))
	recoveries := func() int64 { return each(r, func(s control.PartitionStatus) int64 { return s.Recoveries })()[0] }
	expect.Becomes(t, "it has failed", true, func() bool { return recoveries() > 0 })
	for recoveries() < 5 {
		expect.Equal(t, "readiness", p.readiness(), http.StatusServiceUnavailable)
	}
	expect.NoError(t, os.Remove(packs))
	expect.Becomes(t, "readiness", http.StatusOK, p.readiness)
	expect.NoError(t, r.stop())
}
