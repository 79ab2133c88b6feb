package run_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/registrytest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

func TestRunWaitsForItsRegistryAndAnAuditNeedsNone(t *testing.T) {
	t.Parallel()
	topic, generated := newTopic(t, 1), registrytest.Generated()
	server := registrytest.Start(t, registrytest.Options{Token: "letmein"}, generated.Schemas...)
	send := func(messages []registrytest.Message) {
		for _, m := range messages {
			r := &kgo.Record{Key: m.Key, Value: m.Value}
			for key, value := range m.Headers {
				r.Headers = append(r.Headers, kgo.RecordHeader{Key: key, Value: value})
			}
			topic.SendRecords(r)
		}
	}
	p := newPipeline(t, topic)
	p.Conversion = control.Conversion{
		Decoding: &format.Decoding{Decode: format.DecodeAvro, Program: ".key = $key"},
		Registry: testenv.Must(registry.New(registry.Options{URL: server.URL, Token: "letmein"})),
	}
	messages := generated.Topic("avro-guid")
	send(messages[:2])
	_, err := p.untilEnd()
	expect.NoError(t, err)

	// These have a second schema.
	server.SetOutage(registrytest.Unavailable)
	send(messages[2:])
	r := p.start()
	expect.Becomes(t, "the partition waits", []bool{true}, each(r, func(s control.PartitionStatus) bool { return strings.Contains(s.Problem, "sealing waits for schema") }))
	server.SetOutage(registrytest.Up)
	expect.Becomes(t, "the offset that is read", []int64{4}, each(r, readTo))
	expect.NoError(t, r.stop())

	p.Conversion = control.Conversion{}
	_, err = p.untilEnd()
	expect.NoError(t, err)
	requests := server.Requests()
	p.matchesSource(4)
	expect.Equal(t, "the rejects, the schemas of the key and both values, and the audit's requests",
		[]int{len(p.entries(format.KindRejects)), len(p.entries(format.KindSchema)), server.Requests() - requests}, []int{0, 3, 0})
	expect.Equal(t, "the token is logged", strings.Contains(p.logged(), "letmein"), false)
}
