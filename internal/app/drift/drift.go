// Package drift notices when a topic's messages change their shape: a jump in the share of rejects,
// or an aggregated field that stops appearing. It reads only committed segments, and never a record.
// docs/operations.md states the rules.
package drift

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
)

// Kind is the kind of a Warning.
type Kind string

// The kinds of warning.
const (
	RejectsJumped Kind = "rejects-jumped"
	FieldMissing  Kind = "field-missing"
)

// Warning is a change in a topic that needs an operator. It is part of the status.
type Warning struct {
	Kind  Kind   `json:"kind"`
	Topic string `json:"topic"`
	Field string `json:"field,omitzero"`
	// Count and Of are the rejects among the latest messages, or the stations that lack the field
	// among the watched ones that had it.
	Count int64 `json:"count"`
	Of    int64 `json:"of"`
}

// String returns the warning and its remedy, safe for a terminal.
func (w Warning) String() string {
	if w.Kind == FieldMissing {
		return fmt.Sprintf("the aggregated field %s has stopped appearing in topic %s, at %d of %s that had it; see with `epochseal cat` whether it was renamed",
			text.Safe(w.Field), text.Safe(w.Topic), w.Count, text.Count(w.Of, "watched station"))
	}
	return fmt.Sprintf("the share of rejects in topic %s has jumped, to %s among the latest %s; see why with `epochseal cat --rejects`",
		text.Safe(w.Topic), text.Count(w.Count, "reject"), text.Count(w.Of, "message"))
}

func (w Warning) sameAs(other Warning) bool {
	return w.Kind == other.Kind && w.Topic == other.Topic && w.Field == other.Field
}

// history is what the latest segments of one log have shown.
type history struct {
	rejects rejects
	fields  fields
}

func (h *history) add(segment *format.Segment, now time.Time) {
	h.rejects.add(segment)
	h.fields.add(segment, now)
}

// findings are the conclusions from one history. They are never changed, and add up over a topic.
type findings struct {
	rejects rejectFindings
	fields  map[string]stationCount
}

func (h *history) findings() findings { return findings{h.rejects.findings(), h.fields.findings()} }

// warningsOf judges a topic by the findings of its logs.
func warningsOf(topic string, logs []findings) (warnings []Warning) {
	var rejects rejectFindings
	fields := map[string]stationCount{}
	for _, log := range logs {
		rejects.add(log.rejects)
		for field, count := range log.fields {
			fields[field] = stationCount{fields[field].had + count.had, fields[field].lack + count.lack}
		}
	}
	if rejects.jumped() {
		warnings = append(warnings, Warning{Kind: RejectsJumped, Topic: topic, Count: rejects.rise.rejected, Of: rejects.rise.offsets})
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if count := fields[field]; count.missing() {
			warnings = append(warnings, Warning{Kind: FieldMissing, Topic: topic, Field: field, Count: count.lack, Of: count.had})
		}
	}
	return warnings
}
