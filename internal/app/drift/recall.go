package drift

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
)

// These bound how much of a log's end is read to learn what came before.
const (
	recalledSegments = 16
	recalledBytes    = 8 << 20
)

// recall reads the end of a log, and returns the number of the segment that comes next.
func (h *history) recall(ctx context.Context, log archive.Log, now time.Time) (next int64, _ error) {
	end, err := log.Count(ctx, 0)
	if err != nil {
		return 0, err
	}
	first := end
	for room := int64(recalledBytes); first > max(0, end-recalledSegments); first-- {
		size, err := log.Archive.Size(ctx, log.ID.SegmentName(first-1))
		if err != nil {
			return 0, err
		}
		if room -= size; room < 0 {
			break
		}
	}
	return end, h.read(ctx, log, first, end, now)
}

func (h *history) read(ctx context.Context, log archive.Log, first, end int64, now time.Time) error {
	for number := first; number < end; number++ {
		segment, err := log.Segment(ctx, number)
		if err != nil {
			return err
		}
		h.add(segment, now)
	}
	return nil
}

// Read returns the warnings that the ends of a pipeline's logs give, as a run would find them at its start.
func Read(ctx context.Context, c archive.Catalog, logs []format.LogID) (warnings []Warning, _ error) {
	topics := map[string][]findings{}
	for _, log := range logs {
		if log.Topic == format.FilesTopic {
			continue
		}
		var h history
		if _, err := h.recall(ctx, c.Log(log), time.Time{}); err != nil {
			return nil, err
		}
		topics[log.Topic] = append(topics[log.Topic], h.findings())
	}
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		warnings = append(warnings, warningsOf(topic, topics[topic])...)
	}
	return warnings, nil
}
