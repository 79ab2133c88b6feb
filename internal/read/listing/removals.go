package listing

import (
	"context"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
)

// followRemovals starts the index afresh after a removal, since that changes what old segments hold.
func (x *Index) followRemovals(ctx context.Context) error {
	removals, err := x.RemovalsNow(ctx)
	if err != nil || removals.Last() == x.contents.Removals.Last() {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.logs, x.stations, x.names, x.totals, x.rejects = nil, map[string]*station{}, nil, Totals{}, map[record.Reason]int64{}
	x.contents, x.loaded = Contents{Removals: removals}, false
	x.changes++
	return nil
}

// RemovalsNow asks the archive for its removals, which may be ahead of the index's. An object is changed only
// after its removal is in the register, so this tells a removal from damage.
func (x *Index) RemovalsNow(ctx context.Context) (*register.Removals, error) {
	return x.watch.Now(ctx, x.catalog.Register())
}

func (x *Index) expiryOf(r *row) int64 {
	return x.contents.Removals.Expiry(x.logs[r.log].id, r.entry, x.profile.WindowEnd(r.start()))
}

// Removed is a window of which a removal has taken records, in any log and revision.
type Removed struct {
	Start, End time.Time
	By         *register.Segment
}

// Removed returns, in order of their starts, the expired and erased windows that f selects.
func (x *Index) Removed(f archive.Filter) (removed []Removed) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if x.contents.Removals == nil || x.profile == nil {
		return nil
	}
	byEntry, station := map[int64]*register.Segment{}, index.IDOf(f.Station)
	add := func(start record.Millis, by *register.Segment) {
		removed = append(removed, Removed{start.Time(), x.profile.WindowEnd(start).Time(), by})
	}
	for _, removal := range x.contents.Removals.All() {
		byEntry[removal.Index()] = removal
		for i := 0; removal.Removed.Station == station && i < len(removal.Removed.Logs); i++ {
			for _, w := range removal.Removed.Logs[i].Windows {
				if start := record.MillisOf(w.Start); f.MatchesErased(station, start, x.profile.Window()) {
					add(start, removal)
				}
			}
		}
	}
	s, low, high := x.selected(f)
	for _, latest := range s.rows[low:high] {
		// If any revision has expired, the first has.
		if first := slices.Concat(s.earlier[latest.place], []row{latest})[0]; x.expiryOf(&first) != 0 {
			add(first.start(), byEntry[x.expiryOf(&first)])
		}
	}
	slices.SortStableFunc(removed, func(a, b Removed) int { return a.Start.Compare(b.Start) })
	return removed
}
