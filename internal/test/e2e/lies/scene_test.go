package lies

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/read/recompute"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

var reading = archives.Reading

// scene is a signer's log, and the source that it is said to come from.
type scene struct {
	*archives.Log
	site   *archives.Site
	t      *testing.T
	source recompute.Options
}

// truth is a source. If topic is false it is one file, with this reading.
type truth struct {
	lines   []string
	topic   bool
	reading string
	// salted is set if the pipeline salts its records.
	salted bool
}

const ndjsonReading = `{"encoding":"utf-8","form":"ndjson","stationField":"station","timeField":"time","version":1}`

// newScene starts a log, with the entries pending that come before its records.
func newScene(t *testing.T, from truth) *scene {
	s := &scene{site: archives.New(t), t: t}
	s.source.Catalog = s.site.Catalog
	if from.salted {
		s.site.Salt()
	}
	if from.topic {
		s.fillTopic(from.lines)
		return s
	}
	content := strings.Join(from.lines, "\n") + "\n"
	path := filepath.Join(t.TempDir(), "readings")
	expect.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	set := testenv.Must(file.Gather(t.Context(), file.Arguments{Paths: []string{path}}))
	t.Cleanup(func() { set.Close() })
	s.Log, s.source.Files = s.site.LogOf(format.FilesTopic, 0), set.Files
	if from.reading == "" {
		from.reading = ndjsonReading
	}
	s.Add(format.Import{SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Reading: []byte(from.reading)}.Entry(), nil)
	return s
}

func (s *scene) fillTopic(lines []string) {
	topic := kafkatest.NewNamedTopic(s.t, testkit.NewKafka(s.t).Brokers()[0], "readings", 1)
	topic.Send(0, lines...)
	s.Log, s.source.Kafka = s.site.Log(0), kafka.Connection{Brokers: topic.Brokers}
	client := testenv.Must(kafka.Connect(s.t.Context(), s.source.Kafka, nil))
	defer client.Close()
	s.TopicID = testenv.Must(client.Source(kafka.Partition{Topic: topic.Name}, kafka.Reading{}).Begin(s.t.Context())).TopicID
}

// windows returns the texts of the log's entries, and those entries that are station a's checkpoints.
func (s *scene) windows() (leaves []string, windows []*format.Entry) {
	for _, segment := range s.Segments {
		for i := range segment.Entries {
			e := &segment.Entries[i]
			leaves = append(leaves, string(e.Raw))
			if e.Window != nil && e.Window.Station == "a" {
				windows = append(windows, e)
			}
		}
	}
	return leaves, windows
}

func (s *scene) payload(e *format.Entry) []byte {
	return testenv.Must(os.ReadFile(s.site.Path(e.Payload.Path)))[e.Payload.Offset:][:e.Payload.Bytes]
}

// receipt is made by hand, since prove would refuse some lies. It is for the last record of station
// a's last checkpoint, or nil if there is none.
func (s *scene) receipt() []byte {
	leaves, windows := s.windows()
	if len(windows) == 0 {
		return nil
	}
	last := windows[len(windows)-1]
	records := strings.Split(strings.TrimSuffix(string(s.payload(last)), "\n"), "\n")
	return (&receipt.Receipt{
		Kind: receipt.Kind, Version: format.Version, Head: s.Last().Head.Note,
		Record: leaf(records, int64(len(records)-1)), Checkpoint: leaf(leaves, last.Index), Profile: leaf(leaves, 0),
	}).Encode()
}

// bundle holds all of station a's checkpoints, after the log's mappings if one needs them, or is nil if there are none.
func (s *scene) bundle() []byte {
	leaves, windows := s.windows()
	if len(windows) == 0 {
		return nil
	}
	var file bytes.Buffer
	w := bundle.NewWriter(&file)
	w.Header(archives.Pipeline, []string{s.site.Signer.Public}, nil)
	w.Log(bundle.Log{Head: s.Last().Head.Note, Profile: leaf(leaves, 0)})
	if slices.ContainsFunc(windows, func(e *format.Entry) bool { return !format.Mappings(nil).Allow(e.Window) }) {
		for i, text := range leaves[:windows[0].Index] {
			if testenv.Must(format.ParseEntry([]byte(text))).Mapping != nil {
				w.Mapping(leaf(leaves, int64(i)))
			}
		}
	}
	for _, e := range windows {
		w.Window(leaf(leaves, e.Index))
		testenv.Must(w.Write(s.payload(e)))
	}
	expect.NoError(s.t, w.Close())
	return file.Bytes()
}

func leaf(leaves []string, index int64) receipt.Leaf {
	var stored []tlog.Hash
	hashes := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
		for _, i := range indexes {
			found = append(found, stored[i])
		}
		return found, nil
	})
	for i, text := range leaves {
		stored = append(stored, testenv.Must(tlog.StoredHashes(int64(i), []byte(text), hashes))...)
	}
	return receipt.Leaf{Text: leaves[index], Index: index, Path: format.Path(testenv.Must(tlog.ProveRecord(int64(len(leaves)), index, hashes)))}
}

func (s *scene) remove(object string) { expect.NoError(s.t, os.RemoveAll(s.site.Path(object))) }

// rotate starts a register, and hands it over to a second key behind a fence.
func (s *scene) rotate(lost bool) {
	r, next := s.site.Register().Start(nil), archives.Key(2)
	outgoing := s.site.Signer
	s.site.Signer = next
	logs := archives.States(s.Commit())
	s.site.Signer = outgoing
	r.HandOver(logs, next, lost).Anchor(s.Log).Summarize(logs)
}
