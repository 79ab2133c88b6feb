package logwriter

import (
	"context"
	"fmt"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
)

// A log's decodings are its entries of kind mapping and schema. The state keeps each under its number among them.

func decodingKey(number int64) []byte { return fmt.Appendf(nil, "d%d", number) }

// Decodings returns those of the log up to tip, in order.
func (w *Writer) Decodings(tip Tip) (entries []format.Entry, _ error) {
	if tip.Decodings == 0 {
		return nil, nil
	}
	keys := make([][]byte, tip.Decodings)
	for i := range keys {
		keys[i] = decodingKey(int64(i))
	}
	values, err := w.State.Get(w.scope(), keys...)
	if err != nil {
		return nil, err
	}
	for _, raw := range values {
		entry, err := format.ParseEntry(raw)
		if err != nil {
			return nil, errStateDamaged
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// outdates reports whether another node has logged a decoding for messages that a snapshot holds under an earlier one.
func outdates(decodings []format.Entry, s *Snapshot) bool {
	return slices.ContainsFunc(decodings[min(s.Decodings, int64(len(decodings))):], func(e format.Entry) bool {
		return e.Mapping != nil && e.Mapping.FirstOffset < s.Next || e.Schema != nil && e.Schema.FirstOffset < s.Next
	})
}

// TopicMapping returns the latest mapping of the first partition of the log's topic, with which a further partition
// begins. It takes none that a trusted head does not cover.
func (w *Writer) TopicMapping(ctx context.Context) (*format.Mapping, error) {
	first := w.log()
	first.ID.Partition = 0
	var read, trusted format.Mappings
	var tree format.Tree
	for segment, err := range first.Segments(ctx, 0) {
		if err == nil && !segment.Follows(tree) {
			err = fault.Evidencef("%s does not continue the segment before it; %s", first.ID.SegmentName(segment.Number), runVerify)
		}
		if err != nil {
			return nil, err
		}
		for _, e := range segment.Entries {
			if e.Mapping != nil {
				read = append(read, e.Mapping)
			}
		}
		if tree = segment.Tree; len(read) > len(trusted) && w.Guard.vouchesFor(segment.Head) {
			trusted = read
		}
	}
	switch latest := read.Latest(); {
	case len(read) > len(trusted):
		return nil, errUntrusted(first.ID)
	case latest.Version != format.MappingVersion:
		return nil, fault.Haltf("log %s has a mapping of version %d: %w", first.ID, latest.Version, format.ErrVersion)
	}
	return read.Latest(), nil
}
