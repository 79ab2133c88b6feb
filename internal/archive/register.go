package archive

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Register reads a pipeline's register, which need not exist.
type Register Catalog

// Register returns a reader of the pipeline's register.
func (c Catalog) Register() Register { return Register(c) }

func (r Register) name(index int64) string { return register.SegmentName(r.Pipeline, index) }

// Size returns the number of entries, of which the first known exist. Like Log.Count, it does not
// notice holes.
func (r Register) Size(ctx context.Context, known int64) (int64, error) {
	found := cmp.Or(r.registerSize, new(atomic.Int64))
	size, err := countSegments(ctx, r.Archive, r.name, max(known, found.Load()))
	found.Store(size)
	return size, err
}

// Length is Size, but looks past a hole as Log.Length does.
func (r Register) Length(ctx context.Context) (int64, error) {
	return length(ctx, r.Archive, register.Folder(r.Pipeline))
}

// Indexes lists the entries that exist, from index from on.
func (r Register) Indexes(ctx context.Context, from int64) ([]int64, error) {
	return listSegments(ctx, r.Archive, register.Folder(r.Pipeline), from)
}

// Segment reads the segment of the entry at index. The error wraps fs.ErrNotExist if there is none.
func (r Register) Segment(ctx context.Context, index int64) (*register.Segment, error) {
	data, err := readObject(ctx, r.Archive, r.name(index), register.MaxSegmentBytes)
	if err != nil {
		return nil, err
	}
	switch s, err := register.ParseSegment(data); {
	case errors.Is(err, format.ErrVersion):
		return nil, fault.Haltf("%s: %w", r.name(index), err)
	case err != nil:
		return nil, Damaged(r.name(index), "is damaged: %w", err)
	case s.Index() != index:
		return nil, Damaged(r.name(index), "is misplaced: it holds entry %d", s.Index())
	default:
		return s, nil
	}
}

// Known reads a segment that must exist, since something later names it.
func (r Register) Known(ctx context.Context, index int64) (*register.Segment, error) {
	s, err := r.Segment(ctx, index)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Evidencef("%s is missing, though it was written; restore it from a backup", r.name(index))
	}
	return s, err
}

// FirstWith returns the size of the first head, up to size, whose list of the pipeline's logs satisfies has.
// Lists never go back, so has must hold for all after the first for which it does.
func (r Register) FirstWith(ctx context.Context, size int64, has func(register.Logs) bool) (int64, error) {
	index, err := search(0, size, func(index int64) (bool, error) {
		s, err := r.Known(ctx, index)
		return err == nil && !has(s.OwnLogs()), err
	})
	return index + 1, err
}

// LogsAt returns the pipeline's logs as the last entry before a time has them, by the operator's clock.
func (r Register) LogsAt(ctx context.Context, t time.Time) (logs register.Logs, _ error) {
	size, err := r.Size(ctx, 0)
	if err != nil {
		return nil, err
	}
	_, err = search(0, size, func(index int64) (bool, error) {
		s, err := r.Known(ctx, index)
		if err != nil || !s.Entry.Time.Before(t) {
			return false, err
		}
		logs = s.OwnLogs()
		return true, nil
	})
	return logs, err
}

// Extension returns the proof that the head of size newer extends that of size older. The caller checks it.
func (r Register) Extension(ctx context.Context, older, newer int64) (format.Path, error) {
	if older == 0 {
		return nil, nil
	}
	path, err := tlog.ProveTree(newer, older, tlog.HashReaderFunc(func(indexes []int64) (hashes []format.Hash, _ error) {
		for _, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			s, err := r.Known(ctx, (n+1)<<level-1)
			if err != nil {
				return nil, err
			}
			var completed []format.Hash
			s.Nodes(func(hash format.Hash) { completed = append(completed, hash) })
			hashes = append(hashes, completed[level])
		}
		return hashes, nil
	}))
	return format.Path(path), err
}

// Excerpt returns the steps to the heads of the given sizes, together with the start and the handovers
// before the last of them. It has checked them into the history that it returns, so it takes reads that
// grow only with the logarithm of the register's size.
func (r Register) Excerpt(ctx context.Context, sizes ...int64) (steps []register.Step, h register.History, err error) {
	h.Pipeline = r.Pipeline
	segments := map[int64]*register.Segment{}
	for _, size := range sizes {
		for index := size - 1; index >= 0 && segments[index] == nil; index = min(index-1, segments[index].Entry.KeyEntry) {
			if len(segments) > trust.MaxKeys+len(sizes) {
				return nil, h, fault.Evidencef("the register names more keys than the format allows")
			}
			if segments[index], err = r.Known(ctx, index); err != nil {
				return nil, h, err
			}
		}
	}
	for _, index := range slices.Sorted(maps.Keys(segments)) {
		path, err := r.Extension(ctx, h.Size(), index+1)
		if err != nil {
			return nil, h, err
		}
		if f, broken := errors.AsType[finding.Finding](h.Skip(segments[index], path)); broken {
			return nil, h, f.Classified()
		}
		steps = append(steps, register.Step{Segment: segments[index].Stored(), Path: path})
	}
	return steps, h, nil
}

// History returns the register's chain of keys and its newest entry, which it checks to extend the heads
// of the given sizes. The history is empty if there is no register.
func (r Register) History(ctx context.Context, sizes ...int64) (register.History, error) {
	size, err := r.Size(ctx, slices.Max(append(sizes, 0)))
	if err != nil {
		return register.History{}, err
	}
	_, h, err := r.Excerpt(ctx, append(sizes, size)...)
	return h, err
}

// Apply returns the keys that count for someone who trusts the given ones, in the light of the
// register's handovers. It is for those who show what the archive says: a register that does not hold
// changes nothing, and is left for verify to report.
func (r Register) Apply(ctx context.Context, keys trust.Keys) (trust.Keys, error) {
	if len(keys.Public()) < 2 {
		return keys, nil
	}
	h, err := r.History(ctx)
	if fault.Permanent(err) {
		return keys, nil
	}
	keys, _ = h.Trust(keys) // The keys are valid as far as trust goes.
	return keys, err
}
