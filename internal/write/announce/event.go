package announce

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/messages"
)

// appendEvents appends the messages for some entries of segment. They are anchored events if anchor is
// set, and otherwise sealed or rejected events. Each is a messages.Event whose entry has exactly the bytes
// that were hashed. What all of them share is encoded only once.
func appendEvents(all []bus.Message, segment *format.Segment, entries []format.Entry, anchor *ledger.Anchor) ([]bus.Message, error) {
	log := segment.Head.Log
	origin, originErr := json.Marshal(log.Origin())
	head, headErr := json.Marshal(segment.Head.Note)
	pack, packErr := json.Marshal(segment.Pack)
	anchoring, anchorErr := json.Marshal(anchor)
	if err := errors.Join(originErr, headErr, packErr, anchorErr); err != nil {
		return nil, err
	}
	for i := range entries {
		entry, kind, member, station := &entries[i], messages.KindSealed, `,"checkpoint":`, ""
		switch {
		case entry.Window != nil && anchor != nil:
			kind, station = messages.KindAnchored, entry.Window.Station
		case entry.Window != nil:
			station = entry.Window.Station
		case entry.Rejects != nil && anchor == nil:
			kind, member = messages.KindRejected, `,"rejects":`
		default:
			continue
		}
		const fixedBytes = 180 // the keys, and room for the numbers
		b := make([]byte, 0, fixedBytes+len(origin)+len(head)+len(pack)+len(entry.Raw)+len(anchoring))
		b = strconv.AppendInt(append(b, `{"version":`...), messages.Version, 10)
		b = append(append(b, `,"kind":"`...), kind...)
		b = append(append(b, `","origin":`...), origin...)
		b = strconv.AppendInt(append(b, `,"index":`...), entry.Index, 10)
		b = strconv.AppendInt(append(b, `,"segment":`...), segment.Number, 10)
		b = append(append(b, `,"head":`...), head...)
		b = append(append(b, `,"payloadPath":`...), pack...)
		b = strconv.AppendInt(append(b, `,"payloadOffset":`...), entry.Payload.Offset, 10)
		b = append(append(b, member...), entry.Raw...)
		if anchor != nil {
			b = append(append(b, `,"anchor":`...), anchoring...)
		}
		all = append(all, bus.Message{Subject: messages.Subject(log.Pipeline, kind, station), Data: append(b, '}')})
	}
	return all, nil
}
