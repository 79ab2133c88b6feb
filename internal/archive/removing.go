package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/format/register"
)

// A removal has an empty object, its marker, from just before its entry is in the register until all that it takes
// is gone. That spares status the reading of all segments. No verdict rests on a marker.

func (r Register) markersFolder() string { return r.Pipeline + "/removing" }

// MarkerName names the marker of the removal at an index.
func (r Register) MarkerName(index int64) string {
	return fmt.Sprintf("%s/%012d", r.markersFolder(), index)
}

// CreateMarker says that a removal is about to be entered at an index.
func (r Register) CreateMarker(ctx context.Context, index int64) error {
	if err := r.Archive.Create(ctx, r.MarkerName(index), strings.NewReader(""), 0); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Markers lists the indexes that have a marker. A removal that was stopped or overtaken leaves one at which the
// register has no entry, or another kind.
func (r Register) Markers(ctx context.Context) (indexes []int64, _ error) {
	names, err := r.Archive.List(ctx, r.markersFolder(), "")
	for _, name := range names {
		if index, malformed := strconv.ParseInt(name, 10, 64); malformed == nil {
			indexes = append(indexes, index)
		}
	}
	return indexes, err
}

// UnfinishedRemovals returns the removals that have a marker.
func (r Register) UnfinishedRemovals(ctx context.Context) (removals []*register.Segment, _ error) {
	indexes, err := r.Markers(ctx)
	for _, index := range indexes {
		switch s, err := r.Segment(ctx, index); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return removals, err
		case s.Entry.Removal != nil:
			removals = append(removals, s)
		}
	}
	return removals, err
}
