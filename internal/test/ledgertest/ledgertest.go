// Package ledgertest writes checkpoint logs of generated windows, without payloads, for
// tests of anchoring.
package ledgertest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/persistence"
)

// Pipeline is the pipeline that a Writer writes.
const Pipeline = "weather"

// Writer appends to the logs of topic "readings" in an archive of its own.
type Writer struct {
	Catalog archive.Catalog
	Signer  keyfile.Signer
	// Keys trusts Signer.
	Keys trust.Keys
	// Stations is how many stations the windows go round, a minute at a time.
	Stations int64
	// Prefix starts each station's name. Writers with different ones write different logs.
	Prefix string

	t    testing.TB
	last map[int32]*format.Segment
}

// NewWriter returns a writer with a new key and an empty archive.
func NewWriter(t testing.TB) *Writer {
	t.Helper()
	signer, err := keyfile.New(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	trusted, err := trust.New(signer.Public)
	if err != nil {
		t.Fatal(err)
	}
	return (&Writer{Signer: signer, Keys: trusted, Stations: 100, Prefix: "s", t: t}).Anew()
}

// Anew returns a writer with the same key and an empty archive.
func (w *Writer) Anew() *Writer {
	w.t.Helper()
	store, err := persistence.OpenArchive(w.t.Context(), w.t.TempDir())
	if err != nil {
		w.t.Fatal(err)
	}
	fresh := *w
	fresh.Catalog, fresh.last = archive.Catalog{Archive: store, Pipeline: Pipeline}, map[int32]*format.Segment{}
	return &fresh
}

// Log names a partition's log.
func Log(partition int32) format.LogID {
	return format.LogID{Pipeline: Pipeline, Topic: "readings", Partition: partition}
}

// Seal commits a segment of so many windows, after the profile entry if the log is new.
// Without windows it only advances the settled offset.
func (w *Writer) Seal(partition int32, windows int) *format.Segment {
	w.t.Helper()
	draft := format.Draft{Log: Log(partition)}
	if last := w.last[partition]; last != nil {
		draft.Number, draft.Before, draft.Settled = last.Number+1, last.Tree, last.Head.Settled
	} else {
		p := profile.Default()
		p.StationField, p.TimeField, p.WindowMillis = "station", "time", time.Minute.Milliseconds()
		draft.Entries = append(draft.Entries, format.ProfileEntry{Version: format.Version, Pipeline: Pipeline, Topic: draft.Log.Topic, Partition: partition, Profile: p}.Entry())
	}
	for range windows {
		draft.Entries = append(draft.Entries, w.window(draft.Log, draft.Before.Size+int64(len(draft.Entries))-1))
	}
	draft.Settled += int64(max(windows, 1))
	draft.ReadTo = draft.Settled
	segment, err := draft.Sign(w.Signer)
	if err != nil {
		w.t.Fatal(err)
	}
	data := segment.Encode()
	if err := w.Catalog.Archive.Create(w.t.Context(), draft.Log.SegmentName(draft.Number), bytes.NewReader(data), int64(len(data))); err != nil {
		w.t.Fatal(err)
	}
	w.last[partition] = segment
	return segment
}

func (w *Writer) window(log format.LogID, n int64) format.Entry {
	start := record.MillisOf(time.Date(2024, 1, 1, 0, int(n/w.Stations), 0, 0, time.UTC))
	window := &format.Window{
		Key: record.Key{Station: fmt.Sprintf("%s%d-%d", w.Prefix, log.Partition, n%w.Stations), Start: start},
		End: start.Add(time.Minute), Topic: log.Topic, Partition: log.Partition, OffsetStart: n, OffsetEnd: n,
		Content: format.Content{Records: 1, Aggregates: []byte(`{}`)},
	}
	return window.Entry(format.Payload{Bytes: 100})
}

// Items returns a segment's checkpoint items.
func Items(segment *format.Segment) (items []ledger.Item) {
	for i := range segment.Entries {
		if segment.Entries[i].Window != nil {
			items = append(items, ledger.CheckpointItem(segment.Head.Log, &segment.Entries[i]))
		}
	}
	return items
}

// Publish files items in one transaction, and returns its id.
func Publish(t testing.TB, l ledger.Ledger, items ...ledger.Item) string {
	t.Helper()
	txID, err := l.Publish(t.Context(), items)
	if err != nil {
		t.Fatal(err)
	}
	return txID
}

// Read returns all items under key, oldest first.
func Read(t testing.TB, reader ledger.Reader, key string) (items []ledger.Filed) {
	t.Helper()
	for item, err := range reader.Items(t.Context(), key) {
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, item)
	}
	return items
}
