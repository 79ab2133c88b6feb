package web

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// cachedSegments is small, because one segment can take 64 MiB.
const cachedSegments = 2

// segmentCache keeps recently read segments, because the requests for a window and its neighbors
// need the same one.
type segmentCache struct {
	catalog  archive.Catalog
	segments *lru.Cache[string, *format.Segment]
	loading  singleflight.Group
}

func newSegmentCache(c archive.Catalog) *segmentCache {
	segments, _ := lru.New[string, *format.Segment](cachedSegments) // Fails only for a size below 1.
	return &segmentCache{catalog: c, segments: segments}
}

// entry returns the checkpoint of a revision, and has the patrol follow up any damage to its segment.
func (p *Page) entry(ctx context.Context, r listing.Revision) (archive.Window, error) {
	w, err := p.markedEntry(ctx, r)
	if fault.ClassOf(err) == fault.Evidence {
		p.patrol.note(r.LogID.SegmentName(r.Segment), err, func(ctx context.Context) error {
			_, err := p.markedEntry(ctx, r)
			return err
		})
	}
	return w, err
}

// markedEntry returns a checkpoint as the removals leave it.
func (p *Page) markedEntry(ctx context.Context, r listing.Revision) (archive.Window, error) {
	w, err := p.segments.entry(ctx, r)
	if err != nil {
		return w, err
	}
	if p.index.Contents().Removals.Mark(w.Log, &w.Entry) != nil || w.Erased() {
		return w, p.unlessRemoved(ctx, w.Log, w.Entry, fault.Evidencef("entry %d of log %s is gone, and no erasure accounts for that; run `epochseal verify`", r.Index, r.Log))
	}
	return w, nil
}

// entry returns the checkpoint of a revision, or its stub.
func (c *segmentCache) entry(ctx context.Context, r listing.Revision) (archive.Window, error) {
	name := r.LogID.SegmentName(r.Segment)
	loaded, err, _ := c.loading.Do(name, func() (any, error) {
		if segment, ok := c.segments.Get(name); ok {
			return segment, nil
		}
		// Ignore this request's cancellation, because other requests may be waiting for the
		// segment.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		log := c.catalog.Log(r.LogID)
		segment, err := log.Segment(ctx, r.Segment)
		if err == nil {
			c.segments.Add(name, segment)
		}
		return segment, log.ExplainLoss(err)
	})
	if err != nil {
		return archive.Window{}, err
	}
	segment := loaded.(*format.Segment)
	at := r.Index - segment.First
	if at < 0 || at >= int64(len(segment.Entries)) || !canBe(&segment.Entries[at], r) {
		return archive.Window{}, fault.Evidencef("%s has changed since the server read it; run `epochseal verify`", name)
	}
	return archive.Window{Entry: segment.Entries[at].Detach(), Log: r.LogID, Segment: r.Segment}, nil
}

func canBe(e *format.Entry, r listing.Revision) bool {
	return e.Erased() || e.Window != nil && e.Window.Start.Time().Equal(r.Start)
}
