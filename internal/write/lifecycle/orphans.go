package lifecycle

import (
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
)

// unfinishedDropper is an archive in which an interrupted write can leave bytes that are no object.
type unfinishedDropper interface {
	DropUnfinished(ctx context.Context, folder string) error
}

// DropOrphans deletes what interrupted commits have left of a station. Call it after Run. A pack that no
// segment names may be that of a commit which is under way, so it first has fence end those in every log.
func (s *Sweep) DropOrphans(ctx context.Context, station string, fence func(archive.Log) error) error {
	if store, ok := s.store.(unfinishedDropper); ok {
		if err := store.DropUnfinished(ctx, s.catalog.Pipeline); err != nil {
			return err
		}
	}
	orphans, err := s.orphansOf(ctx, stationName(station))
	if err != nil || len(orphans) == 0 {
		return err
	}
	logs, err := s.catalog.Logs(ctx)
	for i := 0; i < len(logs) && err == nil; i++ {
		err = fence(s.catalog.Log(logs[i]))
	}
	if err == nil {
		err = s.readLogs(ctx)
	}
	for i := 0; i < len(orphans) && err == nil; i++ {
		if s.packs[format.ParsePackName(orphans[i])] == nil {
			err = s.delete(ctx, orphans[i])
		}
	}
	return err
}

func (s *Sweep) orphansOf(ctx context.Context, station stationName) (orphans []string, _ error) {
	err := walkPacks(ctx, s.catalog, func(name string) error {
		if s.packs[format.ParsePackName(name)] != nil {
			return nil
		}
		content, err := s.store.Open(ctx, name, 0, -1)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		defer content.Close()
		named, err := anyLine(content, station.inAnySpelling)
		if named {
			orphans = append(orphans, name)
		}
		return err
	})
	return orphans, err
}
