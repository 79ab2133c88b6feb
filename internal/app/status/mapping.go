package status

import (
	"context"
	"fmt"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Mapping sums up a log's latest mapping entry.
type Mapping struct {
	FirstOffset int64  `json:"firstOffset"`
	Decode      string `json:"decode"`
	// Description says in words that are safe to print how messages become records.
	Description string `json:"description"`
	// Aggregate has the fields that are aggregated beyond the profile's.
	Aggregate []string `json:"aggregate,omitempty"`
}

// summedLogs returns the logs as the register's newest entry has them. It returns none if that cannot be read,
// which Register.Read reports.
func summedLogs(ctx context.Context, r archive.Register) register.Logs {
	if size, err := r.Size(ctx, 0); err == nil && size > 0 {
		if newest, err := r.Known(ctx, size-1); err == nil {
			return newest.Logs
		}
	}
	return nil
}

// readMapping returns nil for a log without a mapping entry. Of the segments that summed covers, it reads only
// those up to their last mapping, so that the status of a long log stays quick.
func readMapping(ctx context.Context, log archive.Log, summed register.LogState) (*Mapping, error) {
	var mappings format.Mappings
	collect := func(from, most int64) error {
		for e, err := range log.Decodings(ctx, from) {
			if e.Mapping != nil {
				mappings = append(mappings, e.Mapping)
			}
			if err != nil || int64(len(mappings)) == most {
				return err
			}
		}
		return nil
	}
	if summed.Mappings > 0 {
		if err := collect(0, summed.Mappings); err != nil {
			return nil, err
		}
	}
	if err := collect(summed.Segments, format.MaxNumber); err != nil || len(mappings) == 0 {
		return nil, err
	}
	m := mappings.Latest()
	if m.Version != format.MappingVersion {
		return &Mapping{Description: fmt.Sprintf("decoded by a mapping of version %d, which takes a newer epochseal", m.Version)}, nil
	}
	return &Mapping{m.FirstOffset, m.Decode, m.String(), m.Aggregate}, nil
}
