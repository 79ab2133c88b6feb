package announce

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

// plainEvents is the reference implementation of appendEvents.
func plainEvents(segment *format.Segment, anchor *ledger.Anchor) (all []bus.Message) {
	type wireEvent struct {
		messages.Event
		Checkpoint jsontext.Value `json:"checkpoint,omitzero"`
		Rejects    jsontext.Value `json:"rejects,omitzero"`
		Anchor     *ledger.Anchor `json:"anchor,omitzero"`
	}
	for _, entry := range segment.Entries {
		log, station := segment.Head.Log, ""
		event := wireEvent{Anchor: anchor, Event: messages.Event{
			Version: messages.Version, Origin: log.Origin(), Index: entry.Index, Segment: segment.Number, Head: segment.Head.Note,
			PayloadPath: entry.Payload.Path, PayloadOffset: entry.Payload.Offset,
		}}
		switch {
		case entry.Window != nil:
			event.Kind, event.Checkpoint, station = messages.KindSealed, entry.Raw, entry.Window.Station
			if anchor != nil {
				event.Kind = messages.KindAnchored
			}
		case entry.Rejects != nil && anchor == nil:
			event.Kind, event.Rejects = messages.KindRejected, entry.Raw
		default:
			continue
		}
		all = append(all, bus.Message{Subject: messages.Subject(log.Pipeline, event.Kind, station), Data: testenv.Must(json.Marshal(&event))})
	}
	return all
}

// segmentOf returns a segment with a window of each station, rejects and a gap.
func segmentOf(number int64, stations []string) *format.Segment {
	payload := format.Payload{Bytes: 100 + number}
	entries := []format.Entry{format.Gap{}.Entry(), format.Rejects{RecordCount: 1}.Entry(payload)}
	for _, station := range stations {
		window := format.Window{Key: record.Key{Station: station}, Content: format.Content{Aggregates: []byte(`{"a":{"count":0}}`)}}
		entries = append(entries, window.Entry(payload))
	}
	return testenv.Must(format.Draft{Log: format.LogID{Pipeline: "weather", Topic: "a.b"}, Number: number, Entries: entries}.Sign(archives.Key(1)))
}

func TestEventsAreEncodedAsTheirTypeIs(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		segment := segmentOf(rapid.Int64Range(0, 1<<40).Draw(t, "number"), rapid.SliceOfN(rapid.StringN(1, 20, 80), 0, 5).Draw(t, "stations"))
		for _, anchor := range []*ledger.Anchor{nil, {Head: segment.Head}} {
			if got, want := testenv.Must(appendEvents(nil, segment, segment.Entries, anchor)), plainEvents(segment, anchor); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %s\nwant %s", got, want)
			}
		}
	})
}

func BenchmarkEvents(b *testing.B) {
	stations := make([]string, 1000)
	for i := range stations {
		stations[i] = fmt.Sprint("station-", i)
	}
	segment := segmentOf(1, stations)
	b.Run("fast", func(b *testing.B) {
		for b.Loop() {
			testenv.Must(appendEvents(nil, segment, segment.Entries, nil))
		}
	})
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			plainEvents(segment, nil)
		}
	})
}
