package archive

import (
	"context"
	"slices"
	"sync"

	"github.com/epochseal/epochseal/internal/format"
)

// These bound a Recent. The bytes are those of the entries' text, which take about half as much again when they are parsed.
const (
	maxRecentBytes    = 12 << 20
	maxRecentSegments = 128
)

// Recent holds the segments that this process has committed last, for the actors that follow the logs and need not parse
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
	return bytes
}

// Add keeps a durable segment, which nobody may change afterwards. The oldest make room for it.
func (r *Recent) Add(s *format.Segment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.segments, r.bytes = append(r.segments, s), r.bytes+entryBytes(s)
	for r.bytes > maxRecentBytes || len(r.segments) > maxRecentSegments {
		r.bytes -= entryBytes(r.segments[0])
		r.segments = slices.Delete(r.segments, 0, 1)
	}
}

// Segment is log.Segment(n). If r holds that segment and the archive has the same head there, it reads only that header.
// A segment that an erasure may have rewritten is always read, so that what was erased is not published.
func (r *Recent) Segment(ctx context.Context, log Log, n int64) (*format.Segment, error) {
	if s := r.find(log.ID, n); s != nil {
		if stored, err := log.Header(ctx, n); err == nil && stored.Head.Note == s.Head.Note && !stored.AfterRemoval {
			return s, nil
		}
	}
	return log.Segment(ctx, n)
}

func (r *Recent) find(log format.LogID, n int64) *format.Segment {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range slices.Backward(r.segments) {
		if s.Number == n && s.Head.Log == log {
			return s
		}
	}
	return nil
}
