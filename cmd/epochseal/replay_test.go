package main

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/testkit"
)

// sourceRecords returns records for station a's windows at 00:00 and 02:00, and station b's at
// 00:00. Among them are a late record, a reject and a duplicate.
func sourceRecords() []string {
	at := func(station string, minute int) string { return archives.Reading(station, minute, "1") }
	return []string{at("a", 0), at("b", 0), "junk", at("a", 1), at("a", 130), at("a", 2), at("b", 0), at("a", 131)}
}

func replaced(records []string, offset int, with string) []string {
	return slices.Replace(slices.Clone(records), offset, offset+1, with)
}

func sourceTopic(t *testing.T) (topic *kafkatest.Topic, id string, brokers []string) {
	topic = kafkatest.NewTopic(t, testkit.NewKafka(t).Brokers()[0], 2)
	client, err := kafka.Connect(t.Context(), kafka.Connection{Brokers: topic.Brokers}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	begin, err := client.Source(kafka.Partition{Topic: topic.Name}, kafka.Reading{}).Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return topic, begin.TopicID, []string{"--brokers", topic.Brokers[0]}
}

func TestVerifySourceCatchesWhatHappenedBeforeSealing(t *testing.T) {
	t.Parallel()
	truth := sourceRecords()
	topic, id, brokers := sourceTopic(t)
	topic.Send(0, truth...)
	for name, c := range map[string]struct {
		sealed []string
		says   []string
	}{
		"a record dropped":       {replaced(truth, 3, truth[0]), []string{"dropped", "station a", "00:01:00"}},
		"a late record dropped":  {replaced(truth, 5, truth[0]), []string{"dropped", "00:02:00"}},
		"a window dropped":       {replaced(replaced(truth, 1, truth[0]), 6, truth[0]), []string{"dropped", "station b"}},
		"a reject dropped":       {replaced(truth, 2, truth[0]), []string{"reject (not-json) at offset 2"}},
		"a record invented":      {replaced(truth, 6, archives.Reading("b", 9, "40")), []string{"invented", "station b"}},
		"a window invented":      {replaced(truth, 6, archives.Reading("c", 0, "40")), []string{"invented", "station c"}},
		"a record changed":       {replaced(truth, 7, archives.Reading("a", 131, "2")), []string{"invented", "dropped", "T02:00:00Z"}},
		"a record made a reject": {replaced(truth, 3, "junk"), []string{"rejects at offsets 2 to 3 are not the source's"}},
		"records past the end":   {append(slices.Clone(truth), truth[0]), []string{"the source's next offset is 8"}},
	} {
		t.Run(name, func(t *testing.T) {
			operator := newCLI(t)
			fixture.Seal(t, operator.dir, fixture.Run{Topic: topic.Name, TopicID: id, Records: c.sealed})
			operator.ok("verify")
			operator.exit(1, append(brokers, "verify", "--source")...).says(c.says...)
		})
	}
	honest := newCLI(t)
	fixture.Seal(t, honest.dir, fixture.Run{Topic: topic.Name, TopicID: id, Records: truth})
	honest.ok(append(brokers, "verify", "--source")...).says("read 8 records, and recomputed 4 revisions")
	honest.exit(2, "verify", "--source").says("--brokers")

	topic.Send(0, truth[0])
	honest.ok(append(brokers, "verify", "--source")...).says("offsets 8 to 8 are not settled yet")
	topic.Expire(0, 4)
	honest.ok(append(brokers, "verify", "--source")...).says("retention has removed offsets 0 to 3", "recomputed 2 revisions")
	topic.Expire(0, 8)
	honest.exit(3, append(brokers, "verify", "--source")...).says("all of it out of reach")
	topic.Send(1, truth[0])
	honest.exit(1, append(brokers, "verify", "--source")...).says(topic.Name+"/1", "never sealed")
}

func TestReplayGoesBackToTheStartOfAWindow(t *testing.T) {
	t.Parallel()
	topic, _, brokers := sourceTopic(t)
	records := sourceRecords()
	topic.Send(0, records[:5]...)
	topic.Transaction(0, archives.Reading("a", 7, "9"))(kgo.TryAbort)
	topic.Transaction(0, records[5:]...)(kgo.TryCommit)
	c := newCLI(t)
	c.ok(append(brokers, "run", "--until-end", "--topics", topic.Name)...)
	c.ok(append(brokers, "verify", "--source")...).says("read 8 records, and recomputed 4 revisions")
	// Offset 9 is the last of station a's window at 02:00, which began at offset 4.
	c.ok(append(brokers, "replay", "--from-offset", "9")...).says("read 2 records, and recomputed 1 revision ")
	c.exit(2, append(brokers, "replay", "--log", "x/0")...).says(topic.Name + "/0")
}

func archiveFiles(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	if err := filepath.WalkDir(filepath.Join(dir, "archive"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

func TestRebuildRestoresStateAndPacksByteForByte(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	first, second := c.file("1.ndjson", strings.Join(sourceRecords(), "\n")), c.file("2.csv", "station;time;temperature\na;2024-01-01 01:30+01:00;2,5\n")
	c.ok("seal", first, second)
	c.ok("verify", "--source", second, first).says("read 9 records, and recomputed 5 revisions")
	c.exit(3, "verify", "--source", second).says("offsets 0 to 7 came from a file with SHA-256")
	c.exit(1, "verify", "--source", first, second, c.file("3.ndjson", archives.Reading("c", 0, "1"))).says("3.ndjson was never sealed")

	before := archiveFiles(t, c.dir)
	for _, lost := range []string{"state", "archive/weather/packs"} {
		if err := os.RemoveAll(filepath.Join(c.dir, lost)); err != nil {
			t.Fatal(err)
		}
	}
	c.exit(1, "replay", first, second).says("--rebuild restores it")
	c.exit(1, "replay", "--rebuild", second).says("the source does not give all of it")
	c.ok("replay", "--rebuild", "--from-offset", "8", first, second).says("restored weather/packs/", "Rebuilt")
	if !maps.Equal(before, archiveFiles(t, c.dir)) {
		t.Error("the archive is not what it was")
	}
	c.ok("verify")
}

func TestVerifySourceCatchesAFileThatWasCutShort(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	path := c.file("1.ndjson", strings.Join(sourceRecords(), "\n"))
	set, err := file.Open(t.Context(), file.Arguments{Paths: []string{path}}, file.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	fixture.Seal(t, c.dir, fixture.Run{Import: set.Files[0].Import(), Records: sourceRecords()[:7]})
	c.exit(1, "verify", "--source", path).says("has more than the 7 records")
}

func TestVerifyMentionsAnUnfinishedImport(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("1.ndjson", archives.Reading("a", 0, "1")))
	w, err := workspace.Open(t.Context(), workspace.Options{Dir: c.dir})
	if err != nil {
		t.Fatal(err)
	}
	n, err := node.Open(t.Context(), w, node.Options{})
	if err != nil {
		t.Fatal(err)
	}
	stored, _, err := w.StoredProfile(t.Context())
	if err = errors.Join(err, n.Establish(t.Context(), stored)); err != nil {
		t.Fatal(err)
	}
	partition := n.StartPartition(control.Job{Log: n.FilesLog(), Source: unreadable{}, Import: fixture.Import(nil)})
	<-partition.Done()
	if err := n.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	c.ok("verify").says("unsealed", "finishes the import")
}

type unreadable struct{ fixture.Records }

func (unreadable) Open(context.Context, source.Position) (source.Reader, error) {
	return nil, fault.Haltf("interrupted")
}
