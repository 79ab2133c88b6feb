package run_test

import (
	"path/filepath"
	"testing"

	"github.com/epochseal/epochseal/internal/app/produce"
	"github.com/epochseal/epochseal/internal/app/seal"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

// unobserved is a seal.Observer that looks away.
type unobserved struct{}

func (unobserved) Planned(seal.Plan)                     {}
func (unobserved) Finished(seal.SealedFile)              {}
func (unobserved) Summed(control.Totals, seal.Conflicts) {}
func (unobserved) Anchored()                             {}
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
	expect.NoError(t, err)
	topic, files := newTopic(t, 3), file.Arguments{Paths: paths}
	streamed, sealed := newPipeline(t, topic), newPipeline(t, topic)
	produced, err := produce.Files(t.Context(), produce.Options{Workspace: streamed.Workspace, Kafka: plain(), Topic: topic.Name, Arguments: files})
	expect.NoError(t, err)
	expect.Equal(t, "produced", produced, produce.Result{Topic: topic.Name, Stored: 26_400})
	streamed.seals(control.Totals{Read: 26_400, Accepted: 26_400, Windows: 13_200})
	expect.NoError(t, seal.Files(t.Context(), sealed.workspace(), seal.Options{Arguments: files}, unobserved{}))

	got, want := streamed.contents(), sealed.contents()
	expect.Equal(t, "windows", len(want), 13_200)
	for key, content := range want {
		if got[key].Root != content.Root || string(got[key].Aggregates) != string(content.Aggregates) {
			t.Fatalf("%v is %v through Kafka, and %v from the files", key, got[key], content)
		}
	}
}
