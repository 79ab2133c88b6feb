package run_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/app/drift"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

// sendCase sends the generated messages of a case, one to each partition.
func sendCase(t *testing.T, topic *kafkatest.Topic, name string) {
	t.Helper()
	for i, m := range fixture.KafkaCase(t, name) {
		topic.SendRecords(&kgo.Record{Partition: int32(i), Key: m.Key, Value: m.Value})
	}
}

func TestARenamedFieldWarnsAcrossRuns(t *testing.T) {
	t.Parallel()
	topic, other := newTopic(t, 3), newTopic(t, 1)
	p := newPipeline(t, topic, other)
	p.Settings.Aggregate = []string{"temperature", "open"}
	sendCase(t, topic, "flat.kv")
	other.Send(0, `{"device_id":"door","ts":1772323200000,"open":1}`, `{"device_id":"door","ts":1772423200000,"open":0}`)
	p.seals(control.Totals{Read: 5, Accepted: 5, Windows: 5})
	expect.Equal(t, "warnings about fields that only one topic has", p.status().Warnings, nil)

	sendCase(t, topic, "renamed.kv")
	p.seals(control.Totals{Read: 3, Accepted: 3, Windows: 3})
	expect.Equal(t, "logged", strings.Count(p.logged(), "has stopped appearing"), 1)
	expect.Equal(t, "warnings", p.status().Warnings, []drift.Warning{{Kind: drift.FieldMissing, Topic: topic.Name, Field: "temperature", Count: 3, Of: 3}})
}

func TestARunningNodeWarnsOfRejectsAndHandsTheWarningOver(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	topic := newTopic(t, 1)
	topic.Send(0, reading("a", 0), reading("b", 0), reading("c", 0))
	p := newPipeline(t, topic)
	p.Idle = 10 * time.Millisecond
	r := p.start()
	expect.Becomes(t, "settled", []int64{3}, each(r, settled))
	topic.Send(0, "{}", "{}", "{}")
	want := []drift.Warning{{Kind: drift.RejectsJumped, Topic: topic.Name, Count: 3, Of: 3}}
	expect.Becomes(t, "warnings", want, func() []drift.Warning { return p.status().Warnings })
	expect.NoError(t, r.stop())
	expect.Equal(t, "logged", strings.Count(p.logged(), "has jumped"), 1)

	r = p.start()
	expect.Becomes(t, "warnings of the next owner", want, func() []drift.Warning { return r.Status().Warnings })
	expect.NoError(t, r.stop())
}
