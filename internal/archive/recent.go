package archive

import (
	"context"
	"slices"
	"sync"

	"github.com/epochseal/epochseal/internal/format"
)

// maxRecentBytes bounds the entries' text in a Recent. Parsed, they take about half as much again.
const maxRecentBytes = 12 << 20

// Recent holds segments that this process has just committed, for one reader that follows the logs and need not parse
// them again. No verifier uses it. It is safe for concurrent use, and a nil Recent holds nothing.
type Recent struct {
	mu       sync.Mutex
	segments []*format.Segment // oldest first
	bytes    int
}

func entryBytes(s *format.Segment) (bytes int) {
	for i := range s.Entries {
		bytes += len(s.Entries[i].Raw)
	}
	return bytes + len(s.Head.Note)
}

// Add keeps a durable segment, which nobody may change afterwards. If the reader lags, the oldest make room.
func (r *Recent) Add(s *format.Segment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.segments, r.bytes = append(r.segments, s), r.bytes+entryBytes(s)
	for r.bytes > maxRecentBytes {
		r.remove(0)
	}
}

func (r *Recent) remove(i int) *format.Segment {
	s := r.segments[i]
	r.segments, r.bytes = slices.Delete(r.segments, i, i+1), r.bytes-entryBytes(s)
	return s
}

// Segment is log.Segment(n). If r holds that segment, it hands it over once, provided that the archive has the same head there.
func (r *Recent) Segment(ctx context.Context, log Log, n int64) (*format.Segment, error) {
	if s := r.take(log.ID, n); s != nil {
		if stored, err := log.Header(ctx, n); err == nil && stored.Head.Note == s.Head.Note {
			return s, nil
		}
	}
	return log.Segment(ctx, n)
}

func (r *Recent) take(log format.LogID, n int64) *format.Segment {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.segments, func(s *format.Segment) bool { return s.Number == n && s.Head.Log == log })
	if i < 0 {
		return nil
	}
	return r.remove(i)
}
