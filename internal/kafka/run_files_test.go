package kafka_test

import (
	"path/filepath"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/input"
	"github.com/epochseal/epochseal/internal/record"
	"github.com/epochseal/epochseal/internal/service"
	"github.com/epochseal/epochseal/internal/stage"
	"github.com/epochseal/epochseal/internal/testenv"
)

// unobserved is a service.SealObserver that looks away.
type unobserved struct{}

func (unobserved) Planned(service.SealPlan)               {}
func (unobserved) Finished(service.SealedFile)            {}
func (unobserved) Summed(stage.Totals, service.Conflicts) {}
func (unobserved) Anchored()                              {}
func (unobserved) Working(string) (func(done, total int64), func()) {
	return func(int64, int64) {}, func() {}
}

func (p *pipeline) contents() map[record.Key]format.Content {
	contents := map[record.Key]format.Content{}
	for _, w := range p.revisions() {
		contents[w.Window.Key] = w.Window.Content
	}
	return contents
}

func TestWeatherFilesGiveTheSameRootsThroughKafka(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(testenv.Data(t, "data/dwd-hourly"), "produkt_tu_stunde_2018*"))
	must(t, err)
	topic, files := newTopic(t, 3), input.Arguments{Paths: paths}
	streamed, sealed := newPipeline(t, topic), newPipeline(t, topic)
	produced, err := service.Produce(t.Context(), service.ProduceOptions{Workspace: streamed.Workspace, Kafka: plain(), Topic: topic.Name, Arguments: files})
	must(t, err)
	equal(t, "produced", produced, service.Produced{Topic: topic.Name, Stored: 26_400})
	streamed.seals(stage.Totals{Read: 26_400, Accepted: 26_400, Windows: 13_200})
	must(t, service.Seal(t.Context(), sealed.workspace(), service.SealOptions{Arguments: files}, unobserved{}))

	got, want := streamed.contents(), sealed.contents()
	equal(t, "windows", len(want), 13_200)
	for key, content := range want {
		if got[key].Root != content.Root || string(got[key].Aggregates) != string(content.Aggregates) {
			t.Fatalf("%v is %v through Kafka, and %v from the files", key, got[key], content)
		}
	}
}
