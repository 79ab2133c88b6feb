package run_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

func TestRunSaltsEachPartitionAlikeAndGoesOnWithoutTheFlag(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 2)
	send := func(partition int32, at time.Duration) {
		topic.SendRecords(&kgo.Record{Partition: partition, Key: []byte("a"), Value: []byte(reading("replaced by the key", at))})
	}
	send(0, 0)
	send(0, 0)
	send(1, 0)
	p := newPipeline(t, topic)
	p.Settings = profile.Settings{StationFrom: profile.FromKey, Salt: new(true)}
	p.seals(control.Totals{Read: 3, Accepted: 2, Duplicates: 1, Windows: 2})
	expect.Equal(t, "the root of one record in two partitions", p.revisions()[0].Window.Root, p.revisions()[1].Window.Root)

	p.Settings = profile.Settings{}
	send(0, 0)
	send(0, time.Minute)
	p.seals(control.Totals{Read: 2, Accepted: 1, Duplicates: 1, Windows: 1})
	p.matchesSource(3)

	c := p.workspace().Catalog
	stored := testenv.Must(c.Profile(t.Context()))
	for _, entry := range p.entries(format.KindProfile) {
		expect.Equal(t, "a log's salt", entry.Profile.Profile.Salt, stored.Salt)
	}
	secret := testenv.Must(c.ReadSmall(t.Context(), c.Pipeline+"/salt/"+stored.Salt+".secret"))
	expect.Equal(t, "the secret is logged", strings.Contains(p.logged(), strings.TrimSpace(string(secret))), false)
}
