// Package listing keeps an in-memory index for listing and charting a pipeline's windows, and
// extends it as segments appear. Checkpoints and records stay in the archive.
package listing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
)

// damageRetry is the pause before a damaged log is read again, because that is expensive.
const damageRetry = 30 * time.Second

// Index lists the windows of one pipeline. One goroutine may call Refresh while others read.
type Index struct {
	catalog archive.Catalog
	clock   clockwork.Clock
	watch   archive.RemovalWatch

	mu       sync.RWMutex
	profile  *profile.Profile
	fields   []string // that the profile or any mapping aggregates, sorted; replaced when they grow
	logs     []*log
	stations map[string]*station
	names    []string // of stations, sorted
	totals   Totals
	rejects  map[record.Reason]int64
	contents Contents
	loaded   bool
	problem  error
	changes  int64
}

// log is the index's state for one checkpoint log.
type log struct {
	id       format.LogID
	number   int32 // its index in Index.logs
	tree     format.Tree
	settled  int64
	segments []segmentEnd
	// anchored is the size of the greatest confirmed head that agrees with the archive.
	anchored int64
	problem  error
	retryAt  time.Time
}

type segmentEnd struct {
	size int64
	root format.Hash
}

// New returns an empty index.
func New(c archive.Catalog, clock clockwork.Clock) *Index {
	return &Index{catalog: c, clock: clock, stations: map[string]*station{}, rejects: map[record.Reason]int64{}}
}

// Refresh reads new segments, and compares each log with heads, which may be nil. Errors are
// reported by Summary. An error in one log does not stop the others.
func (x *Index) Refresh(ctx context.Context, heads *ledger.Heads) {
	// Take the heads before reading the archive. A head that is taken later may cover segments that
	// this pass missed, and an intact archive would look truncated.
	anchors := map[format.LogID]*ledger.Anchor{}
	if heads != nil {
		for _, id := range heads.Logs() {
			anchors[id] = heads.Newest(id)
		}
	}
	ids, err := x.catalog.Logs(ctx)
	if err == nil {
		err = x.followRemovals(ctx)
	}
	if err == nil {
		for _, id := range slices.AppendSeq(ids, maps.Keys(anchors)) {
			x.addLog(id)
		}
		for _, l := range x.logs {
			x.refreshLog(ctx, l, anchors[l.id])
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.problem, x.loaded = err, x.loaded || err == nil && ctx.Err() == nil
}

func (x *Index) addLog(id format.LogID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !slices.ContainsFunc(x.logs, func(l *log) bool { return l.id == id }) {
		x.logs = append(x.logs, &log{id: id, number: int32(len(x.logs))})
	}
}

func (x *Index) refreshLog(ctx context.Context, l *log, anchor *ledger.Anchor) {
	if x.clock.Now().Before(l.retryAt) {
		return
	}
	err := x.readSegments(ctx, l)
	if fault.Permanent(err) {
		l.retryAt = x.clock.Now().Add(damageRetry)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	l.problem = err
	if err != nil || anchor == nil {
		return
	}
	if l.problem = l.compare(anchor.Head.Head); l.problem == nil && l.anchored != anchor.HeadSize {
		l.anchored = anchor.HeadSize
		x.changes++
	}
}

func (x *Index) readSegments(ctx context.Context, l *log) error {
	reader, next := x.catalog.Log(l.id), int64(len(l.segments))
	if next == 0 || l.problem != nil {
		// Only Segments, which lists the folder, detects a missing segment. Its cost grows with the
		// log, so a healthy log is polled by segment number instead.
		for segment, err := range reader.Segments(ctx, next) {
			if err == nil {
				err = x.add(l, segment)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	for ; ; next++ {
		segment, err := reader.Segment(ctx, next)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil {
			err = x.add(l, segment)
		}
		if err != nil {
			return err
		}
	}
}

// compare checks that a head from the ledger matches the head of one of the log's segments.
func (l *log) compare(head format.Head) error {
	if head.Size > l.tree.Size {
		return fault.Evidencef("the ledger holds a head of %d entries, but the archive has %d", head.Size, l.tree.Size)
	}
	if n := l.segmentOf(head.Size - 1); n == len(l.segments) || l.segments[n] != (segmentEnd{head.Size, head.Root}) {
		return fault.Evidencef("the archive differs from the head of %d entries that the ledger holds", head.Size)
	}
	return nil
}

func (l *log) segmentOf(entry int64) int {
	return sort.Search(len(l.segments), func(n int) bool { return l.segments[n].size > entry })
}

// add adds a segment to the index. On an error, the index is unchanged.
func (x *Index) add(l *log, segment *format.Segment) error {
	name := l.id.SegmentName(segment.Number)
	if !segment.Follows(l.tree) {
		return fault.Evidencef("%s does not continue the segment before it", name)
	}
	if err := x.contents.Removals.MarkAll(segment); err != nil {
		return err
	}
	p, err := x.profileOf(segment)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	fields, err := x.fieldsAfter(segment, p)
	if err != nil {
		return fault.Evidencef("%s: a mapping adds a field that the profile does not allow", name)
	}
	arrivals, err := gather(segment.Entries, l.number, fields)
	if err != nil {
		return fault.Evidencef("%s: %w", name, err)
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	x.profile, x.fields = p, fields
	known := len(x.names)
	for name, fresh := range arrivals {
		s := x.stations[name]
		if s == nil {
			s = new(station)
			x.stations[name], x.names = s, append(x.names, name)
		}
		x.totals.add(s.totals, -1)
		s.add(fresh)
		x.totals.add(s.totals, 1)
	}
	if len(x.names) > known {
		slices.Sort(x.names)
	}
	x.addContents(l.id, segment)
	l.tree, l.settled = segment.Tree, segment.Head.Settled
	l.segments = append(l.segments, segmentEnd{segment.Head.Size, segment.Head.Root})
	x.changes++
	return nil
}

// fieldsAfter returns the aggregated fields, with those that the segment's mappings add.
func (x *Index) fieldsAfter(segment *format.Segment, p *profile.Profile) ([]string, error) {
	fields := x.fields
	if fields == nil {
		fields = p.Aggregate
	}
	for i := range segment.Entries {
		if m := segment.Entries[i].Mapping; m != nil {
			if err := new(p.Aggregating(m.Aggregate)).Validate(); err != nil {
				return nil, err
			}
			fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(fields, m.Aggregate))))
		}
	}
	return fields, nil
}

// profileOf returns the profile under which segment was sealed, which all logs must share.
func (x *Index) profileOf(segment *format.Segment) (*profile.Profile, error) {
	if segment.Number > 0 {
		return x.profile, nil
	}
	if len(segment.Entries) == 0 || segment.Entries[0].Profile == nil {
		return nil, fault.Evidencef("the log does not start with a profile")
	}
	first := segment.Entries[0].Profile
	if !profile.KnownVersion(first.Version) {
		return nil, fault.Haltf("version %d: %w", first.Version, format.ErrVersion)
	}
	if x.profile != nil && profile.Differences(*x.profile, first.Profile) != nil {
		return nil, fault.Evidencef("the log's profile is not that of the pipeline's other logs")
	}
	return &first.Profile, nil
}
