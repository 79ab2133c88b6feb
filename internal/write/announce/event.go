package announce

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/messages"
)

// wireEvent is a messages.Event whose entry is encoded with exactly the bytes that were hashed.
type wireEvent struct {
	messages.Event
	Checkpoint jsontext.Value `json:"checkpoint,omitzero"`
	Rejects    jsontext.Value `json:"rejects,omitzero"`
	Anchor     *ledger.Anchor `json:"anchor,omitzero"`
}

// events returns the messages for some entries of segment. They are anchored events if anchor is
// set, and otherwise sealed or rejected events.
func events(segment *format.Segment, entries []format.Entry, anchor *ledger.Anchor) ([]bus.Message, error) {
	log, all := segment.Head.Log, make([]bus.Message, 0, len(entries))
	for i := range entries {
		entry, station := &entries[i], ""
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
		data, err := json.Marshal(&event)
		if err != nil {
			return nil, err
		}
		all = append(all, bus.Message{Subject: messages.Subject(log.Pipeline, event.Kind, station), Data: data})
	}
	return all, nil
}
